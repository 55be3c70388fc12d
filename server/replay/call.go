// Package replay decides past calls again under a candidate policy, and drafts a policy from them.
package replay

import (
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

// Call is a past call, with what its record says of the answer. Nothing here keeps its strings.
type Call struct {
	engine.Call
	Hidden engine.Hidden
	// Time is zero if the record has none.
	Time                          time.Time
	Policy, KeyID, AgentID, RunID string
	CostCents                     *int64

	// Answered is set if the record has a verdict. Verdict is the shadow verdict, where there is one.
	Answered                          bool
	Verdict                           engine.Verdict
	ReasonCode, RuleLabel, ApprovalID string

	// DecisionID and Line say where to find the record.
	DecisionID string
	Line       int
}

// standing is what a record shows of the verdict of the policy that was in force.
type standing uint8

const (
	// unknown is a record with no verdict, or with one that a failure gave.
	unknown standing = iota
	// decided is a verdict of the policy.
	decided
	// refused is a call that is denied under any policy.
	refused
	// settled is a held call that met an answer to its hold, and so opened none.
	settled
)

// before returns what the policy said, which holds and gateways may have turned into another answer.
func (c *Call) before() (engine.Verdict, standing) {
	if !c.Answered {
		return engine.Deny, unknown
	}
	switch c.ReasonCode {
	case pipeline.CodeApprovalGranted, pipeline.CodeApprovalRejected, pipeline.CodeApprovalExpired, pipeline.CodeTokenUsed, pipeline.CodeTokenInvalid:
		return engine.PendingApproval, settled
	case pipeline.CodeTooManyHolds:
		return engine.PendingApproval, decided
	case engine.CodeTooLarge:
		if c.RuleLabel != "" { // It was too large to hold.
			return engine.PendingApproval, settled
		}
		return engine.Deny, refused
	case engine.CodeInvalidArguments, engine.CodeInvalidToolName, pipeline.CodeInvalidSurface, pipeline.CodeWrongPolicy, pipeline.CodeUnreadableRequest:
		return engine.Deny, refused
	case pipeline.CodeStoreUnavailable, pipeline.CodeUnknownPolicy, pipeline.CodeInternalError:
		return engine.Deny, unknown
	case pipeline.CodeCannotSanitize:
		return engine.Sanitize, decided
	default:
		return c.Verdict, decided
	}
}
