package engine

import (
	"fmt"
	"slices"
	"time"
)

// ExplainLimits gives each budget's and sequence's part in a call, and counts nothing.
// The charges are the call's, and the tallies theirs. A limit has matched if it stops the call.
func (p *Policy) ExplainLimits(call Call, ruled Decision, charges []Charge, tallies []*Tally, now time.Time) []Step {
	ev := acquireEvaluation()
	defer ev.release()
	if len(p.limits.all) == 0 || ev.admit(&p.limits.index, call) != nil {
		return nil
	}
	forTool := map[*Limit][]*rule{}
	for _, b := range ev.buckets {
		for _, at := range b.all {
			place := p.limits.places[at]
			forTool[place.limit] = append(forTool[place.limit], place.limit.steps[place.step])
		}
	}
	steps := make([]Step, len(p.limits.all))
	for i, l := range p.limits.all {
		step := &steps[i]
		*step = Step{Rule: &l.Rule, Kind: l.Kind}
		switch at := slices.IndexFunc(charges, func(c Charge) bool { return c.Limit == l }); {
		case forTool[l] == nil:
			step.Outcome = OutcomeOtherTool
			continue
		case call.Surface == Inbound:
			step.Outcome, step.Detail = OutcomeSkipped, "an advertised tool never counts"
			continue
		case ruled.Enforced() == Deny:
			step.Outcome = OutcomeNotReached
			continue
		case at < 0:
			step.Outcome, step.Detail = OutcomeNotMatched, "it does not count calls with these arguments"
		default:
			step.Outcome, step.Detail = explainCharge(charges[at:at+1], tallies[at:at+1], now)
			if ruled.Enforced() == PendingApproval {
				step.Detail += "; this applies once the call is approved"
			}
		}
		for _, r := range l.steps {
			if slices.Contains(forTool[l], r) {
				step.Clauses = append(step.Clauses, r.explain(ev, Response).Clauses...)
			}
		}
	}
	return steps
}

func explainCharge(charge []Charge, tally []*Tally, now time.Time) (outcome, detail string) {
	l, breach := charge[0].Limit, Judge(charge, tally, now)
	detail = fmt.Sprintf("%v of %v used %s", tally[0].Used(l, now), l.Max, l.scope())
	if l.Kind == KindSequence {
		detail = fmt.Sprintf("%d of its %d calls seen %s", len(tally[0].times), len(l.pattern), l.scope())
	}
	switch {
	case breach == nil:
		return OutcomeNotMatched, detail + "; the call passes it"
	case breach.doubt != "":
		return OutcomeUndecidable, detail + "; " + l.Sum + ": " + breach.doubt
	default:
		return OutcomeMatched, detail + "; the call is stopped"
	}
}
