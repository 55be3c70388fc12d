package pipeline

import (
	"fmt"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/events"
)

// The reason codes of enforcement points that read other protocols.
const (
	CodeUnreadableRequest = "unreadable_request"
	CodeUnknownToolKind   = "unknown_tool_kind"
	CodeCannotSanitize    = "cannot_sanitize"
)

// restrict denies what the policy would let through but the enforcement point cannot vouch for.
// It comes before holds and budgets, so that nothing is opened or spent for such a call.
func restrict(policy *engine.Policy, request *Request, decision engine.Decision) engine.Decision {
	switch {
	case request.UnknownKind && decision.ReasonCode == engine.CodeDefaultVerdict && decision.Verdict.Passes() && !decision.Shadowed:
		reason := fmt.Sprintf("%q is a kind of tool that Toolgate does not know, and no rule covers it", events.MaskName(request.Tool))
		return policy.Shadow(engine.Refusal(CodeUnknownToolKind, reason))
	case request.CannotRewrite && decision.SanitizedArguments != "":
		refusal := engine.Refusal(CodeCannotSanitize,
			"the arguments hold a secret or personal data, which this gateway cannot redact: leave it out")
		refusal.Rule, refusal.RiskFactors = decision.Rule, append(refusal.RiskFactors, decision.RiskFactors...)
		return refusal
	default:
		return decision
	}
}
