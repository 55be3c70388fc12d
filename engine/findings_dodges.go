package engine

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// exit is a way for a call to run once it has slipped past a rule: some of the rule's
// tools, and what a later rule asks of the arguments.
type exit struct {
	tools      []string
	conditions []*condition
	// own is the rule's glob for those tools, and shared the glob for them alone.
	own, shared string
}

// exits yields the ways in which a call that r does not match may yet run.
func (a *analysis) exits(r *analysed) iter.Seq[exit] {
	return func(yield func(exit) bool) {
		comparisons, searches := a.comparisons, a.searches
		for _, set := range r.tools {
			// Nothing gets past the first rule that takes every call to these tools.
			last, runs := len(a.rules), a.policy.defaultVerdict.Passes()
			for _, wider := range set.wider {
				if i := slices.IndexFunc(wider.plain, func(x *analysed) bool { return !x.skips[Response] }); i >= 0 && wider.plain[i].order < last {
					last, runs = wider.plain[i].order, wider.plain[i].lets()
				}
			}
			if runs && !yield(exit{a.tools.names(set.text), nil, set.text, set.text}) {
				return
			}
			for other, shared := range a.tools.overlapping(set, a.comparisons) {
				for _, later := range after(other.letting, r) {
					if later.order >= last {
						break
					}
					if comparisons, searches = comparisons-1, searches-1; comparisons < 0 || searches < 0 ||
						!yield(exit{a.tools.names(shared, set, other), later.conditions, set.text, shared}) {
						return
					}
				}
			}
		}
	}
}

// slipped reports whether the call runs by a rule after r, or by default.
func (s *shown) slipped(r *analysed) bool { return s.runs() && (s.by == nil || s.by.order > r.order) }

// findOmissions reports the arguments that a call can leave out to get past the stopping rule r.
func (a *analysis) findOmissions(r *analysed) {
	for i, k := range r.conditions {
		if a.work -= len(r.conditions); a.work < 0 {
			return
		}
		here, others := on(k.target, r.conditions, true), on(k.target, r.conditions, false)
		if !k.limitsValue() || slices.ContainsFunc(here, func(x *condition) bool { return x.required || x.op == "exists" }) ||
			slices.ContainsFunc(on(k.target, r.conditions[:i], true), (*condition).limitsValue) {
			continue
		}
		absent := &condition{clause: &clause{path: k.path, operator: exists{}, negated: true, seesNull: true, op: "exists"}, target: k.target}
		if a.tested(r, func(call Call) bool { return a.holds(call.Arguments, absent) && a.holds(call.Arguments, others...) }) {
			continue
		}
		for way := range a.exits(r) {
			// Most tools of a wide glob take no such argument, and a rule that names it has its absence in mind.
			if strings.Trim(way.shared, "*") == "" || way.shared != way.own && example.Reads(way.shared) || len(on(k.target, way.conditions, true)) > 0 {
				continue
			}
			s := a.reach(way.tools, slices.Concat(others, way.conditions, []*condition{absent}), func(s *shown) bool {
				return s.slipped(r) && (s.by == nil || len(on(k.target, s.by.conditions, true)) == 0)
			})
			if s == nil {
				continue
			}
			fix := `add "required: true" to ` + map[bool]string{false: "this clause", true: "each clause on that path"}[len(here) > 1]
			if strings.Contains(way.own, "*") {
				fix += ", and name only tools that take the argument"
			}
			a.note(k.position, "missing_argument", fmt.Sprintf("a call gets past %s by leaving out %s", quote(r.Label), quote(k.subject)),
				fix+"; if that is harmless, add a test that expects this call to pass", s)
			break
		}
	}
}

// limitsValue reports whether the clause stops values that a tool's default could well have. A clause
// that looks for bad content or a switch that is on, or into a list, has nothing to fear from an absence.
func (k *condition) limitsValue() bool {
	if _, searches := k.operator.(*keySearch); searches || !k.path.Singular() || len(k.path.Segments()) == 0 || k.op == "exists" {
		return false
	}
	if k.readsCommand() {
		return false
	}
	switch operator := k.operator.(type) {
	case *comparison:
		return operator.ray(k.negated).side > 0 || number.Compare(operator.bound, number.Number{}) > 0
	case *valueSet:
		if len(operator.booleans) > 0 {
			return slices.Contains(operator.booleans, "false") != k.negated
		}
		return true
	default:
		if !k.negated {
			return k.regex != nil && example.IsSetting(k.key())
		}
		return k.op != "shell" && !example.HasWord(k.key(), "cc", "bcc")
	}
}

// findFilters reports a stopping rule that leans on a filter. It gives a call where it can make one.
func (a *analysis) findFilters(r *analysed) {
	for _, k := range r.conditions {
		if r.stops() && k.path.Filtered() {
			a.note(k.position, "filter_in_stopping_rule",
				`this rule stops calls but leans on a filter, whose comparisons know no doubt: "5" for 5, or a key in another letter case, slips past it`,
				"test the values with clauses, or allow what is safe and deny the rest", a.pastFilter(r, k))
		}
	}
}

// pastFilter respells what a filter compares, in a call that r decides, until the call slips past r.
func (a *analysis) pastFilter(r *analysed, k *condition) *shown {
	_, asked := k.place(0)
	for way := range a.exits(r) {
		stopped := a.reach(way.tools, slices.Concat(r.conditions, way.conditions), func(s *shown) bool { return s.by == r })
		if stopped == nil {
			continue
		}
		for i, v := range stopped.values {
			if !slices.ContainsFunc(asked, func(x example.Value) bool { return slices.Equal(x.Place, v.Place) }) {
				continue
			}
			last := len(v.Place) - 1
			if key, named := v.Place[last].(string); unicode.IsDigit(rune(v.JSON[len(v.JSON)-1])) {
				v.JSON = example.Quote(v.JSON)
			} else if named {
				v.Place = append(v.Place[:last:last], strings.ToUpper(key))
			}
			if s := a.decide(stopped.call.Tool, Response, slices.Replace(slices.Clone(stopped.values), i, i+1, v)); s.slipped(r) {
				return s
			}
		}
	}
	return nil
}
