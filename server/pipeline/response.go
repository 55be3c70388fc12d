package pipeline

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
)

var wireVerdicts = events.WireVerdicts

// answer is the engine's decision, and what the server makes of it.
type answer struct {
	engine.Decision
	id string
	// approvalID is the hold that the call opened, met or spent.
	approvalID string
	// counted is set once the call has passed its budgets and sequences.
	counted bool
	// retryAfter is when the budget or sequence that stops the call may let it pass, if it ever will.
	retryAfter time.Duration
	// waiver names the budgets and sequences that the reason tells of.
	waiver engine.Waiver
}

// respond puts a decision in its wire form. policy is nil if none was found.
func respond(policy *engine.Policy, decision *answer) *toolgatev1.DecideResponse {
	response := &toolgatev1.DecideResponse{
		Allowed:     decision.Verdict.Passes(),
		Verdict:     wireVerdicts[decision.Verdict],
		Reason:      decision.Reason,
		ReasonCode:  decision.ReasonCode,
		RuleLabel:   decision.RuleLabel(),
		RiskFactors: decision.RiskFactors,
		DecisionId:  decision.id,
		ApprovalId:  decision.approvalID,
		Counted:     decision.counted,
	}
	if policy != nil {
		response.Policy, response.PolicyVersion = policy.Name(), policy.Version()
	}
	if decision.Shadowed {
		response.ShadowVerdict = wireVerdicts[decision.ShadowVerdict]
	}
	switch decision.Verdict {
	case engine.Deny:
		response.Error = toolError("firewall_blocked", decision.Message)
		response.Error.SkipRetry = decision.ReasonCode != CodeStoreUnavailable
		response.Error.RetryAfterSeconds = int32(decision.retryAfter / time.Second)
	case engine.PendingApproval:
		response.Error = toolError("firewall_approval_pending", decision.Message)
	case engine.Sanitize:
		response.SanitizedArgumentsJson = decision.SanitizedArguments
	case engine.Audit, engine.Allow:
	}
	return response
}

func toolError(code, message string) *toolgatev1.ToolError {
	return &toolgatev1.ToolError{Code: code, HttpStatus: http.StatusBadRequest, SkipRetry: true, Message: message}
}

// idSource counts up from a random 128-bit number, so that two processes share
// no id and no call pays for randomness. The ids are unique, not secret.
type idSource struct {
	high uint64
	low  atomic.Uint64
}

func newIDSource() *idSource {
	var seed [16]byte
	_, _ = rand.Read(seed[:]) // It never fails.
	source := &idSource{high: binary.BigEndian.Uint64(seed[:8])}
	source.low.Store(binary.BigEndian.Uint64(seed[8:]))
	return source
}

func (s *idSource) next() string {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], s.high)
	binary.BigEndian.PutUint64(id[8:], s.low.Add(1))
	var text [2 * len(id)]byte
	hex.Encode(text[:], id[:])
	return string(text[:])
}
