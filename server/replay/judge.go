package replay

import (
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

// judge decides past calls in order, as one policy would have with shadow mode off.
type judge struct {
	policy *engine.Policy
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

func newJudge(policy *engine.Policy) *judge { return &judge{policy: policy} }

// decide takes a call as engine.Restore left it.
func (j *judge) decide(c *Call, refusal *engine.Decision) outcome {
	if refusal != nil {
		return outcome{verdict: engine.Deny, code: refusal.ReasonCode}
	}
	d := j.policy.Decide(c.Call)
	o := outcome{verdict: d.Verdict, label: d.RuleLabel(), code: d.ReasonCode}
	if d.Shadowed {
		o.verdict = d.ShadowVerdict
	}
	if o.verdict == engine.PendingApproval {
		o.ttl = d.Rule.ApprovalTTL
	}
	if c.ReasonCode == pipeline.CodeUnknownToolKind && o.code == engine.CodeDefaultVerdict {
		o.verdict, o.code = engine.Deny, pipeline.CodeUnknownToolKind // Only a rule lets such a tool through.
	}
	if rule := j.policy.ReadsHidden(c.Call, c.Hidden); rule != nil {
		o.doubter = rule.Label
	}
	return o
}
