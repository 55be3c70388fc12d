package engine

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// proof is how far an earlier rule or clause is known to take the calls of a later one.
type proof uint8

const (
	unproved proof = iota
	// barDoubt: where the later is true, the earlier is true or undecidable.
	barDoubt
	// always: the earlier is never less true than the later.
	always
)

// takesCalls proves, if it can, that the earlier rule decides whatever arguments the later would match.
// With always, the later rule decides no call at all.
func takesCalls(earlier, later *analysed) proof {
	result := always
	for _, outer := range earlier.conditions {
		best := unproved
		for _, inner := range later.conditions {
			if inner.target != outer.target {
				if outer.searches(inner) {
					best = max(best, min(barDoubt, implies(inner, outer)))
				}
				continue
			}
			if inner.required && !outer.required && later.stops() {
				return unproved // The later rule is there for the missing argument.
			}
			best = max(best, implies(inner, outer))
		}
		if result = min(result, best); result == unproved {
			return unproved
		}
	}
	// A rule in doubt ends no walk, and outweighs only rules that are no stricter.
	if len(earlier.conditions) > 0 && (earlier.Verdict > later.Verdict || earlier.finder != nil) {
		return barDoubt
	}
	return result
}

// searches reports whether k looks for any one value at any depth, as presets do, and so sees the one that inner reads.
func (k *condition) searches(inner *condition) bool {
	return inner.name != "" && slices.Contains(k.sought, inner.name) && !inner.required && !inner.testsAbsence()
}

// implies compares two clauses, of which the outer selects all that the inner does.
func implies(inner, outer *condition) proof {
	_, keyed := outer.operator.(*keySearch)
	same := (!keyed || inner.target == outer.target) && inner.op == outer.op && inner.value == outer.value && inner.negated == outer.negated && inner.ignoreCase == outer.ignoreCase
	switch {
	case inner.testsAbsence() != outer.testsAbsence():
		return unproved
	case outer.op == "exists" && !inner.seesNull:
		if same && inner.all == outer.all && inner.required == outer.required {
			return always
		}
		return barDoubt
	case outer.all && !inner.all && !outer.singular(), outer.seesNull && !inner.seesNull && !outer.singular():
		return unproved
	case outer.op == "shell" && outer.verdict.Passes() && inner.op == "shell" && !inner.verdict.Passes():
		return unproved // A tainted command fires the one and fails the other.
	case !same && !valuesWithin(inner, outer):
		return unproved
	case (inner.all || !outer.all) && inner.required == outer.required && doubtsAlike(inner, outer, same):
		return always
	}
	return barDoubt
}

// doubtsAlike reports whether the two operators are undecidable for the same values.
func doubtsAlike(inner, outer *condition, same bool) bool {
	switch a := inner.operator.(type) {
	case *comparison:
		return true
	case *valueSet:
		b, ok := outer.operator.(*valueSet)
		return ok && a.kinds == b.kinds
	case textTest:
		return outer.regex != nil
	default:
		return same && inner.verdict == outer.verdict
	}
}

// valuesWithin reports whether no value that passes the inner test fails the outer one.
func valuesWithin(inner, outer *condition) bool {
	if a, ok := inner.operator.(*comparison); ok {
		b, ok := outer.operator.(*comparison)
		return ok && a.ray(inner.negated).within(b.ray(outer.negated))
	}
	switch {
	case inner.negated && outer.negated:
		return outer.op != "shell" && inner.op != "shell" && !inner.seesNull && subset(outer, inner, false)
	case inner.negated:
		return false
	}
	return subset(inner, outer, outer.negated)
}

// subset reports whether the outer operator holds, or if inverted fails, wherever the inner one holds.
func subset(inner, outer *condition, inverted bool) bool {
	if _, ok := inner.operator.(*valueSet); ok {
		return !slices.ContainsFunc(inner.entries, func(member jsondoc.Value) bool { return !memberPasses(member, inner, outer, inverted) })
	}
	switch {
	case inverted:
		return false
	case inner.regex != nil && outer.regex != nil:
		return textWithin(inner, outer)
	case inner.regex != nil && outer.hosts != nil:
		return prefixWithin(inner, outer)
	case inner.hosts != nil && outer.hosts != nil:
		return outer.hosts.Includes(inner.hosts)
	case inner.folders != nil && outer.folders != nil:
		return outer.folders.Includes(inner.folders)
	case inner.op == outer.op && (inner.op == "shell" || inner.op == "detect"):
		return !slices.ContainsFunc(inner.entries, func(a jsondoc.Value) bool {
			return !slices.ContainsFunc(outer.entries, func(b jsondoc.Value) bool { return a.Raw() == b.Raw() || patternWithin(a, b) })
		})
	}
	return false
}

// memberPasses runs the outer operator on a member of eq or in, if all that equals the member fares alike.
func memberPasses(member jsondoc.Value, inner, outer *condition, inverted bool) bool {
	set, isSet := outer.operator.(*valueSet)
	_, compares := outer.operator.(*comparison)
	switch kind := member.Kind(); {
	case outer.op == "detect" || outer.op == "shell" && kind != jsondoc.String || kind == jsondoc.Null && !outer.seesNull:
		return false
	case kind == jsondoc.Number && !compares && (!isSet || inverted && set.has(jsondoc.String)):
		return false
	case kind == jsondoc.String && inner.ignoreCase && (!isSet || !outer.ignoreCase):
		return false
	}
	return outer.truthFor(member) == truthOf(inverted == outer.negated)
}

// truthFor is the clause's truth where it selects just that value.
func (k *condition) truthFor(v jsondoc.Value) truth {
	operator := k.operator
	if search, keyed := operator.(*keySearch); keyed {
		if operator = search.operator; v.Kind() != jsondoc.String {
			return isUndecidable
		}
	}
	ev := acquireEvaluation()
	defer ev.release()
	t := &ev.tally
	*t = tally{clause: k.clause}
	if operator.test(ev, v, t); t.doubt != "" || t.passed == t.failed {
		return isUndecidable
	}
	return truthOf(t.passed)
}

// urlStart matches the start of a URL, up to where its host has ended for good.
var urlStart = regexp.MustCompile(`^https?://[^/]+/`)

// prefixWithin reports whether the inner regex is anchored at the start of a URL whose host the outer clause lists.
func prefixWithin(inner, outer *condition) bool {
	parts := inner.regex.Sub
	if inner.regex.Op != syntax.OpConcat || parts[0].Op != syntax.OpBeginText || parts[1].Op != syntax.OpLiteral || parts[1].Flags&syntax.FoldCase != 0 {
		return false
	}
	start, value := urlStart.FindString(string(parts[1].Rune)), new(jsondoc.Document)
	return start != "" && value.Read(example.Quote(start), 1, true) == nil && outer.truthFor(value.Root()) == truthOf(!outer.negated)
}

// ray is the numbers on one side of a bound.
type ray struct {
	bound  number.Number
	side   int
	closed bool
}

func (c *comparison) ray(negated bool) ray {
	r := ray{c.bound, c.least + c.most, c.least != c.most}
	if r.side = max(-1, min(r.side, 1)); negated {
		r.side, r.closed = -r.side, !r.closed
	}
	return r
}

func (r ray) within(outer ray) bool {
	order := number.Compare(r.bound, outer.bound) * r.side
	return r.side == outer.side && (order > 0 || order == 0 && (outer.closed || !r.closed))
}

// textWithin looks for a literal that every match of inner has, and in which outer matches whatever surrounds it.
func textWithin(inner, outer *condition) bool {
	holds, ok := outer.operator.(textTest)
	if !ok || hasOp(outer.regex, syntax.OpEndText, syntax.OpEndLine, syntax.OpBeginLine, syntax.OpWordBoundary, syntax.OpNoWordBoundary) {
		return false
	}
	anchored := hasOp(outer.regex, syntax.OpBeginText)
	foldsAll := outer.ignoreCase && (outer.op == "contains" || !strings.Contains(outer.value, "(?"))
	parts := []*syntax.Regexp{inner.regex}
	if inner.regex.Op == syntax.OpConcat {
		parts = inner.regex.Sub
	}
	for i, part := range parts {
		atStart := i == 1 && parts[0].Op == syntax.OpBeginText
		if part.Op == syntax.OpLiteral && (atStart || !anchored) && (foldsAll || part.Flags&syntax.FoldCase == 0) && holds(string(part.Rune)) {
			return true
		}
	}
	return holds("")
}

func hasOp(re *syntax.Regexp, ops ...syntax.Op) bool {
	return slices.Contains(ops, re.Op) || slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return hasOp(sub, ops...) })
}

// patternWithin reports whether the outer command pattern has no operands, and lists all that the inner does in each of its fields.
func patternWithin(inner, outer jsondoc.Value) bool {
	if inner.Kind() != jsondoc.Object || outer.Kind() != jsondoc.Object {
		return false
	}
	for field := range outer.Children() {
		wanted, listed := patternField(inner, field.Key()), patternField(outer, field.Key())
		if field.Key() == "operands" || len(wanted) == 0 ||
			field.Key() == "flags" && len(patternField(inner, "subcommand")) > 0 && len(patternField(outer, "subcommand")) == 0 ||
			slices.ContainsFunc(wanted, func(text string) bool { return !slices.Contains(listed, text) }) {
			return false
		}
	}
	return true
}

// excludes reports whether two rules plainly share no call. It only spares the search for one.
func excludes(a, b *analysed) bool {
	return slices.ContainsFunc(a.conditions, func(x *condition) bool { return slices.ContainsFunc(b.conditions, x.excludes) })
}

// excludes reports whether two clauses are proved never to be true together.
func (k *condition) excludes(other *condition) bool {
	return k.target == other.target && k.singular() && (k.rulesOut(other) || other.rulesOut(k))
}

func (k *condition) rulesOut(other *condition) bool {
	if a, ok := k.operator.(*comparison); ok {
		b, ok := other.operator.(*comparison)
		return ok && a.ray(k.negated).within(b.ray(!other.negated))
	}
	_, isSet := k.operator.(*valueSet)
	return isSet && !k.negated && len(k.entries) <= maxSampled && subset(k, other, !other.negated)
}
