package pipeline

import (
	"context"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

// DryRun gives the answer that Decide would under a policy, which may be nil,
// and each rule's part in it. It opens no hold, and counts and logs nothing.
func (p *Pipeline) DryRun(_ context.Context, policy *engine.Policy, caller *keys.Caller, request *Request) (*toolgatev1.DecideResponse, []engine.Step) {
	a := answer{Decision: evaluate(policy, caller, request)}
	var steps []engine.Step
	if policy != nil && request.Refusal == nil {
		_, steps = policy.Explain(request.Call)
	}
	return respond(policy, &a), steps
}
