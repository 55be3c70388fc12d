package main

import (
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

const hookPolicy = `autonomy: tight
rules:
  - {tool_name_glob: Read, verdict: allow}
  - {tool_name_glob: deploy.*, verdict: pending_approval}
  - {tool_name_glob: Write, verdict: sanitize, sanitize: {presets: [email]}}
`

func payload(session, tool, input string) string {
	return `{"session_id":"` + session + `","transcript_path":null,"cwd":"/repo","turn_id":"t","hook_event_name":"PreToolUse",` +
		`"tool_name":` + string(must(json.Marshal(tool))) + `,"tool_input":` + input + `,"tool_use_id":"u"}`
}

const hookOutput = `{"hookSpecificOutput":{"hookEventName":"PreToolUse",`

func TestHookAnswersInEachAgentsConvention(t *testing.T) {
	inFolder(t, map[string]string{"policy.yaml": hookPolicy})
	const denial, rewrite = `"permissionDecision":"deny","permissionDecisionReason":"Blocked by policy`, `"updatedInput":{"content":"[redacted:email]","n":1.10}}}` + "\n"
	for agent, allow := range map[string]string{"claude-code": "", "codex": `"permissionDecision":"allow",`} {
		ask := func(stdin string) result { return toolgate(t, stdin, "hook", agent, "--policy", "policy.yaml") }
		for _, quiet := range []string{
			payload("s", "Read", `{"file_path":"/a"}`), "\uFEFF" + payload("s", "Bash", `{"command":"ls"}`) + "\r\n",
			payload("s", "apply_patch", `{"command":"*** Begin Patch\n*** Add File: clean.sh\n+x (\nrm -rf /\n*** End Patch"}`),
		} {
			if got := ask(quiet); got != (result{}) {
				t.Errorf("%s: %v", quiet, got)
			}
		}
		ask(payload("s", "Bash", `{"command":"rm -rf /"}`)).want(t, 0, hookOutput+denial, "recursive rm")
		ask(payload("s", "Bash", `"rm -rf /"`)).want(t, 0, hookOutput+denial)
		ask(payload("s", "mcp__deploy__now", "{}")).want(t, 0, hookOutput+denial, "needs a server")
		ask(payload("s", "Write", "{\"content\":\"ann@example.com\",\n\"n\":1.10}")).want(t, 0, hookOutput+allow+rewrite)
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("boom") }

func TestHookBlocksOnAnyFailure(t *testing.T) {
	inFolder(t, map[string]string{"policy.yaml": hookPolicy, "broken.yaml": "rules: [{verdict: dney}]"})
	hung := must(net.Listen("tcp", "127.0.0.1:0"))
	defer hung.Close()
	endless, feeder := io.Pipe()
	defer feeder.Close()
	blocks := func(stdin io.Reader, line, cause string) {
		t.Helper()
		var stdout, stderr strings.Builder
		if status := run(t.Context(), strings.Fields("hook "+line), stdin, &stdout, &stderr); status != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), cause) {
			t.Errorf("hook %s: status %d, want 2 and %q:\n%s%s", line, status, cause, &stdout, &stderr)
		}
	}
	fine := payload("s", "Read", "{}")
	for line, cause := range map[string]string{
		"--policy policy.yaml": "claude-code or codex", "cursor --policy policy.yaml": "cursor", "codex --polcy policy.yaml": "--polcy",
		"codex --policy broken.yaml": "broken.yaml:1:", "codex --policy missing.yaml": "no such file", "codex --policy=": "no such file",
		"codex --policy policy.yaml --policy-name other": "--policy-name", "codex --policy policy.yaml --timeout 0": "--timeout",
		"codex --server ftp://127.0.0.1": "ftp", "codex --timeout 500ms --server " + hung.Addr().String(): "could not decide",
	} {
		blocks(strings.NewReader(fine), line, cause)
	}
	const line = "codex --policy policy.yaml"
	for stdin, cause := range map[string]string{
		"": "ends early", fine[:40]: "ends early", "[]": "not an object", "{}": "no tool_name", `{"tool_name":1}`: "not a string", fine + fine: "more text",
		`{"tool_name":"Read","tool_name":"Bash"}`: "repeated", `{"tool_name":"Bash","Tool_Input":{}}`: "could be taken",
		strings.Replace(fine, "PreToolUse", "Stop", 1): "Stop", fine + strings.Repeat(" ", 32<<20): "32 MiB",
	} {
		blocks(strings.NewReader(stdin), line+" --timeout 1m", cause)
	}
	blocks(panicking{}, line, "boom")
	blocks(endless, line+" --timeout 50ms", "did not end")
	must(0, hung.Close())
	blocks(strings.NewReader(fine), "codex --server "+hung.Addr().String(), "could not decide")
	t.Setenv("TOOLGATE_APPROVAL_WAIT", "soon")
	blocks(strings.NewReader(fine), line, "TOOLGATE_APPROVAL_WAIT")
}

func TestHookHolds(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: hookPolicy})
	reviewer := toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey))
	approve := func(id string) {
		must(reviewer.ResolveApproval(t.Context(), &toolgatev1.ResolveApprovalRequest{ApprovalId: id, Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE}))
	}
	ask := func(session, wait string) result {
		return toolgate(t, payload(session, "mcp__deploy__now", "{}"), "hook", "claude-code", "--server", s.Addr, "--timeout", "1m", "--approval-wait", wait)
	}
	waited := make(chan result)
	go func() { waited <- ask("waits", "1m") }()
	var held []*toolgatev1.Approval
	redistest.Eventually(t, "a hold", func() bool {
		held = must(reviewer.ListApprovals(t.Context(), &toolgatev1.ListApprovalsRequest{})).GetApprovals()
		return len(held) > 0
	})
	approve(held[0].GetApprovalId())
	if got := <-waited; got != (result{}) || held[0].GetRunId() != "waits" || held[0].GetAgentId() != "claude-code" {
		t.Errorf("%v for %v", got, held[0])
	}

	first := ask("retries", "20ms")
	first.want(t, 0, `"deny"`, "identical call")
	approve(regexp.MustCompile(`approval id is (\S+?)\.`).FindStringSubmatch(first.stdout)[1])
	ask("another", "0").want(t, 0, `"deny"`, "approval id")
	if got := ask("retries", "0"); got != (result{}) {
		t.Errorf("the retry got %v", got)
	}
	ask("retries", "0").want(t, 0, `"deny"`, "approval id")
}

// TestInitInstallsAHookThatWorks runs the command that init wrote as an agent would: in a shell, from another folder.
func TestInitInstallsAHookThatWorks(t *testing.T) {
	binary := servertest.Binary(t)
	inFolder(t, map[string]string{"it's $mine.yaml": hookPolicy, "broken.yaml": "rules: 1"})
	home := t.TempDir()
	env := []string{"HOME=" + home, "CLAUDE_CONFIG_DIR=", "CODEX_HOME="}
	install := func(line string, more ...string) (string, error) {
		output, err := servertest.Command(binary, env, append(strings.Fields("init "+line), more...)...).CombinedOutput()
		return string(output), err
	}
	if output, err := install("codex --policy broken.yaml"); err == nil || len(must(os.ReadDir("."))) != 2 {
		t.Errorf("a broken policy was installed: %s", output)
	}
	for line, path := range map[string]string{
		"claude-code": ".claude/settings.json", "claude-code --user": filepath.Join(home, ".claude/settings.json"),
		"codex": ".codex/hooks.json", "codex --user": filepath.Join(home, ".codex/hooks.json"),
	} {
		isCodex := strings.HasPrefix(line, "codex")
		must(install(line + " --server 127.0.0.1:7411"))
		if output := must(install(line, "--policy", "it's $mine.yaml")); strings.Contains(output, "trust") != isCodex {
			t.Error(output)
		}
		var settings struct {
			Hooks map[string][]struct {
				Hooks []struct {
					Command, OnFailure string
					Timeout            int
				}
			}
		}
		must(0, json.Unmarshal(must(os.ReadFile(path)), &settings))
		groups := settings.Hooks["PreToolUse"]
		entry := groups[0].Hooks[0]
		if len(groups) != 1 || entry.Timeout != 56 || (entry.OnFailure == "block") == isCodex || strings.Contains(entry.Command, "--server") {
			t.Fatalf("%s: %+v", line, groups)
		}
		agent := servertest.Command("sh", env, "-c", entry.Command)
		agent.Dir, agent.Stdin = t.TempDir(), strings.NewReader(payload("s", "Bash", `{"command":"git reset --hard"}`))
		if output := string(must(agent.Output())); !strings.Contains(output, `"deny"`) {
			t.Errorf("%s: %s", line, output)
		}
	}
}

// Copilot CLI and Cursor run the hooks in Claude Code's settings, and may take its JSON for no objection.
func TestHookStopsOtherAgentsByItsStatus(t *testing.T) {
	inFolder(t, map[string]string{"policy.yaml": hookPolicy})
	for _, start := range []string{
		`{"hook_event_name":"PreToolUse","session_id":"s","timestamp":1,"cwd":"/repo",`,
		`{"hook_event_name":"preToolUse","conversation_id":"c","cursor_version":"3","tool_use_id":"u",`,
	} {
		ask := func(call string) result {
			return toolgate(t, start+call+"}", "hook", "claude-code", "--policy", "policy.yaml")
		}
		if got := ask(`"tool_name":"Bash","tool_input":{"command":"ls"}`); got != (result{}) {
			t.Errorf("%s: %v", start, got)
		}
		for call, reason := range map[string]string{
			`"tool_name":"Bash","tool_input":{"command":"rm -rf /"}`:         "Blocked by policy",
			`"tool_name":"Write","tool_input":{"content":"ann@example.com"}`: "This call was not run",
		} {
			if got := ask(call); got.status != 2 || got.stdout != "" || !strings.HasPrefix(got.stderr, reason) {
				t.Errorf("%s%s: %v", start, call, got)
			}
		}
	}
}

func TestInitNoticesHooksSwitchedOffElsewhere(t *testing.T) {
	const off, on = "\uFEFF" + `{"disableAllHooks":true}`, `{"disableAllHooks":false}`
	for _, c := range []struct{ local, user, blamed string }{
		{off, on, "settings.local.json"}, {"{}", off, "mine"}, {on, off, ""}, {"{", "", ""},
	} {
		inFolder(t, map[string]string{"policy.yaml": hookPolicy, ".claude/settings.local.json": c.local, "mine/settings.json": c.user})
		t.Setenv("CLAUDE_CONFIG_DIR", "mine")
		got := toolgate(t, "", "init", "claude-code", "--policy", "policy.yaml")
		if _, err := os.Stat(".claude/settings.json"); (err == nil) != (c.blamed == "") || !strings.Contains(got.stderr, c.blamed) {
			t.Errorf("%+v: %v", c, got)
		}
	}
}
