package pipeline

import (
	"context"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
)

// DryRun gives the answer that Decide would under a policy, which may be nil, and the part
// of each rule, budget and sequence in it. It opens no hold, and counts and logs nothing,
// so its answer never says counted.
func (p *Pipeline) DryRun(ctx context.Context, policy *engine.Policy, caller *keys.Caller, request *Request) (*toolgatev1.DecideResponse, []engine.Step) {
	a := answer{Decision: evaluate(policy, caller, request)}
	var steps []engine.Step
	if policy != nil && request.Refusal == nil {
		_, steps = policy.Explain(request.Call)
		steps = append(steps, p.dryLimit(ctx, policy, charged(policy, caller, request, &a), request, &a)...)
	}
	return respond(policy, &a), steps
}

func (p *Pipeline) dryLimit(ctx context.Context, policy *engine.Policy, call *budgets.Call, request *Request, a *answer) []engine.Step {
	ruled := a.Decision
	if call == nil {
		return policy.ExplainLimits(request.Call, ruled, nil, nil, request.Time)
	}
	if p.config.Ledger == nil {
		a.needServer(call)
		return nil
	}
	tallies, now, err := p.config.Ledger.Read(ctx, call)
	if err != nil {
		p.refuseByFailure(ctx, call, a, err)
		return nil
	}
	if breach := engine.Judge(call.Charges, tallies, now); ruled.Verdict == engine.PendingApproval {
		a.warnReviewer(breach)
	} else if breach != nil && ruled.Enforced() != engine.PendingApproval {
		a.stop(policy, breach)
	}
	return policy.ExplainLimits(request.Call, ruled, call.Charges, tallies, now)
}
