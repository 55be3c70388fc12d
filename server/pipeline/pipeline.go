// Package pipeline is the one way from a request to its answer. Every network
// surface and the command line decide through it.
package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/tracing"
)

// Policies finds the policy in force under a name. It must not block.
type Policies interface {
	// Find returns nil if there is none. The empty name finds the default policy.
	Find(name string) *engine.Policy
}

// Config is what a Pipeline stands on.
type Config struct {
	Policies Policies
	Logger   *slog.Logger
	// Holds may be nil, as it is offline. A pending_approval then has no id, and no token lifts it.
	Holds *approvals.Service
	// Ledger may be nil too. A call under a budget or a sequence is then denied.
	Ledger Ledger
	// Metrics, Events and Traces may be nil. Traces needs Events.
	Metrics prometheus.Registerer
	Events  *events.Log
	Traces  *tracing.Tracer
}

// Pipeline decides requests. It is safe for concurrent use.
type Pipeline struct {
	config  Config
	ids     *idSource
	metrics *metrics
	// storeDown keeps an outage to one line of the log.
	storeDown atomic.Bool
}

// New returns a Pipeline.
func New(config Config) *Pipeline {
	return &Pipeline{config: config, ids: newIDSource(), metrics: newMetrics(config.Metrics)}
}

// epoch lets a call be timed by the monotonic clock alone, which is cheaper than time.Now.
var epoch = time.Now()

// Decide answers a request, and counts and logs the answer. It cannot fail:
// whatever goes wrong is a deny that names the cause.
func (p *Pipeline) Decide(ctx context.Context, caller *keys.Caller, request *Request) *toolgatev1.DecideResponse {
	start := time.Since(epoch)
	policy := p.policyFor(caller, request)
	decision := answer{id: p.ids.next()}
	p.settle(ctx, policy, caller, request, &decision)
	return p.report(ctx, policy, caller, request, &decision, start)
}

func (p *Pipeline) policyFor(caller *keys.Caller, request *Request) *engine.Policy {
	return p.config.Policies.Find(cmp.Or(caller.Policy, request.Policy))
}

// report counts and logs an answer, and returns its wire form.
func (p *Pipeline) report(
	ctx context.Context, policy *engine.Policy, caller *keys.Caller, request *Request, decision *answer, start time.Duration,
) *toolgatev1.DecideResponse {
	response := respond(policy, decision)
	now := time.Now()
	took := now.Sub(epoch) - start
	p.metrics.count(response.Policy, &decision.Decision, took)
	if p.config.Events != nil {
		event := events.Event{
			Time: now, DecisionID: response.DecisionId,
			Policy: response.Policy, PolicyVersion: response.PolicyVersion,
			KeyID: caller.ID, KeyName: caller.Name, AgentID: request.AgentID, RunID: request.RunID,
			Tool: request.Tool, Surface: request.Surface, Arguments: request.Arguments,
			Verdict: decision.Verdict, Shadowed: decision.Shadowed, ShadowVerdict: decision.ShadowVerdict,
			Reason: decision.Reason, ReasonCode: decision.ReasonCode,
			RuleLabel: response.RuleLabel, RiskFactors: decision.RiskFactors, ApprovalID: decision.approvalID,
		}
		if request.CostCents != nil {
			event.CostCents, event.HasCost = *request.CostCents, true
		}
		if p.config.Traces != nil {
			p.config.Traces.Record(ctx, &event, took)
		}
		p.config.Events.Record(&event, policy)
	}
	return response
}

// settle runs the steps of a decision: the policy, and then what needs the store.
func (p *Pipeline) settle(ctx context.Context, policy *engine.Policy, caller *keys.Caller, request *Request, a *answer) {
	defer p.denyOnPanic(request, a)
	a.Decision = evaluate(policy, caller, request)
	counted := charged(policy, caller, request, a)
	if counted != nil {
		p.limit(ctx, counted, request, a)
	}
	if p.holds(a) {
		p.hold(ctx, policy, caller, request, counted, a)
	}
}

// holds reports whether a call needs a hold. One in shadow mode or on the inbound surface never does.
func (p *Pipeline) holds(a *answer) bool {
	return a.Verdict == engine.PendingApproval && p.config.Holds != nil
}

// denyOnPanic is deferred. It makes a panic a deny like any other, which spoils neither a batch nor a stream.
func (p *Pipeline) denyOnPanic(request *Request, a *answer) {
	if cause := recover(); cause != nil {
		p.config.Logger.Error("deciding a call panicked", "tool", events.MaskName(request.Tool), "panic", cause, "stack", string(debug.Stack()))
		a.Decision = engine.Refusal(CodeInternalError, "the firewall failed while deciding this call")
	}
}

func evaluate(policy *engine.Policy, caller *keys.Caller, request *Request) engine.Decision {
	name := cmp.Or(caller.Policy, request.Policy)
	switch {
	case !caller.MayName(request.Policy):
		return engine.Refusal(CodeWrongPolicy, WrongPolicy(caller, request))
	case policy == nil && name == "":
		return engine.Refusal(CodeUnknownPolicy, "the call names no policy, and no default policy is loaded")
	case policy == nil:
		return engine.Refusal(CodeUnknownPolicy, fmt.Sprintf("there is no policy named %q", events.MaskName(name)))
	case request.Refusal != nil && request.PolicyUnread:
		return *request.Refusal
	case request.Refusal != nil:
		return policy.Shadow(*request.Refusal)
	default:
		return restrict(policy, request, policy.Decide(request.Call))
	}
}
