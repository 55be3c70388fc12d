package workload

import (
	"fmt"
	"strings"

	"github.com/toolgate/toolgate/engine"
)

// RegoEncoding is one way to say "the first match wins" in Rego. It names the
// package, whose rule `allowed` answers an input of {"tool": …, "args": …}.
type RegoEncoding string

// The encodings. An else-chain stops at the first match; a set compiles far faster.
const (
	ElseChain  RegoEncoding = "else_chain"
	SetWithMin RegoEncoding = "set_with_min"
)

// RegoEncodings lists every encoding.
var RegoEncodings = []RegoEncoding{ElseChain, SetWithMin}

// ServedEncodings leaves out the else-chain of a large policy, with which OPA takes minutes to start.
func (w Workload) ServedEncodings() []RegoEncoding {
	if len(w.Rules) > 1000 {
		return []RegoEncoding{SetWithMin}
	}
	return RegoEncodings
}

// Each operator as a format of the argument and the value.
var (
	regoOperators  = map[string]string{"eq": "%s == %s", "in": "%s in %s", "gt": "%s > %s", "contains": "contains(%s, %s)", "regex": "regex.match(%[2]s, %[1]s)"}
	cedarOperators = map[string]string{"eq": "%s == %s", "in": "%[2]s.contains(%[1]s)", "gt": "%s > %s", "contains": "%s like %s", "regex": "%s like %s"}
	celOperators   = map[string]string{"eq": "%s == %s", "in": "%s in %s", "gt": "%s > %s", "contains": "%s.contains(%s)", "regex": "%s.matches(%s)"}
)

func (c Clause) expression(operators map[string]string, root string) string {
	return fmt.Sprintf(operators[c.Op], root+strings.TrimPrefix(c.Path, "$"), ToJSON(c.Value))
}

// nameTest writes the glob with whichever of three formats fits its shape.
func (r Rule) nameTest(exact, prefix, suffix string) string {
	if text, ok := strings.CutSuffix(r.Glob, "*"); ok {
		return fmt.Sprintf(prefix, text)
	}
	if text, ok := strings.CutPrefix(r.Glob, "*"); ok {
		return fmt.Sprintf(suffix, text)
	}
	return fmt.Sprintf(exact, r.Glob)
}

// Rego is the policy for OPA. Names are tested with the three forms that OPA indexes.
func (w Workload) Rego(encoding RegoEncoding) string {
	var text strings.Builder
	fmt.Fprintf(&text, "package %s\n\ndefault allowed := false\n\n", encoding)
	if encoding == SetWithMin {
		text.WriteString("allowed := min(matches)[1]\n\n")
	}
	for i, rule := range w.Rules {
		body := rule.nameTest("input.tool == %q", "startswith(input.tool, %q)", "endswith(input.tool, %q)")
		if rule.Clause != nil {
			body += "; " + rule.Clause.expression(regoOperators, "input.args")
		}
		switch {
		case encoding == SetWithMin:
			fmt.Fprintf(&text, "matches contains [%d, %t] if { %s }\n", i, rule.Allow, body)
		case i == 0:
			fmt.Fprintf(&text, "allowed := %t if { %s }\n", rule.Allow, body)
		default:
			fmt.Fprintf(&text, "else := %t if { %s }\n", rule.Allow, body)
		}
	}
	return text.String()
}

// RegoInput is a call as OPA's input.
func RegoInput(call engine.Call) string {
	return fmt.Sprintf(`{"tool":%q,"args":%s}`, call.Tool, call.Arguments)
}

// Cedar is the policy for cedar-go. The tool is the action. The context holds
// the arguments, and the name again as `tool`, since `like` needs a string.
func (w Workload) Cedar() string {
	var text strings.Builder
	for _, rule := range w.Rules {
		text.WriteString(rule.either("permit", "forbid") + rule.nameTest(
			`(principal, action == Action::%q, resource)`,
			`(principal, action, resource) when { context.tool like "%s*" }`,
			`(principal, action, resource) when { context.tool like "*%s" }`))
		if rule.Clause != nil {
			clause := *rule.Clause
			switch clause.Op {
			case "contains":
				clause.Value = fmt.Sprintf("*%s*", clause.Value)
			case "regex":
				clause.Value = clause.like
			}
			fmt.Fprintf(&text, " when { %s }", clause.expression(cedarOperators, "context"))
		}
		text.WriteString(";\n")
	}
	return text.String()
}

// Cerbos is the policy for Cerbos, as JSON. The tool is an action on a resource
// of kind "tool", whose attributes are the arguments, for the role "agent".
func (w Workload) Cerbos() []byte {
	type object = map[string]any
	rules := make([]object, len(w.Rules))
	for i, rule := range w.Rules {
		rules[i] = object{"actions": []string{rule.Glob}, "roles": []string{"agent"}, "effect": rule.either("EFFECT_ALLOW", "EFFECT_DENY")}
		if rule.Clause != nil {
			rules[i]["condition"] = object{"match": object{"expr": rule.Clause.expression(celOperators, "R.attr")}}
		}
	}
	return []byte(ToJSON(object{
		"apiVersion":     "api.cerbos.dev/v1",
		"resourcePolicy": object{"resource": "tool", "version": "default", "rules": rules},
	}))
}
