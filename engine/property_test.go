package engine_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// generator draws from small vocabularies, so that rules and calls often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) number() any {
	return json.Number(pick(g, "0", "-0", "1", "1.0", "10e-1", "2", "-3", "0.5", "1e3", "1000", "9007199254740992", "9007199254740993"))
}

func (g generator) text() any {
	return pick(g, "x", "X", "xy", "y", "", "1", "1e3", " 1", "k", "\u212a", "a\"b\n", "é<")
}

func (g generator) scalar() any {
	return pick(g, g.number(), g.number(), g.text(), g.text(), g.text(), any(g.oneIn(2)), nil)
}

func (g generator) value(depth int) any {
	switch {
	case depth == 0 || !g.oneIn(3):
		return g.scalar()
	case g.oneIn(2):
		return g.object(depth - 1)
	}
	list := []any{}
	for range g.IntN(4) {
		list = append(list, g.value(depth-1))
	}
	return list
}

func (g generator) object(depth int) map[string]any {
	object := map[string]any{}
	for range g.IntN(5) {
		object[pick(g, "a", "a", "a", "a", "b", "b", "b", "c", "c", "A", "k", "\u212a", "<")] = g.value(depth)
	}
	return object
}

func (g generator) clause(keyed bool) refClause {
	c := refClause{
		Path: pick(g, "$.a", "$.a", "$.b", "$.c", "$.k", "$['<']", "$.a.b", "$.a[0]", "$.b[-1]", "$.a[*]", "$.*", "$.b[*].a", "$..a", "$.c..b",
			"$['a','b']", "$.a[1:]", "$.b[::-1]", "$.a[?@.b]", "$[?@ == 'x']", "$..[?@ == $.c]"),
		Op:  pick(g, "eq", "in", "contains", "regex", "gt", "gte", "lt", "lte", "exists"),
		Not: g.oneIn(6), Required: g.oneIn(12), Match: pick(g, "", "", "any", "all"),
	}
	if keyed { // many such rules on one tool bring in the index by value
		c.Path, c.Op = pick(g, "$.a", "$.a", "$.b"), pick(g, "eq", "eq", "in")
	}
	switch c.Op {
	case "exists":
		return c
	case "eq":
		c.Value = new(g.scalar())
	case "in":
		c.Value = new(any(pick(g, []any{g.text(), g.text()}, []any{g.number(), g.number()}, []any{g.scalar(), g.scalar(), g.scalar()})))
	case "contains":
		c.Value = new(g.text())
	case "regex":
		c.Value = new(any(pick(g, "^x", "y$", `\d`, "k|é", `^$`)))
	default:
		c.Value = new(g.number())
		return c
	}
	c.IgnoreCase = g.oneIn(4)
	return c
}

func (g generator) name(pieces ...string) string {
	var name strings.Builder
	for range 1 + g.IntN(3) {
		name.WriteString(pick(g, pieces...))
	}
	return name.String()
}

func (g generator) policy() refPolicy {
	p := refPolicy{DefaultVerdict: pick(g, "allow", "audit", "deny"), ShadowMode: g.oneIn(8)}
	keyed := g.oneIn(3)
	for i := range 1 + g.IntN(40) {
		r := refRule{
			Label: fmt.Sprint("r", i), Glob: g.name("a", "b.", ".a", "*", "*", "mcp__", "__"),
			Verdict: pick(g, "allow", "audit", "deny", "pending_approval"), Stage: pick(g, "", "", "", "", "inbound", "response"),
		}
		if g.oneIn(2) {
			r.Priority = new(g.IntN(7) - 3)
		}
		if keyed {
			r.Glob = pick(g, "", "*a*")
		}
		for n := pick(g, 0, 1, 1, 1, 1, 1, 2, 2); n > 0 || (keyed && r.ArgsMatch.Clauses == nil); n-- {
			r.ArgsMatch.Clauses = append(r.ArgsMatch.Clauses, g.clause(keyed && !g.oneIn(8)))
		}
		p.Rules = append(p.Rules, r)
	}
	return p
}

func marshal(tb testing.TB, v any) string {
	tb.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		tb.Fatal(err)
	}
	return string(text)
}

func TestEngineAgreesWithReference(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(600) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		reference := g.policy()
		text := pick(g, "", "# as YAML\n") + marshal(t, reference)
		p := load(t, text)
		for range 60 {
			arguments := g.object(3)
			call := engine.Call{
				Tool: g.name("a", "a", "b.", ".a", "mcp__", "b__", "A"), Arguments: marshal(t, arguments),
				Surface: pick(g, engine.Response, engine.Response, engine.Response, engine.Inbound),
			}
			d := p.Decide(call)
			got := refDecision{verdict: d.Verdict.String(), code: d.ReasonCode, rule: d.RuleLabel()}
			if d.Shadowed {
				got.shadowVerdict = d.ShadowVerdict.String()
			}
			if want := reference.decide(call.Tool, arguments, call.Surface.String()); got != want {
				t.Fatalf("seed %d: %+v\n got %+v\nwant %+v\n%s", seed, call, got, want, text)
			}
			checkExplanation(t, p, call, d)
			seen[got.verdict+" "+got.code]++
		}
	}
	for _, kind := range []string{"allow rule_matched", "deny rule_matched", "deny default_verdict", "deny undecidable_argument", "pending_approval undecidable_argument"} {
		if seen[kind] < 500 {
			t.Errorf("only %d decisions were %s", seen[kind], kind)
		}
	}
}

func checkExplanation(t *testing.T, p *engine.Policy, call engine.Call, d engine.Decision) {
	t.Helper()
	_, steps := p.Explain(call)
	for _, step := range steps {
		want := map[string]string{engine.CodeRuleMatched: engine.OutcomeMatched, engine.CodeUndecidableArgument: engine.OutcomeUndecidable}[d.ReasonCode]
		if (step.Rule == d.Rule && step.Outcome != want) || (d.Rule == nil && step.Outcome == engine.OutcomeMatched) {
			t.Fatalf("%+v was decided %+v, but explained %+v", call, d, step)
		}
	}
}
