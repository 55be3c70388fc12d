package extauthz

import (
	"net/http"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/screen"
	"github.com/toolgate/toolgate/server/wire"
)

// maxIDBytes bounds the id that a reply echoes: an answer too large for the gateway is a failure there.
const maxIDBytes = 1 << 10

var denialHeaders = []wire.Pair{{Name: "content-type", Value: "application/json"}, {Name: screen.NoRetryHeader, Value: "false"}}

// mcpAnswer stops a call with a result that the model reads. Where there is no
// call to answer, it is a JSON-RPC error, without which a client may drop its session.
func (c *check) mcpAnswer(message *mcpmessage.Message, decision screen.Decision) *wire.CheckResponse {
	id, text := message.ID, decision.GetError().GetMessage()
	if len(id) > maxIDBytes {
		id = nil
	}
	switch {
	case decision.GetAllowed():
		return c.pass(&decision)
	case id != nil && message.Method == "tools/call":
		return stop(&decision, http.StatusOK, message.Stop(text))
	default:
		return stop(&decision, http.StatusBadRequest, mcpmessage.ProtocolError(id, mcpmessage.CodeInvalidRequest, text))
	}
}

// llmAnswer stops a request if any decision does. The metadata is that of the first
// stop, else of the first decision that shadow mode spared, else of the first audit.
func (c *check) llmAnswer(decisions ...screen.Decision) *wire.CheckResponse {
	if stopped := screen.Stopped(decisions); stopped != nil {
		return stop(&stopped[0], http.StatusBadRequest, screen.Denial(stopped...))
	}
	var notable *screen.Decision
	for i := range decisions {
		if notable == nil || concern(&decisions[i]) > concern(notable) {
			notable = &decisions[i]
		}
	}
	return c.pass(notable)
}

func concern(decision *screen.Decision) int {
	switch {
	case decision.GetShadowVerdict() != toolgatev1.Verdict_VERDICT_UNSPECIFIED:
		return 2
	case decision.GetVerdict() == toolgatev1.Verdict_VERDICT_AUDIT:
		return 1
	default:
		return 0
	}
}

// pass lets the request through. decision is nil if there was nothing to decide.
func (c *check) pass(decision *screen.Decision) *wire.CheckResponse {
	response := wire.CheckResponse{Allowed: true}
	if c.request.RunID != "" {
		response.RemoveHeader = wire.RunIDHeader
	}
	if decision != nil {
		response.Metadata = metadataOf(decision)
	}
	return &response
}

func stop(decision *screen.Decision, status int, body []byte) *wire.CheckResponse {
	return &wire.CheckResponse{Status: status, Headers: denialHeaders, Body: body, Metadata: metadataOf(decision)}
}

var verdictNames = map[toolgatev1.Verdict]string{
	toolgatev1.Verdict_VERDICT_ALLOW:            "allow",
	toolgatev1.Verdict_VERDICT_AUDIT:            "audit",
	toolgatev1.Verdict_VERDICT_DENY:             "deny",
	toolgatev1.Verdict_VERDICT_SANITIZE:         "sanitize",
	toolgatev1.Verdict_VERDICT_PENDING_APPROVAL: "pending_approval",
}

func metadataOf(decision *screen.Decision) []wire.Pair {
	return []wire.Pair{
		{Name: "verdict", Value: verdictNames[decision.GetVerdict()]},
		{Name: "shadow_verdict", Value: verdictNames[decision.GetShadowVerdict()]},
		{Name: "tool_name", Value: pipeline.Clip(decision.Tool)},
		{Name: "reason_code", Value: decision.GetReasonCode()},
		{Name: "rule_label", Value: decision.GetRuleLabel()},
		{Name: "policy", Value: decision.GetPolicy()},
		{Name: "decision_id", Value: decision.GetDecisionId()},
		{Name: "approval_id", Value: decision.GetApprovalId()},
	}
}
