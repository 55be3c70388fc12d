// Package screen decides the tools and tool calls in the bodies of LLM APIs.
package screen

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/strictjson"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/llm"
	"github.com/toolgate/toolgate/server/pipeline"
)

// Screen decides the calls in one body.
type Screen struct {
	Pipeline *pipeline.Pipeline
	Caller   *keys.Caller
	// Base has what every call shares: the policy and the ids.
	Base pipeline.Request
}

// Decision is the answer for one tool, or with no Tool, for a body that could not be read.
type Decision struct {
	Tool string
	*toolgatev1.DecideResponse
}

// Request decides each tool that an LLM request offers, on the inbound surface.
func (s *Screen) Request(ctx context.Context, doc *strictjson.Document) []Decision {
	tools, err := llm.Tools(doc)
	if err != nil {
		return []Decision{s.Unreadable(ctx, err)}
	}
	decisions := make([]Decision, len(tools))
	for i, tool := range tools {
		request := s.request(tool, "", engine.Inbound)
		decisions[i] = Decision{pipeline.Clip(tool.Name), s.Pipeline.Decide(ctx, s.Caller, &request)}
	}
	return decisions
}

func (s *Screen) request(tool llm.Tool, arguments string, surface engine.Surface) pipeline.Request {
	request := s.Base
	request.Call, request.UnknownKind = engine.Call{Tool: tool.Name, Arguments: arguments, Surface: surface}, tool.Unknown
	return request
}

// Unreadable decides a body that cannot be read. It is a bad call like any
// other: it is logged, and denied unless the policy is in shadow mode.
func (s *Screen) Unreadable(ctx context.Context, cause error) Decision {
	request := s.Base
	request.Refuse(pipeline.CodeUnreadableRequest, "the body cannot be checked: "+cause.Error())
	return Decision{DecideResponse: s.Pipeline.Decide(ctx, s.Caller, &request)}
}

// Refusal is a denial that was made outside the pipeline.
func Refusal(code, reason string) Decision {
	refusal := engine.Refusal(code, reason)
	return Decision{DecideResponse: &toolgatev1.DecideResponse{
		Verdict: toolgatev1.Verdict_VERDICT_DENY, Reason: reason, ReasonCode: code, RiskFactors: refusal.RiskFactors,
		Error: &toolgatev1.ToolError{Code: blockedCode, HttpStatus: http.StatusBadRequest, SkipRetry: true, Message: refusal.Message},
	}}
}

const blockedCode = "firewall_blocked"

// Stopped returns the decisions that stop a request.
func Stopped(decisions []Decision) []Decision {
	var stopped []Decision
	for _, decision := range decisions {
		if !decision.GetAllowed() {
			stopped = append(stopped, decision)
		}
	}
	return stopped
}

// NoRetryHeader with the value "false" tells the providers' SDKs not to send a request again.
const NoRetryHeader = "x-should-retry"

// maxNamed bounds the tools that a denial names.
const maxNamed = 10

// Denial is the body of the HTTP 400 for one or more stopped decisions. It explains the first.
func Denial(stopped ...Decision) []byte {
	var body struct {
		Error struct {
			Code     string `json:"code"`
			Message  string `json:"message"`
			Metadata struct {
				RuleLabel   string   `json:"rule_label"`
				ReasonCode  string   `json:"reason_code"`
				RiskFactors []string `json:"risk_factors"`
			} `json:"metadata"`
		} `json:"error"`
	}
	first, metadata := stopped[0], &body.Error.Metadata
	metadata.RuleLabel, metadata.ReasonCode, metadata.RiskFactors = first.GetRuleLabel(), first.GetReasonCode(), first.GetRiskFactors()
	body.Error.Code, body.Error.Message = blockedCode, first.GetError().GetMessage()
	if first.Tool != "" {
		var names []string
		for _, decision := range stopped[:min(len(stopped), maxNamed)] {
			names = append(names, decision.Tool)
		}
		body.Error.Message += fmt.Sprintf(" The request offers tools that are denied: %q", names)
		if more := len(stopped) - len(names); more > 0 {
			body.Error.Message += fmt.Sprintf(" and %d more", more)
		}
		body.Error.Message += "."
	}
	text, _ := json.Marshal(body) // It has only strings.
	return text
}
