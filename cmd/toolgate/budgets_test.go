package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/servertest"
)

const budgetPolicy = `default_verdict: allow
budgets:
  - {label: usual, tool_name_glob: pay, sum: $.cents, max: 100, per: run, window: 1h, verdict: pending_approval}
  - {label: most, tool_name_glob: pay, sum: $.cents, max: 300, per: run, window: 1h}
  - {label: cost, tool_name_glob: search, sum: cost_cents, max: 5, per: key, window: 1m}
sequences:
  - {label: leak, steps: [{tool_name_glob: crm.*}, {tool_name_glob: email.send}], per: run}
tests:
  - {tool_name: pay, arguments: {cents: 100}, expect: allow}
  - {tool_name: pay, arguments: {cents: 1}, expect: pending_approval}
`

func TestBudgetsOffline(t *testing.T) {
	inFolder(t, map[string]string{"p.yaml": budgetPolicy, "shadow.yaml": budgetPolicy + "shadow_mode: true"})
	toolgate(t, "", "check", "p.yaml").want(t, 0, "3 budgets, 1 sequence")
	toolgate(t, "", "test", "p.yaml").want(t, 0, `p.yaml:4: note: no test reaches budget "most"`, `sequence "leak"`, "2 tests passed")
	toolgate(t, "", "test", "--json", "p.yaml").want(t, 0, `"unreached":[{"kind":"budget","label":"most","line":4}`)
	toolgate(t, "", "decide", "--policy", "p.yaml", "--cost-cents", "0", "search").want(t, 0)
	toolgate(t, "", "decide", "--policy", "p.yaml", "search").want(t, 1, "cost_cents is undecidable: it is missing")

	const calls = `{"tool_name":"search","cost_cents":4,"time":"2030-01-01T00:00:00Z"}
{"tool_name":"search","cost_cents":4,"time":"2030-01-01T00:00:45Z"}
{"tool_name":"search","cost_cents":4,"time":"2030-01-01T00:00:45Z","key_id":"another"}
{"tool_name":"search","cost_cents":4,"time":"2030-01-01T00:01:00Z"}
{"tool_name":"crm.get","run_id":"r"}
{"tool_name":"email.send","run_id":"r"}`
	toolgate(t, calls, "decide", "--policy", "p.yaml", "--calls", "-", "--explain").want(t, 1,
		"1: allow", "2: deny", `budget "cost" (deny): matched (4 of 5 used per key in 1m; the call is stopped)`, "3: allow", "4: allow",
		"6: deny", `sequence "leak" (deny): matched (1 of its 2 calls seen per run`)
	toolgate(t, calls, "decide", "--policy", "p.yaml", "--calls", "-", "--json").want(t, 1, `"retryAfterSeconds":15}`)

	// A hook is a new process for each call, so it cannot count.
	toolgate(t, payload("s", "pay", `{"cents":1}`), "hook", "codex", "--policy", "p.yaml").want(t, 0, `"deny"`, `budget \"usual\"`, "needs a server")
	for tool, policy := range map[string]string{"read": "p.yaml", "pay": "shadow.yaml"} {
		if got := toolgate(t, payload("s", tool, `{"cents":1}`), "hook", "codex", "--policy", policy); got.status != 0 || got.stdout != "" {
			t.Errorf("%s under %s: %v", tool, policy, got)
		}
	}
}

func TestAHookCountsAHeldCallOnce(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: budgetPolicy})
	t.Setenv("TOOLGATE_SERVER", s.Addr)
	t.Setenv("TOOLGATE_OPERATOR_KEY", servertest.AdminKey)
	pay := func(cents string) string {
		return toolgate(t, payload("s", "pay", `{"cents":`+cents+"}"), "hook", "claude-code", "--approval-wait", "0s").stdout
	}
	for range 2 {
		id := regexp.MustCompile(`apr_[0-9a-f]+`).FindString(pay("150") + pay("150"))
		toolgate(t, "", "approvals", "approve", id).want(t, 0)
		if retry := pay("150"); retry != "" {
			t.Fatalf("the approved call gets %s", retry)
		}
	}
	if over := pay("1"); !strings.Contains(over, `budget \"most\"`) {
		t.Errorf("the call over the budget gets %s", over)
	}
}
