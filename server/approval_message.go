package server

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

var wireStates = []toolgatev1.ApprovalState{
	0:                  toolgatev1.ApprovalState_APPROVAL_STATE_UNSPECIFIED,
	approvals.Pending:  toolgatev1.ApprovalState_APPROVAL_STATE_PENDING,
	approvals.Approved: toolgatev1.ApprovalState_APPROVAL_STATE_APPROVED,
	approvals.Rejected: toolgatev1.ApprovalState_APPROVAL_STATE_REJECTED,
	approvals.Expired:  toolgatev1.ApprovalState_APPROVAL_STATE_EXPIRED,
	approvals.Used:     toolgatev1.ApprovalState_APPROVAL_STATE_USED,
}

func holdState(state toolgatev1.ApprovalState) (_ approvals.State, known bool) {
	i := slices.Index(wireStates, state)
	return approvals.State(i), i >= 0
}

func approvalMessage(a *approvals.Approval, policies pipeline.Policies) *toolgatev1.Approval {
	message := &toolgatev1.Approval{
		ApprovalId: a.ID, State: wireStates[a.State], ToolName: a.Tool, ArgumentsJson: a.Arguments, ArgumentsMasked: a.Masked,
		KeyId: a.Owner, KeyName: a.OwnerName, AgentId: validText(a.AgentID), RunId: validText(a.RunID), DecisionId: a.DecisionID,
		Policy: validText(a.Policy), PolicyVersion: a.PolicyVersion, RuleLabel: a.RuleLabel, Reason: a.Reason, RiskFactors: a.RiskFactors,
		RuleChanged: !a.State.Finished() && ruleChanged(a, policies.Find(a.Policy)),
		CreatedAt:   timestampOrNil(a.CreatedAt), ExpiresAt: timestampOrNil(a.ExpiresAt), FinishedAt: timestampOrNil(a.FinishedAt),
		ResolvedAt: timestampOrNil(a.ResolvedAt), Reviewer: a.Reviewer, Comment: a.Comment, Reopened: a.Reopened,
	}
	if a.State == approvals.Rejected {
		message.Resolution = toolgatev1.Resolution_RESOLUTION_REJECT
	} else if !a.ResolvedAt.IsZero() {
		message.Resolution = toolgatev1.Resolution_RESOLUTION_APPROVE
	}
	return message
}

// ruleChanged reports whether the policy in force, which may be nil, no longer has the rule, budget or sequence that held the call.
func ruleChanged(a *approvals.Approval, policy *engine.Policy) bool {
	return policy == nil || policy.Version() != a.PolicyVersion &&
		!slices.ContainsFunc(policy.Rules(), func(rule *engine.Rule) bool { return rule.Digest == a.RuleDigest }) &&
		!slices.ContainsFunc(policy.Limits(), func(limit *engine.Limit) bool { return limit.Digest == a.RuleDigest })
}

// validText is for text that nothing has checked. Protobuf refuses to encode a
// string that is not UTF-8, so one such hold would spoil every list and watch.
func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func timestampOrNil(t time.Time) *timestamppb.Timestamp {
	if t.IsZero() {
		return nil
	}
	return timestamppb.New(t)
}
