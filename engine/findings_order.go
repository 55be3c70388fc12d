package engine

import (
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// findUnreachable reports a rule whose every call is proved to be taken by earlier rules.
func (a *analysis) findUnreachable(r *analysed) bool {
	surface := Response
	if r.skips[Response] {
		surface = Inbound
	}
	takers, certainty := a.takers(r, surface)
	if certainty == unproved {
		return false
	}
	taker := takers[0]
	s := a.takenCall(r, taker, surface)
	if s == nil {
		return false
	}
	hidden := surface == Response && !r.lets() && s.by == taker && s.runs()
	advertises := false
	if surface == Response && !r.skips[Inbound] && !r.deniesSomeCalls() {
		_, inbound := a.takers(r, Inbound)
		if advertises = inbound == unproved; advertises && taker.skips[Inbound] && !hidden {
			return false // The two rules share the stages out between them.
		}
	}

	code, message := "never_matches", fmt.Sprintf("%s never matches: %s comes first and %s every call that it is for", quote(r.Label), taker, verdictVerbs[taker.Verdict])
	if slices.ContainsFunc(takers, func(other *analysed) bool { return other != taker }) {
		message = fmt.Sprintf("%s never matches: %s and other earlier rules take every call that it is for", quote(r.Label), taker)
	} else if surface == Inbound {
		message = fmt.Sprintf("%s never matches: %s comes first for every tool that it names", quote(r.Label), taker)
	}
	if certainty == barDoubt {
		message += ", undecidable arguments aside"
	}
	if advertises {
		message += "; it only decides whether the tool is advertised"
	}
	if hidden {
		code = "hidden_rule"
	}
	fix := moveFix(r, taker)
	if taker.Verdict == r.Verdict {
		fix = "remove it, or " + fix
	}
	a.note(r.position(), code, message, fix, s)
	return true
}

// takers returns, for each glob of r, the earlier rule or rules that take all its calls on the surface.
func (a *analysis) takers(r *analysed, surface Surface) (takers []*analysed, certainty proof) {
	certainty = always
	for _, set := range r.tools {
		var taker *analysed
		best := unproved
		for _, wider := range set.wider {
			for _, rival := range wider.rivals(r, wider.rules, a.comparisons) {
				a.work -= 1 + len(r.conditions)*len(rival.conditions)/4
				found := always
				switch {
				case a.work < 0:
					return nil, unproved
				case rival.skips[surface], surface == Inbound && rival.deniesSomeCalls():
					continue
				case surface == Response:
					found = takesCalls(rival, r)
				}
				if found != unproved && (taker == nil || rival.order < taker.order) {
					taker, best = rival, found
					break
				}
			}
		}
		these := []*analysed{taker}
		if taker == nil && surface == Response {
			these, best = a.takersOfParts(r, set), barDoubt
		}
		if len(these) == 0 || these[0] == nil {
			return nil, unproved
		}
		takers, certainty = append(takers, these...), min(certainty, best)
	}
	return takers, certainty
}

// takenCall returns a call that r is for and an earlier rule decides: the taker, if it can be reached.
func (a *analysis) takenCall(r, taker *analysed, surface Surface) (found *shown) {
	tools := a.tools.names(r.tools[0].text)
	accept := func(s *shown) bool {
		if s.by != nil && s.by.order < r.order && (found == nil || s.by == taker) {
			found = s
		}
		return s.by == taker
	}
	if surface == Response {
		a.reach(tools, r.conditions, accept)
	} else if len(tools) > 0 {
		accept(a.decide(tools[0], Inbound, nil))
	}
	return found
}

func moveFix(r, earlier *analysed) string {
	switch {
	case earlier.Preset != "":
		return "give it a negative priority to make an exception to the preset"
	case earlier.Priority < r.Priority:
		return fmt.Sprintf("give it a priority below %d", earlier.Priority)
	default:
		return fmt.Sprintf("move it above line %d", earlier.Line)
	}
}

// findHidden reports the first rule that lets some calls of the stopping rule r run, and is no exception to it.
func (a *analysis) findHidden(r *analysed) {
	comparisons, searches := a.comparisons, a.searches
	for _, set := range r.tools {
		for other, shared := range a.tools.overlapping(set, a.comparisons) {
			for _, rival := range other.rivals(r, other.letting, a.comparisons) {
				if comparisons--; comparisons < -a.comparisons || searches == 0 || a.work < 0 {
					return
				}
				narrower := slices.Contains(other.wider, set)
				if a.work -= 1 + len(r.conditions)*len(rival.conditions)/4; !rival.lets() || rival.Priority < 0 && r.Priority >= 0 || excludes(rival, r) ||
					narrower && takesCalls(r, rival) != unproved && (other != set || takesCalls(rival, r) == unproved) {
					continue
				}
				searches--
				s := a.reach(a.tools.names(shared, set, other), slices.Concat(r.conditions, rival.conditions), func(s *shown) bool {
					return s.by == rival && s.runs() && s.decision.ReasonCode == CodeRuleMatched
				})
				if s == nil || narrower && takesCalls(rival, r) == unproved && a.seemsWithin(rival, r) || a.tested(r, func(call Call) bool {
					return a.holds(call.Arguments, r.conditions...) && a.policy.Decide(call).Rule == &rival.Rule
				}) {
					continue
				}
				a.note(r.position(), "hidden_rule",
					fmt.Sprintf("%s misses calls that it is for: %s comes first and %s them", quote(r.Label), rival, verdictVerbs[rival.Verdict]),
					moveFix(r, rival)+"; if the exception is meant, add a test that expects this call to pass", s)
				return
			}
		}
	}
}

// seemsWithin reports whether no arguments are found that the inner rule matches and the outer does not.
func (a *analysis) seemsWithin(inner, outer *analysed) bool {
	for _, k := range outer.conditions {
		if c, ok := k.operator.(*comparison); ok && c.ray(k.negated).side > 0 && number.Compare(c.bound, number.Number{}) == 0 {
			continue // "Over 0" is a way to say "any amount".
		}
		if values, ok := a.solve(inner.conditions, []*condition{k}); ok && !a.holds(example.Arguments(values), k) {
			return false
		}
	}
	return true
}
