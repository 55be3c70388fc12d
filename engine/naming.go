package engine

import (
	"slices"
	"strings"
)

// A rule may look under several names at once, as in $..['command','cmd'].
// When a call has just one of them, at its top level, the decision names that one.

// namedDecisions returns the rule's decision for each name that its one clause looks under.
func (r *rule) namedDecisions() map[string]*Decision {
	if len(r.clauses) != 1 || !r.stops() {
		return nil
	}
	var named map[string]*Decision
	for _, name := range r.clauses[0].path.Alternatives() {
		if named == nil {
			named = map[string]*Decision{}
		}
		named[name] = new(r.clauses[0].renamed(r.matched, name))
	}
	return named
}

// soleName returns the name of the one argument that the rule has looked at, or "".
func (r *rule) soleName(ev *evaluation) string {
	if r.named == nil {
		return ""
	}
	if found := ev.selected(r.clauses[0].path); len(found.Values) == 1 && found.Doubt == "" {
		for argument := range ev.arguments.Root().Children() {
			if argument == found.Values[0] {
				return argument.Key()
			}
		}
	}
	return ""
}

// sureDecision is the answer when the rule matches this call.
func (r *rule) sureDecision(ev *evaluation) *Decision {
	if name := r.soleName(ev); name != "" {
		return r.named[name]
	}
	return &r.matched
}

// namedDecision is the answer when the rule may match this call.
func (why doubt) namedDecision(ev *evaluation) Decision {
	if name := why.rule.soleName(ev); name != "" {
		return why.clause.renamed(why.decision(), name)
	}
	return why.decision()
}

// renamed puts a top-level name where a decision has the clause's path.
func (c *clause) renamed(d Decision, name string) Decision {
	rename := func(text string) string { return strings.Replace(text, c.path.String(), "$."+name, 1) }
	d.Reason, d.Message, d.RiskFactors = rename(d.Reason), rename(d.Message), slices.Clone(d.RiskFactors)
	for i, factor := range d.RiskFactors {
		d.RiskFactors[i] = rename(factor)
	}
	d.RiskFactors = slices.Clip(d.RiskFactors)
	return d
}
