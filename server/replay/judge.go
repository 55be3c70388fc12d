package replay

import (
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

// judge decides past calls in order, as one policy would have with shadow mode off.
type judge struct {
	history *engine.RecordedHistory
	// now is the time of the latest call that had one. A call with none follows it at once.
	now time.Time
}

// outcome is a judge's answer.
type outcome struct {
	verdict     engine.Verdict
	label, code string
	// ttl is how long the hold waits. It is 0 for other verdicts.
	ttl time.Duration
	// doubter names the rule, budget or sequence that makes the verdict a guess, if one does.
	doubter string
}

func newJudge(policy *engine.Policy) *judge {
	return &judge{history: policy.NewRecordedHistory(), now: time.Unix(0, 0)}
}

// decide takes a call as engine.Restore left it.
func (j *judge) decide(c *Call, refusal *engine.Decision) outcome {
	if refusal != nil {
		return outcome{verdict: engine.Deny, code: refusal.ReasonCode}
	}
	if !c.Time.IsZero() {
		j.now = c.Time
	}
	d, doubter := j.history.Decide(c.Call, c.Hidden, engine.Origin{
		Key: c.KeyID, Agent: c.AgentID, Run: c.RunID, CostCents: c.CostCents, Time: j.now,
		Approved: c.ReasonCode == pipeline.CodeApprovalGranted,
	})
	o := outcome{verdict: d.Enforced(), label: d.RuleLabel(), code: d.ReasonCode}
	if o.verdict == engine.PendingApproval {
		o.ttl = d.Rule.ApprovalTTL
	}
	if c.ReasonCode == pipeline.CodeUnknownToolKind && o.code == engine.CodeDefaultVerdict {
		o.verdict, o.code = engine.Deny, pipeline.CodeUnknownToolKind // Only a rule lets such a tool through.
	}
	if doubter != nil {
		o.doubter = doubter.Label
	}
	return o
}
