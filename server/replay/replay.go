package replay

import (
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

// Replay compares a candidate's verdicts with those of the past. It takes calls
// oldest first, in bounded memory, and is not safe for concurrent use.
type Replay struct {
	candidate, baseline *judge
	holds               holds
	tally               tally
}

// New returns a Replay. The baseline, which may be nil, stands in where a record shows no verdict.
func New(candidate, baseline *engine.Policy) *Replay {
	r := &Replay{candidate: newJudge(candidate), tally: tally{policy: candidate, groups: map[groupKey]*group{}}}
	if baseline != nil {
		r.baseline = newJudge(baseline)
	}
	return r
}

// Add decides the next call.
func (r *Replay) Add(c *Call) {
	r.tally.see(c)
	before, standing := c.before()
	if standing == refused {
		r.tally.unchanged++
		return
	}
	restored := c
	var refusal *engine.Decision
	if c.Hidden != (engine.Hidden{}) {
		copied := *c
		restored = &copied
		restored.Arguments, restored.Hidden, refusal = engine.Restore(c.Arguments, c.Hidden)
	}
	if first, ok := r.holds.firstOf(c); ok {
		r.retry(c, restored, first)
		return
	}
	after := r.candidate.decide(restored, refusal)
	r.holds.noteFirst(c, after)
	if after.verdict == engine.PendingApproval && standing != settled {
		r.hold(c, after)
	}
	compared := standing != unknown
	if r.baseline != nil {
		// It sees every call, so that its budgets fill as they would have.
		if base := r.baseline.decide(restored, refusal); !compared {
			before, compared = base.verdict, true
			if after.doubter == "" {
				after.doubter = base.doubter
			}
		}
	}
	r.tally.count(c, before, compared, after)
}

// retry takes a call that repeats a held one. The first has shown any change, and
// unless the candidate holds that too, the agent would not have sent this one.
func (r *Replay) retry(c, restored *Call, first heldAs) {
	switch {
	case first.ttl == 0:
	case c.ReasonCode == pipeline.CodeApprovalGranted:
		if after := r.candidate.decide(restored, nil); after.verdict == engine.Deny { // It ran, so budgets have their say.
			r.tally.count(c, c.Verdict, true, after)
			return
		}
		r.holds.spend(c)
	case c.Verdict == engine.PendingApproval:
		r.hold(c, outcome{ttl: first.ttl})
	}
	r.tally.unchanged++
	r.tally.retries++
}

func (r *Replay) hold(c *Call, held outcome) {
	if r.holds.open(c, held.ttl) {
		if r.tally.holds++; held.doubter != "" {
			r.tally.holdsNotExact++
		}
	}
}
