package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

var testShape = shape{
	what: "a test",
	fields: []string{
		"name", "tool_name", "arguments", "arguments_json", "surface", "agent_id", "run_id", "cost_cents", "after", "approved",
		"expect", "expect_rule", "expect_reason_code", "expect_arguments",
	},
	required: []string{"tool_name", "expect"},
}

// Test is a call in a policy's file, with the decision that its author expects.
// An empty expectation is not checked.
type Test struct {
	// Name is the test's own, or else its tool's.
	Name string
	Line int
	Call Call
	// Origin has no key and no time. After is the time that passes before the call.
	Origin Origin
	After  time.Duration

	Expect           Verdict
	ExpectRule       string
	ExpectReasonCode string
	// ExpectArguments is the arguments after sanitizing, as JSON. It is compared by value.
	ExpectArguments string
}

// Check returns an error that says how the decision differs from what is expected.
func (t Test) Check(d Decision) error {
	var faults []string
	if d.Verdict != t.Expect {
		faults = append(faults, fmt.Sprintf("expected %v, got %v", t.Expect, d.Verdict))
	}
	if t.ExpectRule != "" && d.RuleLabel() != t.ExpectRule {
		faults = append(faults, fmt.Sprintf("expected rule %q, got %q", t.ExpectRule, d.RuleLabel()))
	}
	if t.ExpectReasonCode != "" && d.ReasonCode != t.ExpectReasonCode {
		faults = append(faults, fmt.Sprintf("expected reason code %q, got %q", t.ExpectReasonCode, d.ReasonCode))
	}
	if t.ExpectArguments != "" {
		arguments := cmp.Or(d.SanitizedArguments, t.Call.Arguments)
		expected, _ := ArgumentsDigest(t.ExpectArguments)
		if got, ok := ArgumentsDigest(arguments); !ok || got != expected {
			faults = append(faults, fmt.Sprintf("expected arguments %s, got %s", t.ExpectArguments, arguments))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; ") + ": " + d.Reason)
}

func (l *loader) tests(nodes []*node) (tests []Test) {
	for _, n := range nodes {
		if !l.object(n, &testShape) {
			continue
		}
		t := Test{
			Line:             n.line,
			Call:             Call{Tool: l.prose(n.field("tool_name"), `"tool_name"`), Arguments: l.arguments(n.field("arguments"), `"arguments"`)},
			Expect:           Verdict(max(0, l.choice(n.field("expect"), `"expect"`, verdictNames))),
			ExpectRule:       l.prose(n.field("expect_rule"), `"expect_rule"`),
			ExpectReasonCode: strings.ToLower(l.prose(n.field("expect_reason_code"), `"expect_reason_code"`)),
			ExpectArguments:  l.arguments(n.field("expect_arguments"), `"expect_arguments"`),
		}
		t.Name = cmp.Or(l.prose(n.field("name"), `"name"`), t.Call.Tool)
		t.Call.Surface = Surface(max(0, l.choice(n.field("surface"), `"surface"`, surfaceNames)))
		if text := n.field("arguments_json"); l.expect(text, `"arguments_json"`, jsondoc.String) {
			if n.field("arguments") != nil {
				l.fail(text.position, "invalid_value", `a test has both "arguments" and "arguments_json"`, "keep one")
			}
			t.Call.Arguments = text.text
		}
		t.Origin = Origin{
			Agent: l.prose(n.field("agent_id"), `"agent_id"`), Run: l.prose(n.field("run_id"), `"run_id"`),
			Approved: l.flag(n.field("approved"), `"approved"`),
		}
		if cost := n.field("cost_cents"); cost != nil {
			t.Origin.CostCents = new(l.whole(cost, `"cost_cents"`, -math.MaxInt64, math.MaxInt64))
		}
		if after := n.field("after"); after != nil {
			t.After = l.duration(after, `"after"`, 0)
		}
		tests = append(tests, t)
	}
	return tests
}

func (l *loader) arguments(n *node, what string) string {
	if n == nil || n.kind == jsondoc.Null || !l.expect(n, what, jsondoc.Object) {
		return ""
	}
	l.refuseRepeats(n)
	return string(n.appendJSON(nil))
}

func (l *loader) refuseRepeats(n *node) {
	seen := map[string]bool{}
	for key := range n.members() {
		if seen[key.text] {
			l.failRepeated(key)
		}
		seen[key.text] = true
	}
	for _, item := range n.items {
		l.refuseRepeats(item)
	}
}
