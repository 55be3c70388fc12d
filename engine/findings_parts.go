package engine

import (
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// maxParts is how many earlier rules may share out the values of one.
const maxParts = 16

// takersOfParts returns earlier rules that between them take all calls of r to the set's tools,
// each some of its range or list. It returns nil if any value may be left.
func (a *analysis) takersOfParts(r *analysed, set *toolSet) (takers []*analysed) {
	rest := r
	for _, wider := range set.wider {
		for _, rival := range ends(before(wider.rules, r), a.searches) {
			if a.work--; rival.skips[Response] {
				continue
			}
			if len(takers) > 0 && takesCalls(rival, rest) != unproved {
				return append(takers, rival)
			}
			if less := rest.without(rival); less != nil && len(takers) < maxParts {
				rest, takers = less, append(takers, rival)
			}
		}
	}
	return nil
}

// without returns r less the calls that the rival takes, or nil if it takes none or that is hard to say.
func (r *analysed) without(rival *analysed) *analysed {
	for i, outer := range rival.conditions {
		for j, inner := range r.conditions {
			if inner.target != outer.target || !outer.singular() || inner.required {
				continue
			}
			left := inner.without(outer)
			if left == nil || takesCalls(&analysed{rule: rival.rule, conditions: slices.Delete(slices.Clone(rival.conditions), i, i+1)}, r) == unproved {
				continue
			}
			return &analysed{rule: r.rule, conditions: slices.Concat(r.conditions[:j], left, r.conditions[j+1:])}
		}
	}
	return nil
}

// without returns conditions for the values that pass k and not the outer one, or nil.
func (k *condition) without(outer *condition) []*condition {
	switch k.operator.(type) {
	case *comparison:
		if _, ok := outer.operator.(*comparison); ok && !k.rulesOut(outer) {
			inverse := *outer.clause
			inverse.negated = !inverse.negated
			return []*condition{k, {clause: &inverse, target: outer.target}}
		}
	case *valueSet:
		if k.negated || len(k.entries) > maxSampled {
			return nil
		}
		left := *k
		left.entries = slices.DeleteFunc(slices.Clone(k.entries), func(member jsondoc.Value) bool { return memberPasses(member, k, outer, outer.negated) })
		if len(left.entries) < len(k.entries) {
			return []*condition{&left}
		}
	}
	return nil
}

// findContradiction reports two clauses of a rule that no value passes both of, as when "or" was meant.
func (a *analysis) findContradiction(r *analysed) bool {
	conditions := r.conditions[:min(len(r.conditions), maxSampled)]
	for i, second := range conditions {
		for _, first := range conditions[:i] {
			if !first.excludes(second) {
				continue
			}
			s := a.reach(a.tools.names(r.tools[0].text), []*condition{first}, func(s *shown) bool { return s.by != r })
			if s != nil {
				a.note(second.position, "contradictory_clauses",
					fmt.Sprintf("%s needs all its clauses to hold, and no value passes both %s and %s", quote(r.Label), backticked(first.String()), backticked(second.String())),
					`for "either", write two rules, or list the values under "op: in"`, s)
				return true
			}
		}
	}
	return false
}
