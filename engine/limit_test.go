package engine_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
)

var noon = time.Date(2030, time.March, 4, 12, 0, 0, 0, time.UTC)

// verdicts decides calls, each a tool and its arguments, and spells the verdicts by their first letters.
func verdicts(h *engine.History, calls ...string) (letters string) {
	for _, call := range calls {
		tool, arguments, _ := strings.Cut(call, " ")
		d := h.Decide(engine.Call{Tool: tool, Arguments: arguments}, engine.Origin{Time: noon})
		letters += d.Enforced().String()[:1]
	}
	return letters
}

func TestAmounts(t *testing.T) {
	for _, c := range []struct{ max, amounts, want string }{
		{"0.3", `0.1 0.2 0 1e-18`, "aaad"},
		{"1", `1 1e-999999999999`, "ad"},
		{"9007199254740993", `9007199254740992 1 1`, "aad"},
		{"1e30", `999999999999999999999999999999.5 0.5 0.5`, "aad"},
		{"1000", `1e999999 1e99999999999999999999 1001 "4e2" 600.000 1`, "dddaad"},
		{"1", `0e99 -0.0e-99 "0E+5" 10e-1 "+1" "1_0" "0x1" "NaN" -1e-99 0.0`, "aaaaddddda"},
		{"10", `-1 "-1" -0 null true [1] {} "1,0" "" 10`, "ddadddddda"},
	} {
		h := load(t, `{default_verdict: allow, budgets: [{sum: $.n, per: run, max: `+c.max+`}]}`).NewHistory()
		var calls []string
		for amount := range strings.FieldsSeq(c.amounts) {
			calls = append(calls, `pay {"n":`+amount+`}`)
		}
		if got := verdicts(h, calls...); got != c.want {
			t.Errorf("%s against %s: got %s, want %s", c.amounts, c.max, got, c.want)
		}
	}
}

func TestWhatCounts(t *testing.T) {
	const euros = `args_match: {clauses: [{path: $.currency, op: eq, value: EUR}]}`
	for name, c := range map[string]struct {
		policy, want string
		calls        []string
	}{
		"missing or recased": {`budgets: [{sum: $.n, max: 9, per: run}]`, "ddda", []string{`a {}`, `a {"N":1}`, `a {"n":1,"N":1}`, `a {"n":9}`}},
		"several": {`budgets: [{sum: "$.l[*].n", max: 9, per: run}]`, "dddddad", []string{
			`a {"l":[{"n":1},{"m":99}]}`, `a {"l":[]}`,
			`a {"l":[{"n":5},{"n":5}]}`, `a {"l":[{"n":12},{"n":-5}]}`, `a {"l":[{"n":1},"{\"n\":99}"]}`, `a {"l":[{"n":4},{"n":5}]}`, `a {"l":[{"n":1}]}`,
		}},
		"a doubtful match": {`budgets: [{max: 1, per: run, ` + euros + `}]`, "aadda", []string{
			`a {"currency":"USD"}`, `a {"Currency":"EUR"}`, `a {"currency":"EUR"}`, `a {"currency":["EUR"]}`, `a {}`,
		}},
		"both spellings, once": {`budgets: [{tool_name_glob: [crm.*, "*get"], max: 2, per: run}]`, "aad", []string{"mcp__crm__get", "crm__put", "crm.get"}},
		"all or none": {
			`budgets: [{max: 2, per: run}, {tool_name_glob: b, max: 0, per: run}]`, "ddaad", []string{"b", "b", "a", "a", "a"},
		},
		"one bucket, two limits": {`budgets: [{max: 2, per: run, verdict: pending_approval}, {max: 3, per: run}]`, "aap", []string{"a", "a", "a"}},
		"deny outranks a hold":   {`budgets: [{max: 0, per: run, verdict: pending_approval}, {max: 0, per: run}]`, "d", []string{"a"}},
		"only what runs": {
			`budgets: [{max: 2, per: run}], rules: [{tool_name_glob: d, verdict: deny}, {tool_name_glob: p, verdict: pending_approval},
			{tool_name_glob: s, verdict: sanitize, sanitize: {presets: [email]}}]`,
			"dpdsad", []string{"d", "p", "a {", `s {"to":"pat@example.com"}`, "a", `s {"to":"pat@example.com"}`},
		},
		"in shadow": {
			`shadow_mode: true, budgets: [{sum: $.n, max: 3, per: run}], rules: [{tool_name_glob: d, verdict: deny}]`,
			"dadad", []string{`d {"n":1}`, `a {"n":2}`, `a {"n":2}`, `a {"n":1}`, `a {"n":1}`},
		},
		"in order": {`sequences: [{per: run, steps: [{tool_name_glob: a, min_count: 2}, {tool_name_glob: b}, {tool_name_glob: c}]}]`,
			"aaaaaaadd", []string{"b", "a", "b", "c", "a", "c", "b", "c", "c"}},
		"one call fills one step": {`sequences: [{per: run, steps: [{tool_name_glob: "a*"}, {tool_name_glob: "*b", min_count: 2}]}]`,
			"aad", []string{"ab", "ab", "ab"}},
		"a doubtful step": {`sequences: [{per: run, steps: [{tool_name_glob: a, ` + euros + `}, {tool_name_glob: b}]}]`,
			"aaad", []string{`a {"currency":"USD"}`, "b", `a {"currency":1}`, "b"}},
	} {
		if got := verdicts(load(t, "{default_verdict: allow, "+strings.ReplaceAll(c.policy, "\t", " ")+"}").NewHistory(), c.calls...); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestWhoSharesABucket(t *testing.T) {
	origins := []engine.Origin{
		{Key: "k", Agent: "a", Run: "r"}, {Key: "k", Agent: "a", Run: "s"}, {Key: "k", Agent: "b", Run: "r"},
		{Key: "l", Agent: "a", Run: "r"}, {Key: "k"}, {Key: "k"}, {Key: "r"}, {Key: "a"}, {Key: "m"}, {Key: "m", Agent: "m", Run: "m"},
	}
	for per, want := range map[string]string{"run": "aaddadaaaa", "agent": "adadadaaaa", "key": "addaddaaad", "policy": "addddddddd"} {
		h, got := load(t, "budgets: [{max: 1, window: 1h, per: "+per+"}]").NewHistory(), ""
		for _, origin := range origins {
			origin.Time = noon
			h.Decide(engine.Call{Tool: "a", Surface: engine.Inbound}, origin)
			got += h.Decide(engine.Call{Tool: "a"}, origin).Verdict.String()[:1]
		}
		if got != want {
			t.Errorf("per %s: got %s, want %s", per, got, want)
		}
	}
}

func TestAnEditKeepsTheBucket(t *testing.T) {
	id := func(text string) [8]byte { limits := load(t, text).Limits(); return limits[len(limits)-1].ID }
	const base = `budgets: [{label: a, tool_name_glob: [a, b], args_match: {clauses: [{path: $.x, op: gt, value: 10}]}, sum: $.n, max: 5, per: agent, window: 24h}]`
	for edit, keeps := range map[[2]string]bool{
		{"label: a", "label: b, message: m, verdict: pending_approval"}: true, {"max: 5", "max: 6"}: true, {"[a, b]", "[b, a]"}: true,
		{"24h", "1d"}: true, {"op: gt, value: 10", "value: 1e1, op: gt"}: true, {"budgets: [", "shadow_mode: true\nbudgets: [{max: 1, per: run}, "}: true,
		{"24h", "1h"}: false, {"agent", "key"}: false, {"$.n", "$.m"}: false, {"[a, b]", "a"}: false, {"10", "11"}: false, {"budgets", "name: q\nbudgets"}: false,
	} {
		if got := id(strings.Replace(base, edit[0], edit[1], 1)) == id(base); got != keeps {
			t.Errorf("%q keeps the bucket: %v", edit, got)
		}
	}
}

func TestDenialsSayWhen(t *testing.T) {
	h := load(t, `
budgets:
  - {label: hourly, tool_name_glob: pay, sum: $.n, max: 1000, per: key, window: 1h}
  - {label: weekly, tool_name_glob: pay, sum: $.n, max: 1200, per: key, window: 7d}
  - {label: once, tool_name_glob: drop, max: 1, per: run}
sequences: [{label: leak, steps: [{tool_name_glob: read}, {tool_name_glob: send}], per: run, window: 90m}]`).NewHistory()
	for _, c := range []struct {
		minute          int
		tool, arguments string
		want            string
	}{
		{0, "pay", `{"n":371}`, ""}, {10, "pay", `{"n":413}`, ""}, {10, "drop", "", ""}, {10, "read", "", ""},
		{20, "pay", `{"n":337}`, `budget "hourly" would be exceeded (its limit on $.n is 1000 per key in 1h); the call may next succeed in 40m, at 2030-03-04T13:00:00Z`},
		{20, "pay", `{"n":977}`, `budget "weekly" would be exceeded (its limit on $.n is 1200 per key in 7d); the call may next succeed in 6d23h50m, at 2030-03-11T12:10:00Z`},
		{20, "pay", `{"n":1117}`, `budget "hourly" would be exceeded (its limit on $.n is 1000 per key in 1h); the call alone does that, so it can never succeed`},
		{20, "pay", `{"n":"many"}`, `budget "hourly" cannot count this call, since $.n is undecidable: it is a string where the budget expects a number`},
		{20, "drop", "", `budget "once" would be exceeded (its limit on calls is 1 per run); the call can never succeed in this run`},
		{30, "send", "", `sequence "leak" would be completed by this call (per run in 1h30m); the call may next succeed in 1h10m, at 2030-03-04T13:40:00Z`},
		{100, "send", "", ""}, {10 + 7*24*60, "drop", "", ""},
	} {
		d := h.Decide(engine.Call{Tool: c.tool, Arguments: c.arguments}, engine.Origin{Time: noon.Add(time.Duration(c.minute) * time.Minute)})
		if d.Verdict.Passes() != (c.want == "") || c.want != "" && (d.Reason != c.want || !strings.Contains(d.Message, c.want)) {
			t.Errorf("%+v: got %v: %s", c, d.Verdict, d.Reason)
		}
	}
}

func TestAWaitIsNoLongerThanItsWindow(t *testing.T) {
	h, origin := load(t, "budgets: [{max: 1, per: run, window: 24h}]").NewHistory(), engine.Origin{Time: noon.Add(time.Microsecond)}
	h.Decide(engine.Call{Tool: "a"}, origin)
	if d := h.Decide(engine.Call{Tool: "a"}, origin); !strings.HasSuffix(d.Reason, "in 24h, at 2030-03-05T12:00:01Z") {
		t.Errorf("got %s", d.Reason)
	}
}

func TestMistakesInLimitsAreAllReported(t *testing.T) {
	lines := [][2]string{
		{"budgets:"},
		{"  - {max: 1, per: agent}", `needs "window"`},
		{"  - {per: run}", `needs "max"`},
		{"  - {max: 1, per: user}", `"per" cannot be`},
		{"  - {max: -1, per: run}", "negative"},
		{"  - {max: 1.5, per: run}", "number of calls"},
		{"  - {max: 1e40, sum: $.a, per: run}", "36 digits"},
		{"  - {max: '5', per: run}", "without quotes"},
		{"  - {max: 1, sum: amount, per: run}", `"$.amount"`},
		{"  - {max: 1, per: run, window: 60}", "10m or 7d"},
		{"  - {max: 1, per: run, window: 400d}", "366d"},
		{"  - {max: 1, per: run, window: 2d-1h}", "366d"},
		{"  - {max: 1, per: run, window: d}", "366d"},
		{"  - {max: 1, per: run, verdict: allow}", "pending_approval"},
		{"  - {max: 1, per: run, approval_ttl: 1h}", "only to a pending_approval"},
		{"  - {max: 1, per: run, windw: 1h}", `"window"`},
		{"  - {max: 1, per: run, args_match: {clauses: [{path: $.a, op: gtt, value: 1}]}}", "did you mean"},
		{"sequences:"},
		{"  - {per: run, steps: []}", "empty list"},
		{"  - {per: run, steps: [a]}", "must be an object"},
		{"  - {per: run, steps: [{min_count: 0}]}", "from 1 to 1000"},
		{"  - {per: run, steps: [{min_count: 600}, {min_count: 600}]}", "1,000 calls"},
		{"tests:"},
		{"  - {tool_name: a, expect: deny, cost_cents: 1.5}", "whole number"},
		{"  - {tool_name: a, expect: deny, after: soon}", "duration"},
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line[0] + "\n")
	}
	_, err := engine.Load("p.yaml", []byte(text.String()))
	problems, _ := errors.AsType[engine.Problems](err)
	byLine := map[int]string{}
	for _, p := range problems {
		if byLine[p.Line] != "" || p.Column == 0 || p.Fix == "" {
			t.Errorf("a repeated or incomplete problem: %v", p)
		}
		byLine[p.Line] = p.String()
	}
	for i, line := range lines {
		if got := byLine[i+1]; !strings.Contains(got, line[1]) || line[1] == "" && got != "" {
			t.Errorf("%s: got %q, want %s", line[0], got, line[1])
		}
	}
}

func TestRunTestsReportsWhatNoTestReaches(t *testing.T) {
	report := load(t, `
presets: [block_ssrf_egress]
rules: [{label: used, tool_name_glob: a, verdict: allow}, {label: unused, tool_name_glob: b, verdict: deny}]
budgets: [{label: tight, max: 1, per: run}, {label: loose, max: 9, per: run}]
sequences: [{label: never, per: run, steps: [{}, {tool_name_glob: c}]}]
tests: [{tool_name: a, expect: allow}, {tool_name: a, expect: allow}, {tool_name: a, run_id: 2, expect: allow}]`).RunTests()
	if got := fmt.Sprint(report.Unreached); got != "[{rule unused 3} {budget loose 4} {sequence never 5}]" {
		t.Errorf("unreached: %s", got)
	}
	if report.Passed != 2 || report.Failed != 1 || report.Results[1].Err == nil {
		t.Errorf("got %+v", report)
	}
}

func TestAFilterInALimitIsAFinding(t *testing.T) {
	found := load(t, `
budgets: [{sum: "$.l[?@.kind=='fee'].n", max: 1, per: run}, {sum: "$.l[*].n", max: 1, per: run}]
sequences: [{per: run, steps: [{}, {args_match: {clauses: [{path: "$.l[?@.n>1]", op: exists}]}}]}]`).Findings()
	if len(found) != 2 || found[0].Line != 2 || found[1].Line != 3 {
		t.Errorf("got %v", found)
	}
}
