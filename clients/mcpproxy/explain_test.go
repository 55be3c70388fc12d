//go:build unix

package mcpproxy

import (
	"context"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// misconfigured asks with a key, or for a policy, that will not do.
type misconfigured struct {
	toolgate.Decider
	key, policy string
}

func (m misconfigured) Decide(ctx context.Context, question *toolgatev1.DecideRequest, options ...grpc.CallOption) (*toolgatev1.DecideResponse, error) {
	if question.Policy = m.policy; m.key != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+m.key)
	}
	return m.Decider.Decide(ctx, question, options...)
}

func TestAMistakeInTheSettingsIsNamed(t *testing.T) {
	for want, mistake := range map[string]misconfigured{
		"not known":       {key: "tgk_unknown"},
		"role agent":      {key: servertest.AdminKey},
		"no policy named": {policy: "typo"},
	} {
		r := start(t, nil, func(gate *toolgate.Gate) {
			mistake.Decider = gate.Decisions.(*streamed).server
			gate.Decisions = mistake
		})
		r.client.send(call(1, "read"))
		r.client.getsWith(isError, want)
		r.client.send(ask(2, "tools/list", "{}"))
		r.server.next()
		r.server.send(result(2, `{"tools":[{"name":"read"}]}`))
		r.client.getsWith(`"id":2,"error"`, want)
	}
}
