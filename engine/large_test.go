package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// An object is searched through an index once enough rules have looked into it.
func TestManyRulesOverManyKeys(t *testing.T) {
	var rules, members strings.Builder
	for i := range 40 {
		fmt.Fprintf(&rules, "- {verdict: deny, args_match: {clauses: [{path: $.class%d, op: gt, value: 1}]}}\n", i)
	}
	for i := range 300 {
		fmt.Fprintf(&members, `"k%d":2,`, i)
	}
	p := load(t, rules.String())
	for last, want := range map[string]string{
		`"class39":2`:             engine.CodeRuleMatched,
		`"class39":1`:             engine.CodeDefaultVerdict,
		`"class40":2`:             engine.CodeDefaultVerdict,
		`"Class39":1`:             engine.CodeUndecidableArgument,
		`"claß39":1`:              engine.CodeUndecidableArgument,
		`"CLASS39":2,"class39":1`: engine.CodeUndecidableArgument,
	} {
		if got := p.Decide(engine.Call{Tool: "t", Arguments: "{" + members.String() + last + "}"}); got.ReasonCode != want {
			t.Errorf("%s: got %s, want %s", last, got.ReasonCode, want)
		}
	}
}

func TestLargeNestedArgumentsAreDecided(t *testing.T) {
	arguments := strings.Repeat(`{"a":`, 30) + textArguments(strings.Repeat("some words ", 100_000)) + strings.Repeat("}", 30)
	for _, path := range []string{`$..*`, `$..[?@.kind=='gift']`} {
		p := load(t, `{verdict: deny, args_match: {clauses: [{path: "`+path+`", op: detect, value: jwt}]}}`)
		if got := p.Decide(engine.Call{Tool: "t", Arguments: arguments}); got.Verdict != engine.Audit {
			t.Errorf("%s: %s", path, got.Reason)
		}
	}
}
