package events

import (
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// WireVerdicts has the API's name for each verdict.
var WireVerdicts = [...]toolgatev1.Verdict{
	engine.Deny:            toolgatev1.Verdict_VERDICT_DENY,
	engine.PendingApproval: toolgatev1.Verdict_VERDICT_PENDING_APPROVAL,
	engine.Sanitize:        toolgatev1.Verdict_VERDICT_SANITIZE,
	engine.Audit:           toolgatev1.Verdict_VERDICT_AUDIT,
	engine.Allow:           toolgatev1.Verdict_VERDICT_ALLOW,
}

// VerdictOf is the reverse of WireVerdicts. One that it does not know is a deny.
func VerdictOf(wire toolgatev1.Verdict) (_ engine.Verdict, known bool) {
	i := slices.Index(WireVerdicts[:], wire)
	return engine.Verdict(max(i, 0)), i >= 0
}

// Message is a masked decision as the API gives it.
func (e *Event) Message() *toolgatev1.Event {
	m := &toolgatev1.Event{
		Time: timestamppb.New(e.Time), DecisionId: e.DecisionID, Policy: e.Policy, PolicyVersion: e.PolicyVersion,
		KeyId: e.KeyID, KeyName: e.KeyName, AgentId: e.AgentID, RunId: e.RunID,
		ToolName: e.Tool, Surface: toolgatev1.Surface_SURFACE_RESPONSE, Verdict: WireVerdicts[e.Verdict],
		Reason: e.Reason, ReasonCode: e.ReasonCode, RuleLabel: e.RuleLabel, RiskFactors: slices.Clone(e.RiskFactors), ApprovalId: e.ApprovalID,
		ArgumentsJson: e.Arguments, ArgumentsMasked: e.Masked, ArgumentsTruncated: e.Truncated,
	}
	if e.Surface == engine.Inbound {
		m.Surface = toolgatev1.Surface_SURFACE_INBOUND
	}
	if e.Shadowed {
		m.ShadowVerdict = WireVerdicts[e.ShadowVerdict]
	}
	if e.HasCost {
		m.CostCents = new(e.CostCents)
	}
	return m
}

// FromMessage is the reverse of Message.
func FromMessage(m *toolgatev1.Event) Event {
	e := Event{
		Time: m.GetTime().AsTime(), DecisionID: m.GetDecisionId(), Policy: m.GetPolicy(), PolicyVersion: m.GetPolicyVersion(),
		KeyID: m.GetKeyId(), KeyName: m.GetKeyName(), AgentID: m.GetAgentId(), RunID: m.GetRunId(), Tool: m.GetToolName(),
		Reason: m.GetReason(), ReasonCode: m.GetReasonCode(), RuleLabel: m.GetRuleLabel(), RiskFactors: m.GetRiskFactors(), ApprovalID: m.GetApprovalId(),
		Arguments: m.GetArgumentsJson(), Masked: m.GetArgumentsMasked(), Truncated: m.GetArgumentsTruncated(),
		CostCents: m.GetCostCents(), HasCost: m.CostCents != nil,
	}
	if m.GetSurface() == toolgatev1.Surface_SURFACE_INBOUND {
		e.Surface = engine.Inbound
	}
	e.Verdict, _ = VerdictOf(m.GetVerdict())
	e.ShadowVerdict, e.Shadowed = VerdictOf(m.GetShadowVerdict())
	return e
}

// Message is the loss as the API gives it.
func (l Loss) Message() *toolgatev1.Loss {
	return &toolgatev1.Loss{Time: timestamppb.New(l.Time), Count: l.Count}
}

// Message is the counts as the API gives them.
func (c *Counts) Message() *toolgatev1.VerdictCounts {
	return &toolgatev1.VerdictCounts{
		Allow: c.Enforced(engine.Allow), Audit: c.Enforced(engine.Audit), Deny: c.Enforced(engine.Deny),
		Sanitize: c.Enforced(engine.Sanitize), PendingApproval: c.Enforced(engine.PendingApproval),
		ShadowDeny: c.Shadowed(engine.Deny), ShadowSanitize: c.Shadowed(engine.Sanitize), ShadowPendingApproval: c.Shadowed(engine.PendingApproval),
	}
}
