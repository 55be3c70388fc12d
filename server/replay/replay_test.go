package replay

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// event is a call of the tool pay, some minutes after start.
func event(minute int, verdict engine.Verdict, code, approval string) Call {
	return Call{
		Call: engine.Call{Tool: "pay", Arguments: `{"n":4}`}, Time: start.Add(time.Duration(minute) * time.Minute),
		Answered: true, Verdict: verdict, ReasonCode: code, ApprovalID: approval,
	}
}

func passed(minute int, change func(*Call)) Call {
	c := event(minute, engine.Audit, engine.CodeDefaultVerdict, "")
	if change != nil {
		change(&c)
	}
	return c
}

func replayed(candidate, baseline *engine.Policy, calls ...Call) *toolgatev1.ReplayReport {
	r := New(candidate, baseline)
	for i := range calls {
		r.Add(&calls[i])
	}
	return r.Report(new(Source))
}

// brief gives the groups, the retries and the holds.
func brief(t *testing.T, report *toolgatev1.ReplayReport) string {
	t.Helper()
	if report.GetCalls() != report.GetUnchanged()+report.GetChanged()+report.GetNotExact()+report.GetNotCompared() {
		t.Errorf("the counts do not add up: %v", report)
	}
	var parts []string
	for _, g := range report.GetGroups() {
		parts = append(parts, fmt.Sprintf("%d %v>%v%s", g.GetCalls(), g.GetBefore(), g.GetAfter(), map[bool]string{true: "?"}[g.GetNotExact()]))
	}
	parts = append(parts, fmt.Sprintf("retries %d, holds %d", report.GetRetries(), report.GetHolds()))
	return strings.ToLower(strings.NewReplacer("VERDICT_", "", "_APPROVAL", "", "UNSPECIFIED", "").Replace(strings.Join(parts, ", ")))
}

func TestWhatCameBefore(t *testing.T) {
	const allow, deny, hold = "default_verdict: allow", "default_verdict: deny", "rules: [{verdict: pending_approval}]"
	held, granted := event(0, engine.PendingApproval, engine.CodeRuleMatched, "h1"), event(2, engine.Allow, pipeline.CodeApprovalGranted, "h1")
	approved := []Call{held, held, granted}
	denied := func(code string) Call { return event(3, engine.Deny, code, "") }
	cut := func(text string) Call {
		return passed(0, func(c *Call) { c.Arguments, c.Hidden.Cut = `{"body":"`+text, true })
	}
	inbound := passed(0, func(c *Call) { c.Surface, c.Arguments, c.Verdict = engine.Inbound, "", engine.Allow })
	for _, c := range []struct {
		name, policy string
		calls        []Call
		want         string
	}{
		{"the same hold", hold, approved, "retries 2, holds 1"},
		{"a hold lifted", allow, approved, "1 pending>allow, retries 2, holds 0"},
		{"a hold now denied", deny, approved, "1 pending>deny, retries 2, holds 0"},
		{"a grant whose hold is before the record", hold, []Call{granted}, "retries 0, holds 0"},
		{"held again after a grant", hold, append(approved, event(3, engine.PendingApproval, engine.CodeRuleMatched, "h2")), "retries 2, holds 2"},
		{"in shadow mode and then held", hold, []Call{passed(0, nil), held}, "1 audit>pending, retries 0, holds 1"},
		{"calls that differ in a text that was cut", hold, []Call{cut("one"), cut("two"), cut("two")}, "3 audit>pending, retries 0, holds 2"},
		{"a rejection", hold, []Call{held, event(1, engine.Deny, pipeline.CodeApprovalRejected, "h1")}, "retries 1, holds 1"},
		{"a bad token", hold, []Call{denied(pipeline.CodeTokenInvalid)}, "retries 0, holds 0"},
		{"failures", allow, []Call{denied(pipeline.CodeStoreUnavailable), denied(pipeline.CodeUnknownPolicy)}, "2 >allow, retries 0, holds 0"},
		{"refusals", allow, []Call{denied(engine.CodeInvalidArguments), denied(engine.CodeTooLarge), denied(pipeline.CodeWrongPolicy), denied(pipeline.CodeUnknownToolKind)}, "retries 0, holds 0"},
		{"withheld arguments", allow, []Call{passed(0, func(c *Call) {
			*c = denied(pipeline.CodeUnknownPolicy)
			c.Arguments, c.Hidden.Masked = engine.Mask(engine.Call{Arguments: "[]"}), true
		})}, "1 >deny, retries 0, holds 0"},
		{"an advertised tool opens no hold", hold, []Call{inbound}, "retries 0, holds 0"},
		{"an advertised tool denied", deny, []Call{inbound}, "1 allow>deny, retries 0, holds 0"},
		{"a candidate in shadow mode", deny + "\nshadow_mode: true", []Call{passed(0, nil)}, "1 audit>deny, retries 0, holds 0"},
		{"identical calls share a hold until it expires", hold, []Call{
			passed(0, nil), passed(1, func(c *Call) { c.Arguments = `{ "n": 4.0 }` }), passed(2, func(c *Call) { c.RunID = "other" }), passed(61, nil),
		}, "4 audit>pending, retries 0, holds 3"},
		{"a budget by time and agent", "budgets: [{sum: $.n, max: 9, per: agent, window: 1h}]", []Call{
			passed(0, nil), passed(1, nil), passed(2, nil), passed(3, func(c *Call) { c.AgentID = "other" }), passed(4, func(c *Call) { c.KeyID = "other" }), passed(70, nil),
		}, "1 audit>deny, retries 0, holds 0"},
		{"a retry counts once in a budget", "budgets: [{max: 2, per: run}]", append(approved, passed(3, nil)), "1 pending>audit, retries 2, holds 0"},
		{"a grant counts in a budget", hold + "\nbudgets: [{max: 1, per: run}]", []Call{
			held, granted, event(3, engine.PendingApproval, engine.CodeRuleMatched, "h2"), event(4, engine.Allow, pipeline.CodeApprovalGranted, "h2"),
		}, "1 allow>deny, retries 1, holds 2"},
		{"a cost", "budgets: [{sum: cost_cents, max: 9, per: run, verdict: pending_approval}]", []Call{
			passed(0, func(c *Call) { c.CostCents = new(int64(9)) }), passed(1, func(c *Call) { c.CostCents = new(int64(1)) }),
		}, "1 audit>pending, retries 0, holds 1"},
		{"cut arguments", "autonomy: tight", []Call{passed(0, func(c *Call) { c.Arguments, c.Hidden.Cut = `{"a":"b`, true })}, "1 audit>audit?, retries 0, holds 0"},
	} {
		if got := brief(t, replayed(builtIn(c.policy), nil, c.calls...)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestBaselineStandsInOnlyForAMissingVerdict(t *testing.T) {
	plain := Call{Call: engine.Call{Tool: "pay", Arguments: `{"password":"hunter2"}`}}
	report := replayed(builtIn("default_verdict: allow"), builtIn("default_verdict: deny\nshadow_mode: true"), plain, plain, passed(0, nil))
	if got := brief(t, report); got != "2 deny>allow, 1 audit>allow, retries 0, holds 0" {
		t.Error(got)
	}
	if examples := report.GetGroups()[0].GetExamples(); len(examples) != 1 || strings.Contains(examples[0].GetArgumentsJson(), "hunter2") {
		t.Errorf("examples repeat or are not masked: %v", examples)
	}
}

func TestHoldsPerDayNeedAnHour(t *testing.T) {
	hold := builtIn("rules: [{verdict: pending_approval}]")
	if report := replayed(hold, nil, passed(0, nil), passed(59, nil)); report.HoldsPerDay != nil {
		t.Errorf("a day is made of 59 minutes: %v", report)
	}
	if report := replayed(hold, nil, passed(0, nil), passed(6*60, nil)); report.GetHoldsPerDay() != 8 {
		t.Errorf("2 holds in 6 hours: %v", report)
	}
}

func TestRecentIsBounded(t *testing.T) {
	var r recent[bool]
	for key := range uint64(3 * maxRemembered) {
		r.put(key, true)
	}
	_, oldest := r.get(0)
	if _, lately := r.get(2*maxRemembered - 1); oldest || !lately {
		t.Errorf("remembers the oldest: %v, a recent one: %v", oldest, lately)
	}
}
