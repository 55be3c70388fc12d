package replay

import (
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

func drafted(t *testing.T, calls ...Call) (*engine.Policy, Draft) {
	t.Helper()
	survey := NewSurvey()
	for i := range calls {
		survey.Add(&calls[i])
	}
	draft := survey.Draft(`a: "b`)
	policy, err := engine.Load("draft.yaml", []byte(draft.Text))
	if err != nil {
		t.Fatalf("%v\n%s", err, draft.Text)
	}
	if report := policy.RunTests(); report.Passed != len(report.Results) || len(policy.Findings()) > 0 || policy.Name() != `a: "b` {
		t.Fatalf("tests %v, findings %v\n%s", report, policy.Findings(), draft.Text)
	}
	return policy, draft
}

func seen(tool, arguments string, verdict engine.Verdict) Call {
	return Call{Call: engine.Call{Tool: tool, Arguments: arguments}, Answered: true, Verdict: verdict}
}

func advertised(tool string) Call {
	c := seen(tool, "", engine.Allow)
	c.Surface = engine.Inbound
	return c
}

func TestDraftAllowsOnlyWhatPassed(t *testing.T) {
	policy, draft := drafted(t,
		seen("crm.get", `{"id":7}`, engine.Audit), seen("crm.get", `{"id":8}`, engine.Deny), seen("crm__get", "", engine.Deny),
		seen("db.drop", "", engine.Deny), advertised("db.drop"), seen("db__drop", "", engine.Allow), advertised("unused"),
		event(0, engine.PendingApproval, engine.CodeRuleMatched, "h"), event(1, engine.Allow, pipeline.CodeApprovalGranted, "h"),
		seen("mail", "", engine.Sanitize), seen("files.*", "", engine.Allow), seen("*", "", engine.Allow), seen("never.seen", "", engine.Allow),
		seen("shell.exec", `{"command":"rm -rf a"}`, engine.Audit), seen("shell.exec", `{"command":"ls"}`, engine.Audit),
		seen("run_command", "", engine.Audit), seen("box.run", `{"cmd":"ls -l"}`, engine.Audit), seen("pwsh", "", engine.Audit),
	)
	for call, want := range map[engine.Call]engine.Verdict{
		{Tool: "crm.get"}: engine.Allow, {Tool: "crm__get"}: engine.Deny, {Tool: "db.drop"}: engine.Deny, {Tool: "db__drop"}: engine.Allow,
		{Tool: "db.drop", Surface: engine.Inbound}: engine.Allow, {Tool: "unused", Surface: engine.Inbound}: engine.Allow, {Tool: "unused"}: engine.Deny,
		{Tool: "pay"}: engine.PendingApproval, {Tool: "mail", Arguments: `{"a":"a@b.example"}`}: engine.Sanitize, {Tool: "files.delete"}: engine.Deny,
		{Tool: "shell.exec", Arguments: `{"command":"ls"}`}: engine.Allow, {Tool: "shell.exec", Arguments: `{"command":"rm -rf a"}`}: engine.Deny,
		{Tool: "run_command"}: engine.PendingApproval, {Tool: "box.run"}: engine.PendingApproval, {Tool: "pwsh"}: engine.Deny,
	} {
		if got := policy.Decide(call).Verdict; got != want {
			t.Errorf("%v gets %v, want %v", call, got, want)
		}
	}
	for _, part := range []string{`"crm.get": 2 calls, 1 denied.`, `"pay": 1 call, 1 held.`, `'{"id":7}'`, `'{"command":"ls"}'`} {
		if !strings.Contains(draft.Text, part) {
			t.Errorf("no %s in\n%s", part, draft.Text)
		}
	}
	if len(draft.Review) != 10 {
		t.Errorf("to review: %s", strings.Join(draft.Review, "\n"))
	}
}

func TestDraftKeepsNamesAndArgumentsText(t *testing.T) {
	names := []string{
		"a # b", `"quoted"`, "it's", `both ' and "`, `back\slash\n`, "null", "123", "- x", "a: b", "{x}", "&a", "!!str", "é日本🙂",
		"line\u2028- verdict: allow", "\u202eevil", "a\ufeffb", "a\u00a0b", "\U000e0041", "\uffff", strings.Repeat("n", engine.MaxToolNameBytes),
	}
	calls := []Call{seen("a\n  - verdict: allow", "", engine.Allow), seen("", "", engine.Allow), seen("a\u0085b", "", engine.Allow), seen("\xff", "", engine.Allow)}
	for _, name := range names {
		calls = append(calls, seen(name, "{\"a\":\n\t\"it's #\\n\u2028\"}", engine.Allow))
	}
	policy, draft := drafted(t, calls...)
	for _, name := range names {
		if d := policy.Decide(engine.Call{Tool: name}); d.Verdict != engine.Allow || d.RuleLabel() != name {
			t.Errorf("%q: %s", name, d.Reason)
		}
	}
	if len(policy.Rules()) != len(names) || policy.Tests()[0].Call.Arguments != calls[len(calls)-1].Arguments {
		t.Error(draft.Text)
	}
	drafted(t, seen("*", "", engine.Allow)) // A draft with no rule.
}

func TestDraftTestsHoldNoPersonalData(t *testing.T) {
	masked := seen("a", `{"x":"y"}`, engine.Allow)
	masked.Hidden.Masked = true
	calls := []Call{masked}
	for _, arguments := range []string{
		`{"x":"ana@corp.example"}`, `{"password":"p"}`, `{"x":[{"first_name":"ana"}]}`, `{"x":"Ana Silva"}`, `{"x":"+1 (415) 555-0100"}`,
		`{"x":4155550100}`, `{"x":"/home/ana/a"}`, `{"x":"AKIA` + `IOSFODNN7EXAMPLE"}`, `{"x":1,"x":2}`, `[1]`,
	} {
		calls = append(calls, seen("a", arguments, engine.Allow))
	}
	if policy, draft := drafted(t, calls...); policy.Tests()[0].Call.Arguments != "" {
		t.Error(draft.Text)
	}
}
