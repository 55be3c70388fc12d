package wire

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

// The fields of DecideRequest. A test holds them against the descriptor.
const (
	fieldToolName protowire.Number = iota + 1
	fieldArgumentsJSON
	fieldArguments
	fieldSurface
	fieldPolicy
	fieldAgentID
	fieldRunID
	fieldApprovalToken
	fieldCostCents
)

// stringField returns where a request keeps a field, or nil if that is no string.
func stringField(request *pipeline.Request, field protowire.Number) *string {
	switch field {
	case fieldToolName:
		return &request.Tool
	case fieldArgumentsJSON:
		return &request.Arguments
	case fieldPolicy:
		return &request.Policy
	case fieldAgentID:
		return &request.AgentID
	case fieldRunID:
		return &request.RunID
	case fieldApprovalToken:
		return &request.ApprovalToken
	default:
		return nil
	}
}

func setSurface(request *pipeline.Request, surface toolgatev1.Surface) {
	switch surface {
	case toolgatev1.Surface_SURFACE_UNSPECIFIED, toolgatev1.Surface_SURFACE_RESPONSE:
		request.Surface = engine.Response
	case toolgatev1.Surface_SURFACE_INBOUND:
		request.Surface = engine.Inbound
	default:
		request.Refuse(pipeline.CodeInvalidSurface, "surface is neither SURFACE_RESPONSE nor SURFACE_INBOUND")
	}
}

// setStructArguments takes the `arguments` field, as JSON text, once all other fields are read.
func setStructArguments(request *pipeline.Request, text string) {
	if request.Arguments != "" {
		request.Refuse(engine.CodeInvalidArguments, "both arguments and arguments_json are set: send one")
	}
	request.Arguments = text
}

// checkStructNumber refuses a number that a double may not have carried exactly.
func checkStructNumber(request *pipeline.Request, number float64) {
	if math.IsNaN(number) || math.Abs(number) >= 1<<53 {
		request.Refuse(engine.CodeInvalidArguments,
			"arguments has a number that is 2^53 or more, or not finite, and may have been rounded: send it in arguments_json")
	}
}

// Message returns a request as a client sends it.
func Message(request *pipeline.Request) *toolgatev1.DecideRequest {
	message := &toolgatev1.DecideRequest{
		ToolName: request.Tool, ArgumentsJson: request.Arguments, Policy: request.Policy,
		AgentId: request.AgentID, RunId: request.RunID,
		ApprovalToken: request.ApprovalToken, CostCents: request.CostCents,
	}
	if request.Surface == engine.Inbound {
		message.Surface = toolgatev1.Surface_SURFACE_INBOUND
	}
	return message
}
