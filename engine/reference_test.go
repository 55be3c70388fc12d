package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// The reference evaluator follows docs/policies.md as plainly as it can, and
// shares no code with the engine: no index, no pooling, decoded trees throughout.

type refPolicy struct {
	DefaultVerdict string    `json:"default_verdict"`
	ShadowMode     bool      `json:"shadow_mode"`
	Rules          []refRule `json:"rules"`
}

type refRule struct {
	Priority  *int   `json:"priority,omitempty"`
	Label     string `json:"label"`
	Glob      string `json:"tool_name_glob,omitempty"`
	Stage     string `json:"stage,omitempty"`
	Verdict   string `json:"verdict"`
	ArgsMatch struct {
		Clauses []refClause `json:"clauses"`
	} `json:"args_match,omitzero"`
}

type refClause struct {
	Path       string `json:"path"`
	Op         string `json:"op"`
	Value      *any   `json:"value,omitempty"`
	Not        bool   `json:"not,omitempty"`
	Match      string `json:"match,omitempty"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Required   bool   `json:"required,omitempty"`
}

type refDecision struct{ verdict, shadowVerdict, code, rule string }

const no, maybe, yes = 0, 1, 2

var strictestFirst = []string{"deny", "pending_approval", "sanitize", "audit", "allow"}

func (p refPolicy) decide(tool string, arguments any, surface string) refDecision {
	d := p.enforce(tool, arguments, surface)
	if p.ShadowMode && d.verdict != "allow" && d.verdict != "audit" {
		d.verdict, d.shadowVerdict = "audit", d.verdict
	}
	return d
}

func (p refPolicy) enforce(tool string, arguments any, surface string) refDecision {
	rules, above := slices.Clone(p.Rules), new(0)
	for i := range rules {
		rules[i].Priority = cmp.Or(rules[i].Priority, above)
		above = rules[i].Priority
	}
	slices.SortStableFunc(rules, func(a, b refRule) int { return *a.Priority - *b.Priority })

	sure, noted := refDecision{verdict: p.DefaultVerdict, code: "default_verdict"}, []refDecision{}
	for _, r := range rules {
		if !r.covers(tool) || (r.Stage != "" && r.Stage != surface) {
			continue
		}
		result := yes
		if surface == "inbound" {
			if r.Verdict == "deny" && len(r.ArgsMatch.Clauses) > 0 {
				continue
			}
			if r.Verdict == "pending_approval" {
				r.Verdict = "allow"
			}
		} else {
			for _, c := range r.ArgsMatch.Clauses {
				result = min(result, c.evaluate(arguments, r.Verdict))
			}
		}
		if result == maybe {
			noted = append(noted, refDecision{verdict: r.Verdict, code: "undecidable_argument", rule: r.Label})
		}
		if result == yes {
			sure = refDecision{verdict: r.Verdict, code: "rule_matched", rule: r.Label}
			break
		}
	}
	return slices.MinFunc(append([]refDecision{sure}, noted...), func(a, b refDecision) int {
		return slices.Index(strictestFirst, a.verdict) - slices.Index(strictestFirst, b.verdict)
	})
}

func (r refRule) covers(tool string) bool {
	dotted := tool
	if strings.Contains(tool, "__") {
		dotted = strings.ReplaceAll(strings.TrimPrefix(tool, "mcp__"), "__", ".")
	}
	return r.Glob == "" || globMatches(r.Glob, tool) || globMatches(r.Glob, dotted)
}

func globMatches(glob, name string) bool {
	if glob == "" {
		return name == ""
	}
	if glob[0] == '*' {
		return globMatches(glob[1:], name) || (name != "" && globMatches(glob, name[1:]))
	}
	return name != "" && glob[0] == name[0] && globMatches(glob[1:], name[1:])
}

func (c refClause) evaluate(arguments any, verdict string) int {
	var members []any
	if c.Op == "in" {
		members = (*c.Value).([]any)
	} else if c.Op != "exists" {
		members = []any{*c.Value}
	}
	var results []int
	values, doubtful := refSelect(c.Path, arguments)
	if doubtful {
		results = append(results, maybe)
	}
	for _, v := range values {
		if v == nil && !slices.Contains(members, nil) {
			continue
		}
		result := c.test(v, members)
		if c.Not {
			result = yes - result
		}
		results = append(results, result)
	}
	switch {
	case len(results) == 0 && c.Required:
		return maybe
	case len(results) == 0:
		return sureOf(c.Op == "exists" && c.Not)
	case c.Match == "all", c.Match == "" && (verdict == "allow" || verdict == "audit"):
		return slices.Min(results)
	default:
		return slices.Max(results)
	}
}

func sureOf(holds bool) int {
	if holds {
		return yes
	}
	return no
}

func rational(v any) *big.Rat {
	text := fmt.Sprint(v)
	if !json.Valid([]byte(text)) || strings.TrimSpace(text) != text {
		return nil
	}
	r, _ := new(big.Rat).SetString(text)
	return r
}

func (c refClause) test(v any, members []any) int {
	text, isText := v.(string)
	switch c.Op {
	case "exists":
		return yes
	case "eq", "in":
		result := maybe
		for _, member := range members {
			_, wantsNumber := member.(json.Number)
			equal := v == member
			switch {
			case wantsNumber && rational(v) != nil:
				equal = rational(v).Cmp(rational(member)) == 0
			case fmt.Sprintf("%T", v) != fmt.Sprintf("%T", member):
				continue
			case isText && c.IgnoreCase:
				equal = strings.EqualFold(text, member.(string))
			}
			if result = sureOf(equal); equal {
				break
			}
		}
		return result
	case "contains", "regex":
		if !isText {
			return maybe
		}
		pattern := members[0].(string)
		if c.Op == "contains" {
			pattern = regexp.QuoteMeta(pattern)
		}
		if c.IgnoreCase {
			pattern = "(?i)" + pattern
		}
		return sureOf(regexp.MustCompile(pattern).MatchString(text))
	default:
		if rational(v) == nil {
			return maybe
		}
		order := rational(v).Cmp(rational(members[0]))
		return sureOf(map[string]bool{"gt": order > 0, "gte": order >= 0, "lt": order < 0, "lte": order <= 0}[c.Op])
	}
}

// refSelect applies the library's selectors a segment at a time, watching for doubt.
func refSelect(path string, root any) (values []any, doubtful bool) {
	values = []any{root}
	for _, segment := range jsonpath.MustParse(path).Query().Segments() {
		inputs := values
		values = nil
		if segment.IsDescendant() {
			for _, input := range inputs {
				inputs = append(inputs, jsonpath.MustParse("$..*").Select(input)...)
			}
		}
		for _, input := range inputs {
			if _, isText := input.(string); isText && !segment.IsDescendant() {
				doubtful = true
			}
			for _, selector := range segment.Selectors() {
				if name, ok := selector.(spec.Name); ok && hasOtherCase(input, string(name)) {
					doubtful = true
				} else {
					values = append(values, selector.Select(input, root)...)
				}
			}
		}
	}
	return values, doubtful
}

func hasOtherCase(v any, name string) bool {
	object, _ := v.(map[string]any)
	for key := range object {
		if key != name && strings.EqualFold(key, name) {
			return true
		}
	}
	return false
}
