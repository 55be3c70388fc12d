package engine

// The part that a rule or a clause played in a decision.
const (
	OutcomeMatched     = "matched"
	OutcomeNotMatched  = "not_matched"
	OutcomeUndecidable = "undecidable"
	// OutcomeOtherTool is a rule whose glob does not match the tool's name.
	OutcomeOtherTool = "other_tool"
	// OutcomeSkipped is a rule that does not apply on the call's surface.
	OutcomeSkipped = "skipped"
	// OutcomeNotReached is a rule for this tool that comes after the one that matched.
	OutcomeNotReached = "not_reached"
)

var outcomes = [...]string{isFalse: OutcomeNotMatched, isUndecidable: OutcomeUndecidable, isTrue: OutcomeMatched}

// Step is the part that a rule, a budget or a sequence played in a decision.
type Step struct {
	// Kind is KindBudget or KindSequence, and empty for a rule.
	Kind    string       `json:"kind,omitempty"`
	Rule    *Rule        `json:"rule"`
	Outcome string       `json:"outcome"`
	Detail  string       `json:"detail,omitempty"`
	Clauses []ClauseStep `json:"clauses,omitempty"`
}

// ClauseStep is one clause's part in a Step.
type ClauseStep struct {
	Clause  string `json:"clause"`
	Outcome string `json:"outcome"`
	Detail  string `json:"detail,omitempty"`
}

// Explain decides a call and gives each rule's part, in the order of
// evaluation. A call that is refused before any rule is read has no steps.
func (p *Policy) Explain(call Call) (Decision, []Step) {
	decision := p.Decide(call)
	ev := acquireEvaluation()
	defer ev.release()
	if ev.admit(&p.index, call) != nil {
		return decision, nil
	}
	forTool := make([]bool, len(p.rules))
	for _, b := range ev.buckets {
		for _, at := range b.all {
			forTool[at] = true
		}
	}
	steps, decided := make([]Step, len(p.rules)), false
	for at, r := range p.rules {
		switch {
		case !forTool[at]:
			steps[at].Outcome = OutcomeOtherTool
		case decided:
			steps[at].Outcome = OutcomeNotReached
		default:
			steps[at] = r.explain(ev, call.Surface)
			decided = steps[at].Outcome == OutcomeMatched
		}
		steps[at].Rule = &r.Rule
	}
	return decision, steps
}

func (r *rule) explain(ev *evaluation, surface Surface) Step {
	switch {
	case surface == Inbound && r.skips[Inbound], surface != Inbound && r.skips[Response]:
		return Step{Outcome: OutcomeSkipped, Detail: "the rule is for the other stage"}
	case surface == Inbound && r.deniesSomeCalls():
		return Step{Outcome: OutcomeSkipped, Detail: "the rule denies only some calls of the tool"}
	case surface == Inbound:
		return Step{Outcome: OutcomeMatched}
	}
	overall, _ := r.test(ev)
	step := Step{Outcome: outcomes[overall]}
	for i := range r.clauses {
		c := &r.clauses[i]
		result, cause := c.test(ev)
		if cause == "" && len(ev.selected(c.path).Values) == 0 {
			cause = "the path selects nothing"
		}
		step.Clauses = append(step.Clauses, ClauseStep{c.String(), outcomes[result], cause})
	}
	return step
}
