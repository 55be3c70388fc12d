package main

import (
	"os"
	"strings"
	"testing"
)

const testedPolicy = "\uFEFF# Payments\r\ndefault_verdict: deny\r\nrules:\r\n  - {label: pay, tool_name_glob: pay, verdict: allow} # \u202eevil\r\n" +
	"tests:\r\n  - {tool_name: other, expect: deny}\r\n"

func operate(t *testing.T, files map[string]string, args ...string) {
	const key = "an-admin-key-for-this-test"
	inFolder(t, files)
	t.Setenv("TOOLGATE_ADMIN_KEY", key)
	t.Setenv("TOOLGATE_OPERATOR_KEY", key)
	t.Setenv("TOOLGATE_SERVER", serve(t, args...))
}

func TestRollingOutFromAnEmptyServer(t *testing.T) {
	operate(t, nil)
	run := func(line string) result { return toolgate(t, "", strings.Fields(line)...) }
	const removal = `decide shell.exec {"command":"mkfs.ext4"}`
	run("policies list").want(t, 0, `default policy is "default"`)
	run("policies shadow default on").want(t, 2, `no policy named "default"`)
	run("policies autonomy default tigth").want(t, 2, `did you mean "tight"`)
	run(removal).want(t, 1, "unknown_policy")

	run("policies autonomy default tight").want(t, 0, "default: made as version 1 (enforcing", "lets through calls that match no rule")
	run(removal).want(t, 1, "deny shell.exec")
	run("policies shadow default ON").want(t, 0, "changed to version 2 (shadow", "blocks nothing")
	run("policies shadow default on").want(t, 0, "unchanged at version 2")
	run(removal).want(t, 0, "would deny")
	run("policies shadow default off --expected-version 1").want(t, 2, "version 2 was stored by TOOLGATE_ADMIN_KEY")
	run("policies shadow default off --expected-version 2").want(t, 0, "version 3 (enforcing")
	run(removal).want(t, 1, "deny shell.exec")
	run("policies diff default").want(t, 0, "-shadow_mode: true\n+shadow_mode: false\n")
	run("policies rollback default").want(t, 0, "version 4 (shadow")
	run(removal+" --json").want(t, 0, `"policyVersion":"4"`)

	run("policies delete default").want(t, 0, "deleted")
	run(removal).want(t, 1, "unknown_policy")
	run("policies rollback default 1 --json").want(t, 0, `"version":"6"`)
	run("policies history default").want(t, 0, "rolled back to version 1", "deleted", "shadow mode off")
	run("audit --limit 2").want(t, 0, "policy.rollback", "policy.delete", "older entries")
	if lines := strings.Count(run("audit --json").stdout, "\n"); lines != 6 {
		t.Errorf("the audit trail has %d entries", lines)
	}
}

func TestApplyingFiles(t *testing.T) {
	operate(t, map[string]string{
		"good/pay.yaml": testedPolicy, "good/list.json": `[{"verdict": "deny"}]`, "guard.yaml": guardPolicy,
		"wide.yaml":     "\xff\xfe" + strings.Join(strings.Split("verdict: deny\n", ""), "\x00") + "\x00",
		"bad/typo.yaml": "rules:\n  - verdict: denny\n", "bad/fine.yaml": guardPolicy, "bad/tests.yaml": "tests:\n  - {tool_name: a, expect: deny}\n",
		"strict.yaml": `tests: [{tool_name: shell.exec, arguments: {command: mkfs}, expect: audit}]`,
	}, "--policy", "guard.yaml")
	run := func(line string) result { return toolgate(t, "", strings.Fields(line)...) }
	run("policies apply bad").want(t, 1, "typo.yaml:2:14:", "tests.yaml:2:1:", "nothing was applied")
	run("policies get fine").want(t, 2, "no policy named")
	run("policies apply missing.yaml").want(t, 2, "missing.yaml")
	run("policies apply guard.yaml").want(t, 2, "read-only")
	run("policies apply good --expected-version 0").want(t, 2, "name one file")
	run("policies apply good good/pay.yaml").want(t, 1, `both hold a policy named "pay"`)

	run("policies diff good/").want(t, 0, `+[{"verdict": "deny"}]`, `\u202eevil`)
	run("policies apply good wide.yaml -m first").want(t, 0, "pay: made as version 1", "list: made", "wide: made")
	run("policies apply good").want(t, 0, "pay: unchanged at version 1")
	run("policies apply good/pay.yaml --expected-version 0").want(t, 2, "already a policy")
	run("policies diff good/pay.yaml").want(t, 0, "no difference")
	run("policies list").want(t, 0, "guard (default)", "guard.yaml", "pay ")
	run("policies shadow pay on").want(t, 0, "version 2")
	run("policies get pay x").want(t, 2, "a version is a number")
	if got := run("policies get pay 1").stdout; got != testedPolicy {
		t.Errorf("got %q", got)
	}
	if err := os.WriteFile("shadowed.yaml", []byte(run("policies get pay").stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	run("test shadowed.yaml").want(t, 0, "1 test passed")
	run("policies apply shadowed.yaml --as pay").want(t, 0, "pay: unchanged at version 2")

	run("policies apply strict.yaml").want(t, 0)
	run("policies autonomy strict tight").want(t, 1, "strict:2:1:", "expected audit, got deny", "stays as it was")
}

func TestChangesWarnOfLikelyMistakes(t *testing.T) {
	const hiddenHold = "default_verdict: deny\nrules:\n  - {tool_name_glob: pay.*, verdict: allow}\n  - {tool_name_glob: pay.refund, verdict: pending_approval}\n"
	operate(t, map[string]string{"default.yaml": testedPolicy, "fixed.yaml": hiddenHold})
	run := func(line string) result { return toolgate(t, "", strings.Fields(line)...) }
	run("policies apply default.yaml").want(t, 0)
	run("policies apply fixed.yaml").want(t, 0, "fixed has 1 finding", "default still decides the others")
	run("keys create bot --policy-name fixd").want(t, 0, `no policy named "fixd"`)

	for _, sound := range []string{"policies apply default.yaml", "policies apply default.yaml --as fixed", "keys create bot --policy-name fixed"} {
		if got := run(sound); got.status != 0 || strings.Contains(got.stderr, "warning") || strings.Contains(got.stderr, "note") {
			t.Errorf("%s gave %+v", sound, got)
		}
	}
}
