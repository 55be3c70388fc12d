package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
)

const (
	recordedKey  = "AKIA" + "IOSFODNN7EXAMPLE"
	recordedCard = "4111111111111111"
	recordedCut  = 120
)

func loadRecorded(t *testing.T, text string) *engine.Policy {
	t.Helper()
	policy, err := engine.Load("recorded.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return policy
}

// recordAndRestore gives a call as it comes back from an event that the policy masked.
func recordAndRestore(masker *engine.Policy, call engine.Call) (engine.Call, engine.Hidden) {
	text, cut := masker.MaskCut(call, recordedCut)
	var hidden engine.Hidden
	call.Arguments, hidden, _ = engine.Restore(text, engine.Hidden{Masked: !strings.HasPrefix(call.Arguments, text), Cut: cut})
	return call, hidden
}

func TestOnlyWhatIsReadMakesACallNotExact(t *testing.T) {
	deny := func(clauses string) string { return "{args_match: {clauses: [" + clauses + "]}, verdict: deny}" }
	const amount, sanitize = "{path: $.amount, op: gt, value: 5}", "{verdict: sanitize, sanitize: {presets: [secrets]}}"
	password, long := `{"amount":9,"password":"p"}`, `{"amount":9,"body":"`+strings.Repeat("x ", recordedCut)+`"}`
	masker := loadRecorded(t, `rules: [{verdict: sanitize, sanitize: {custom: [hush]}}]`)
	for _, c := range []struct {
		name, policy, arguments string
		exact                   bool
	}{
		{"another argument", "rules: [" + deny(amount) + "]", password, true},
		{"the masked argument", "rules: [" + deny("{path: $.password, op: eq, value: p}") + "]", password, false},
		{"only its presence", "rules: [" + deny("{path: $.password, op: exists}") + "]", password, true},
		{"a clause that is false anyway", "rules: [" + deny("{path: $.password, op: eq, value: p}, {path: $.amount, op: lt, value: 5}") + "]", password, true},
		{"a rule that is not reached", "rules: [" + deny(amount) + ", " + deny("{path: $, op: detect, value: pii}") + "]", password, true},
		{"a rule for another tool", "rules: [{tool_name_glob: other, verdict: sanitize, sanitize: {presets: [pii]}}]", password, true},
		{"detect over it", "presets: [block_secrets_in_args]", `{"a":"` + recordedKey + `"}`, false},
		{"detect beside it", "rules: [" + deny("{path: $.amount, op: detect, value: secrets}") + "]", password, true},
		{"sanitize", "rules: [" + sanitize + "]", password, false},
		{"it may have been an object", "rules: [" + deny("{path: $..command, op: exists}") + "]", password, false},
		{"it was text", "rules: [" + deny("{path: $..command, op: exists}") + "]", `{"a":"use ` + recordedKey + `"}`, true},
		{"it was a number", "rules: [" + deny(amount) + "]", `{"amount":` + recordedCard + `}`, false},
		{"keys beside it", "presets: [block_ssrf_egress]", `{"url":"https://a.example","b":"` + recordedKey + `"}`, true},
		{"a masked key", "rules: [" + deny("{path: $.hush, op: exists}") + "]", `{"hush":1}`, false},
		{"a masked key that cannot be the one", "rules: [" + deny(amount) + "]", `{"` + recordedKey + `":1}`, true},
		{"text like a mask", "rules: [" + sanitize + "]", `{"a":"[redacted:jwt]"}`, true},
		{"cut, and no clauses", "rules: [{verdict: deny}]", long, true},
		{"cut", "rules: [" + deny(amount) + "]", long, false},
		{"a sum beside it", "budgets: [{sum: $.amount, max: 5, per: run}]", password, true},
		{"a sum of it", "budgets: [{sum: $.amount, max: 5, per: run}]", `{"amount":` + recordedCard + `}`, false},
		{"a count of cut calls", "budgets: [{max: 5, per: run}]", long, true},
		{"a step on it", "sequences: [{per: run, steps: [{args_match: {clauses: [{path: $.password, op: eq, value: p}]}}, {tool_name_glob: b}]}]", password, false},
	} {
		call, hidden := recordAndRestore(masker, engine.Call{Tool: "a", Arguments: c.arguments})
		_, doubter := loadRecorded(t, c.policy).NewRecordedHistory().Decide(call, hidden, engine.Origin{Time: time.Now()})
		if (doubter == nil) != c.exact {
			t.Errorf("%s: %s is doubted by %v", c.name, call.Arguments, doubter)
		}
	}
}

func TestDoubtReachesOnlyTheCallsThatHangOnIt(t *testing.T) {
	policy := loadRecorded(t, `budgets: [{args_match: {clauses: [{path: $.to, op: contains, value: x}]}, max: 3, per: run, window: 1h}]`)
	history, start, got := policy.NewRecordedHistory(), time.Now(), ""
	for _, c := range []struct {
		to, run string
		hour    time.Duration
	}{{"x " + recordedKey, "a", 0}, {"x", "a", 0}, {"x", "a", 0}, {"x", "a", 0}, {"x", "b", 0}, {"y", "a", 0}, {"x", "a", 2}} {
		call, hidden := recordAndRestore(policy, engine.Call{Tool: "a", Arguments: `{"to":"` + c.to + `"}`})
		_, doubter := history.Decide(call, hidden, engine.Origin{Run: c.run, Time: start.Add(c.hour * time.Hour)})
		got += map[bool]string{true: ".", false: "?"}[doubter == nil]
	}
	if got != "?..?..." {
		t.Errorf("doubts are %s", got)
	}
}

func TestRestoreClosesArgumentsCutAnywhere(t *testing.T) {
	const whole = `{"a": [1.5, {"b": "x\"é"}, []], "c": {"d": null, "e": true}, "f": 120}`
	policy := loadRecorded(t, "default_verdict: allow")
	for end := range len(whole) {
		restored, _, _ := engine.Restore(whole[:end], engine.Hidden{Cut: true})
		if d := policy.Decide(engine.Call{Tool: "a", Arguments: restored}); d.Verdict != engine.Allow || strings.Contains(restored, `"f"`) {
			t.Errorf("%s became %s: %s", whole[:end], restored, d.Reason)
		}
	}
}

// secretive makes policies and calls from a few words, so that they often meet.
type secretive struct{ *rand.Rand }

func (g secretive) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g secretive) some(most int, item func() string) string {
	items := make([]string, g.IntN(most+1))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, ", ")
}

func (g secretive) value(depth int) string {
	switch kind := g.IntN(8); {
	case depth > 0 && kind == 0:
		return "[" + g.some(3, func() string { return g.value(depth - 1) }) + "]"
	case depth > 0 && kind == 1:
		return g.object(depth - 1)
	}
	return g.pick("1", "7", "1", "7", "null", "true", recordedCard, `"7"`, `"x"`, `"ls"`, `""`, `"hush"`, `"--password"`, `"rm -r a"`, `"a@b.example"`,
		`"`+recordedKey+`"`, `"x `+recordedKey+`"`, `"`+recordedCard+`"`, `"http://u:pw123456@10.0.0.1/"`, `"http://10.0.0.1"`, `"[redacted:jwt]"`, `"`+strings.Repeat("x ", 50)+`"`)
}

func (g secretive) object(depth int) string {
	keys := []string{"n", "N", "a", "a", "n", "url", "password", "command", "hush", recordedKey, "a@b.example"}
	seen, members := map[string]bool{}, []string(nil)
	for range g.IntN(4) {
		if key := g.pick(keys...); !seen[key] {
			seen[key], members = true, append(members, fmt.Sprintf("%q:%s", key, g.value(depth)))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g secretive) path() string {
	return `"` + g.pick("$.n", "$.n", "$.a", "$.a", "$", "$.password", "$.password.n", "$.a.n", "$.a[1]", "$.a[*]", "$.*", "$..n", "$..command", "$.hush", "$.url",
		"$['a@b.example']", "$[?@ > 5]", "$.a[?@.n == 7]", "$.a[?$.password == 7]", "$.*.*") + `"`
}

func (g secretive) matcher() string {
	return "tool_name_glob: " + g.pick("a", "b", `"*"`) + ", args_match: {clauses: [" + g.some(2, func() string {
		return "{path: " + g.path() + g.pick("", "", "", ", not: true", ", match: all", ", match: any") + ", op: " + g.pick(
			"exists", "gt, value: 5", "lt, value: 5, required: true", "eq, value: 7", "eq, value: x", "eq, value: hush", "in, value: [null, ls]", "contains, value: AKIA",
			"regex, value: '^x'", "detect, value: secrets", "detect, value: pii", "cidr_match, value: 10.0.0.0/8", "host_match, value: b.example",
			"cidr_match, value: 10.0.0.0/8, keys: [url, hush]", "shell, value: {program: rm}") + "}"
	}) + "]}"
}

func (g secretive) policy() string {
	limit := func() string {
		return "per: " + g.pick("run", "policy") + ", window: 6s, verdict: " + g.pick("deny", "pending_approval")
	}
	text := "default_verdict: " + g.pick("allow", "allow", "deny") + "\nshadow_mode: " + g.pick("true", "false") + "\nrules: [" + g.some(5, func() string {
		return "{" + g.matcher() + ", verdict: " + g.pick("allow", "audit", "deny", "pending_approval", "sanitize, sanitize: {presets: [secrets]}") + "}"
	}) + "]\n"
	if g.IntN(4) == 0 { // Enough alike for the index by value.
		text = strings.Replace(text, "rules: [", "rules: ["+strings.Repeat("{args_match: {clauses: [{path: $.a, op: eq, value: "+g.pick("hush", recordedCard)+"}]}, verdict: deny}, ", 9), 1)
	}
	return text + "budgets: [" + g.some(1, func() string {
		return "{" + g.matcher() + g.pick(", max: 2, ", ", max: 15, sum: "+g.path()+", ") + limit() + "}"
	}) + "]\nsequences: [" + g.some(1, func() string { return "{steps: [{" + g.matcher() + "}, {" + g.matcher() + "}], " + limit() + "}" }) + "]"
}

func TestExactCallsGetTheVerdictOfTheOriginal(t *testing.T) {
	maskers := []*engine.Policy{loadRecorded(t, "default_verdict: allow"), loadRecorded(t, `rules: [{verdict: sanitize, sanitize: {presets: [pii], custom: [hush]}}]`)}
	exactThoughHidden, guessedWrong := 0, 0
	for seed := range uint64(1000) {
		g := secretive{rand.New(rand.NewPCG(seed, 6))}
		text := g.policy()
		policy := loadRecorded(t, text)
		truth, replayed := policy.NewHistory(), policy.NewRecordedHistory()
		for second := range int64(40) {
			call := engine.Call{Tool: g.pick("a", "b"), Arguments: g.object(2)}
			origin := engine.Origin{Run: g.pick("1", "2"), Time: time.Unix(second, 0), Approved: g.IntN(4) == 0}
			restored, hidden := recordAndRestore(maskers[seed%2], call)
			want := truth.Decide(call, origin)
			switch got, doubter := replayed.Decide(restored, hidden, origin); {
			case got.Enforced() != want.Enforced() && doubter == nil:
				t.Fatalf("seed %d, call %d: %v got %v as %s, and is said to be exact; want %v\n%s", seed, second, call, got.Enforced(), restored.Arguments, want.Enforced(), text)
			case got.Enforced() != want.Enforced():
				guessedWrong++
			case doubter == nil && hidden != (engine.Hidden{}):
				exactThoughHidden++
			}
		}
	}
	if exactThoughHidden < 3000 || guessedWrong < 300 {
		t.Errorf("the cases show too little: %d exact though hidden, %d guessed wrong", exactThoughHidden, guessedWrong)
	}
}
