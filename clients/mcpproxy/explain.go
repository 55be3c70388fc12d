package mcpproxy

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgate "github.com/toolgate/toolgate/clients/go"
)

// setupMistake explains a stop that the proxy's own settings cause for every tool, and is "" for any other.
// The client gets it, since few people read an MCP server's log.
func setupMistake(err error) string {
	stop, stopped := errors.AsType[*toolgate.Stop](err)
	if !stopped {
		return ""
	}
	switch cause := status.Convert(stop.Cause); {
	case cause.Code() == codes.Unauthenticated || cause.Code() == codes.PermissionDenied:
		return fmt.Sprintf("Toolgate refuses this MCP proxy, so no call is run: %s. Tell the user to check TOOLGATE_KEY in the proxy's environment.", cause.Message())
	case stop.Decision.GetReasonCode() == "unknown_policy":
		return fmt.Sprintf("Toolgate cannot decide for this MCP proxy, so no call is run: %s. Tell the user to check the proxy's --policy-name.", stop.Decision.GetReason())
	default:
		return ""
	}
}
