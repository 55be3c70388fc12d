package engine

import (
	"slices"
	"strconv"

	"github.com/toolgate/toolgate/engine/internal/example"
)

// Bounds on the search for one call.
const (
	maxDetours = 4
	maxGuesses = 400
)

// judge evaluates conditions on arguments, and reports whether each has a truth from least to most.
func (a *analysis) judge(arguments string, conditions []*condition, least, most truth) bool {
	a.work -= costOfReading + len(arguments)/8 + len(conditions)
	ev := acquireEvaluation()
	defer ev.release()
	return ev.readArguments(arguments, true) == nil && !slices.ContainsFunc(conditions, func(k *condition) bool {
		result, _ := k.test(ev)
		return result < least || result > most
	})
}

func (a *analysis) holds(arguments string, conditions ...*condition) bool {
	return a.judge(arguments, conditions, isTrue, isTrue)
}

// solve looks for values for which all that is wanted is true, and as much as may be of what is shunned is false.
func (a *analysis) solve(wanted, shunned []*condition) (values []example.Value, ok bool) {
	done := map[string]bool{}
	for _, k := range slices.Concat(wanted, shunned) {
		if done[k.target] {
			continue
		}
		done[k.target] = true
		if a.work -= len(wanted) + len(shunned); a.work < 0 {
			return nil, false
		}
		here := on(k.target, wanted, true)
		found, ok := a.solveTarget(k, here, on(k.target, shunned, true))
		if !ok && !k.path.Singular() {
			// One value for each clause may do where no value suits them all.
			for n, one := range here {
				if i := slices.IndexFunc(one.values(), func(json string) bool { return a.holds(example.Arguments(one.placed(0, json)), one) }); i >= 0 {
					found = append(found, one.placed(n, one.values()[i])...)
				}
			}
		}
		values = append(values, found...)
	}
	return values, a.holds(example.Arguments(values), wanted...)
}

// on returns the conditions that have the target, or with keep unset those that have another.
func on(target string, conditions []*condition, keep bool) []*condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(k *condition) bool { return (k.target == target) != keep })
}

// solveTarget picks one value, or none, for conditions that all have k's target.
func (a *analysis) solveTarget(k *condition, wanted, shunned []*condition) (best []example.Value, ok bool) {
	fewest := len(shunned) + 1
	try := func(values []example.Value) bool {
		if arguments := example.Arguments(values); a.holds(arguments, wanted...) {
			met := 0
			for i := range shunned {
				if !a.judge(arguments, shunned[i:i+1], isFalse, isFalse) {
					met++
				}
			}
			if met < fewest {
				best, fewest, ok = values, met, true
			}
		}
		return fewest == 0
	}
	if (len(wanted) == 0 || wanted[0].testsAbsence()) && try(nil) {
		return nil, true
	}
	tries := 0
	for json := range guesses(slices.Concat(wanted, shunned)) {
		if tries++; tries > maxGuesses || try(k.placed(0, json)) {
			break
		}
	}
	return best, ok
}

// guesses yields each condition's own values, and then mixtures of those of two or more.
func guesses(conditions []*condition) func(yield func(json string) bool) {
	return func(yield func(string) bool) {
		all := ""
		for _, k := range conditions {
			for _, json := range k.values() {
				if !yield(json) {
					return
				}
			}
			if text, err := strconv.Unquote(k.values()[0]); err == nil && !k.negated && all != "" {
				all = example.Joined(all, text)[0]
			} else if err == nil && !k.negated {
				all = text
			}
		}
		for _, first := range conditions {
			for _, second := range conditions {
				if first != second && slices.ContainsFunc(mixtures(first, second), func(json string) bool { return !yield(json) }) {
					return
				}
			}
		}
		yield(example.Quote(all))
	}
}

func mixtures(first, second *condition) (mixed []string) {
	const fromEach = 3
	if _, ok := first.operator.(*comparison); ok {
		return []string{example.Between(first.values()[0], second.values()[0])}
	}
	if first.regex == nil && second.regex == nil && first.op != "shell" && second.op != "detect" {
		return nil
	}
	for _, x := range first.values()[:min(fromEach, len(first.values()))] {
		for _, y := range second.values()[:min(fromEach, len(second.values()))] {
			left, leftErr := strconv.Unquote(x)
			right, rightErr := strconv.Unquote(y)
			if leftErr != nil || rightErr != nil {
				continue
			}
			joined := example.Joined(left, right)
			if first.op == "shell" || second.op == "shell" {
				joined = append(joined, left+"; "+right)
			}
			for _, text := range joined {
				mixed = append(mixed, example.Quote(text))
			}
		}
	}
	return mixed
}

// shown is a call and the engine's answer to it.
type shown struct {
	call     Call
	values   []example.Value
	decision Decision
	// by is the rule that decided, or nil.
	by *analysed
}

// runs reports whether the tool is called, with the arguments sanitized or as they are.
func (s *shown) runs() bool { return s.decision.Verdict > PendingApproval }

func (a *analysis) decide(tool string, surface Surface, values []example.Value) *shown {
	s := &shown{call: Call{Tool: tool, Surface: surface}, values: values}
	if surface == Response {
		s.call.Arguments = example.Arguments(values)
	}
	s.decision = a.policy.Decide(s.call)
	s.by = a.byRule[s.decision.Rule]

	// The engine may have tried every rule that its index did not rule out.
	ev := acquireEvaluation()
	defer ev.release()
	if a.work -= 2 * costOfReading; ev.admit(&a.policy.index, s.call) == nil && surface == Response {
		ev.queueCandidates()
		for _, rules := range ev.queue {
			tried := len(rules)
			if s.by != nil && s.decision.ReasonCode == CodeRuleMatched {
				tried, _ = slices.BinarySearch(rules, int32(s.by.order))
			}
			a.work -= tried
		}
	}
	return s
}

// reach looks for a call to one of the tools for which the wanted conditions hold and whose
// decision is accepted. It steers round the rules that get in the way.
func (a *analysis) reach(tools []string, wanted []*condition, accept func(*shown) bool) *shown {
	var shunned []*condition
	for range maxDetours {
		values, ok := a.solve(wanted, shunned)
		if !ok {
			return nil
		}
		known := len(shunned)
		for _, tool := range tools {
			s := a.decide(tool, Response, values)
			if accept(s) {
				return s
			}
			if s.by != nil && len(s.by.conditions) > 0 && !slices.Contains(shunned, s.by.conditions[0]) && !slices.Contains(wanted, s.by.conditions[0]) {
				shunned = append(shunned, s.by.conditions...)
			}
		}
		if len(shunned) == known {
			break
		}
	}
	return nil
}
