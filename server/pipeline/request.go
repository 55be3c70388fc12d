package pipeline

import (
	"fmt"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
)

// The reason codes that the server adds to the engine's.
const (
	CodeUnknownPolicy  = "unknown_policy"
	CodeWrongPolicy    = "policy_not_permitted"
	CodeInvalidSurface = "invalid_surface"
	CodeInternalError  = "internal_error"
)

// Request is one call to decide, from whichever surface.
type Request struct {
	engine.Call
	// Policy names the policy. Empty asks for the default one.
	Policy         string
	AgentID, RunID string
	ApprovalToken  string
	// RedeemApproved is for an enforcement point whose agent cannot carry a token:
	// the caller's identical retry of an approved hold passes once. No wire field sets it.
	RedeemApproved bool
	// CannotRewrite is for an enforcement point that can only pass a call as it is: sanitizing denies.
	CannotRewrite bool
	// UnknownKind marks a tool of a kind that its reader does not know: only a rule lets it through.
	UnknownKind bool
	// PolicyUnread marks a Refusal that came before the policy's name could be read. The
	// policy that is found may be the wrong one, so its shadow mode spares nothing.
	PolicyUnread bool
	// CostCents is nil when the caller gave none.
	CostCents *int64
	// Time is when a recorded call was made. Only budgets.Offline reads it, and no wire field sets it.
	Time time.Time

	// Refusal is set when reading the request showed it to be a bad call.
	Refusal *engine.Decision
}

// Refuse marks the request as a bad call. The first cause is kept.
func (r *Request) Refuse(code, reason string) {
	if r.Refusal == nil {
		r.Refusal = new(engine.Refusal(code, reason))
	}
}

// WrongPolicy words the refusal of a request that names a policy other than its key's.
func WrongPolicy(caller *keys.Caller, request *Request) string {
	return fmt.Sprintf("this key is bound to the policy %q, and may not name %q", caller.Policy, events.MaskName(request.Policy))
}

// Clip bounds a string that came from a caller, before it is logged or echoed.
// A string that is cut ends in an ellipsis and shares no memory with the original.
func Clip(text string) string { return events.ClipName(text) }
