package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
)

// The reason codes of a call that cannot be counted.
const (
	CodeTooManyRuns = "too_many_runs"
	CodeNeedsServer = "needs_server"
)

// Ledger keeps the tallies of budgets and sequences. It is a *budgets.Ledger, or budgets.Offline.
type Ledger interface {
	Settle(context.Context, *budgets.Call) error
	SettleAll(context.Context, []*budgets.Call) []error
	SettleApproved(context.Context, *budgets.Call, *store.Tx, engine.Waiver) (store.Version, error)
	Read(context.Context, *budgets.Call) ([]*engine.Tally, time.Time, error)
}

// charged returns a call with its budgets and sequences, or nil if it has none or is denied already.
func charged(policy *engine.Policy, caller *keys.Caller, request *Request, a *answer) *budgets.Call {
	if policy == nil || len(policy.Limits()) == 0 || a.Enforced() == engine.Deny {
		return nil
	}
	origin := engine.Origin{Key: caller.ID, Agent: request.AgentID, Run: request.RunID, CostCents: request.CostCents, Time: request.Time}
	charges := policy.Charges(request.Call, &origin)
	if len(charges) == 0 {
		return nil
	}
	return &budgets.Call{Policy: policy, Charges: charges, Origin: origin, KeyName: caller.Name}
}

// limit counts a call that is about to run, or stops it. A call that a rule holds counts once it is approved.
func (p *Pipeline) limit(ctx context.Context, call *budgets.Call, request *Request, a *answer) {
	switch {
	case p.config.Ledger == nil:
		a.needServer(call)
	case a.Enforced() != engine.PendingApproval:
		p.takeOutcome(ctx, call, a, p.config.Ledger.Settle(ctx, call))
	case !a.Shadowed && request.ApprovalToken == "":
		// If this read fails, an approval lifts no limit.
		if tallies, now, err := p.config.Ledger.Read(ctx, call); err == nil {
			a.warnReviewer(engine.Judge(call.Charges, tallies, now))
		}
	}
}

// takeOutcome makes what came of settling a call its answer.
func (p *Pipeline) takeOutcome(ctx context.Context, call *budgets.Call, a *answer, err error) {
	if a.counted = err == nil; a.counted || p.stopByLimit(call, a, err) {
		p.storeAnswered()
	} else {
		p.refuseByFailure(ctx, call, a, err)
		p.metrics.limited.WithLabelValues(a.ReasonCode).Inc()
	}
}

func (a *answer) needServer(call *budgets.Call) {
	a.refuseCount(call, CodeNeedsServer, "this call falls under "+call.Charges[0].Limit.Name()+", and counting calls needs a server",
		"Do not retry it or work around the block. Tell the user that Toolgate runs with --policy, and needs --server for budgets and sequences.")
}

func (p *Pipeline) refuseByFailure(ctx context.Context, call *budgets.Call, a *answer, err error) {
	if !errors.Is(err, store.ErrUnavailable) {
		p.config.Logger.Error("counting a call failed", "decision_id", a.id, "error", err)
		a.refuseCount(call, CodeInternalError, "the firewall failed while counting this call", "Tell the user.")
		return
	}
	p.storeFailed(ctx, err)
	a.refuseCount(call, CodeStoreUnavailable,
		"this call falls under "+call.Charges[0].Limit.Name()+", and the store of its counts is unavailable", "Try the same call again in a moment.")
}

// warnReviewer adds to the reason of a rule's hold the limits in the call's way, if any, so that its approval may lift them.
func (a *answer) warnReviewer(breach *engine.Breach) {
	if breach != nil {
		a.Reason, a.waiver = a.Reason+"; also, "+breach.Reasons(), breach.Waiver()
	}
}

// stopByLimit reports whether err is the ledger's own answer, and if so makes it the call's.
func (p *Pipeline) stopByLimit(call *budgets.Call, a *answer, err error) bool {
	if stopped, ok := errors.AsType[budgets.Stopped](err); ok {
		a.stop(call.Policy, stopped.Breach)
	} else if errors.Is(err, budgets.ErrFull) {
		a.refuseCount(call, CodeTooManyRuns, err.Error(), "There is room again as older ones expire. Tell the user.")
	} else {
		return false
	}
	p.metrics.limited.WithLabelValues(a.ReasonCode).Inc()
	return true
}

func (a *answer) stop(policy *engine.Policy, breach *engine.Breach) {
	a.Decision, a.retryAfter, a.waiver = policy.Stop(a.Decision, breach), breach.RetryAfter(), breach.Waiver()
}

// refuseCount denies a call that cannot be counted, in the name of its first budget or sequence.
func (a *answer) refuseCount(call *budgets.Call, code, reason, advice string) {
	a.Decision = engine.Decision{Rule: &call.Charges[0].Limit.Rule}
	a.deny(code, reason, advice)
	a.Decision = call.Policy.Shadow(a.Decision)
}

// storeFailed and storeAnswered keep an outage to two lines of the log. What the store says stays there, as it may name hosts.
func (p *Pipeline) storeFailed(ctx context.Context, err error) {
	if ctx.Err() == nil && p.storeDown.CompareAndSwap(false, true) {
		p.config.Logger.Error("calls that need approval, a budget or a sequence are denied until the store answers", "error", err)
	}
}

func (p *Pipeline) storeAnswered() {
	if p.storeDown.Load() && p.storeDown.CompareAndSwap(true, false) {
		p.config.Logger.Info("the store answers again")
	}
}
