package pipeline

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
)

// The reason codes of a call that the policy holds.
const (
	CodeApprovalGranted  = "approval_granted"
	CodeApprovalRejected = "approval_rejected"
	CodeApprovalExpired  = "approval_expired"
	CodeTokenUsed        = "approval_token_used"
	CodeTokenInvalid     = "approval_token_invalid"
	CodeTooManyHolds     = "too_many_holds"
	CodeStoreUnavailable = "store_unavailable"
)

// Owner is the caller as package approvals knows it.
func Owner(caller *keys.Caller) string {
	if caller.IsAnonymous() {
		return ""
	}
	return caller.ID
}

// hold settles a pending_approval. A call that has budgets or sequences counts as its approval is spent.
func (p *Pipeline) hold(ctx context.Context, policy *engine.Policy, caller *keys.Caller, request *Request, counted *budgets.Call, a *answer) {
	approval, err := p.openOrRedeem(ctx, policy, caller, request, counted, a)
	a.approvalID = approval.ID
	switch {
	case errors.Is(err, approvals.ErrOutdated):
		p.askAgain(ctx, policy, caller, *request, a)
		return
	case counted != nil && p.stopByLimit(counted, a, err):
		a.Message += " The call's approval is not spent."
	case err != nil:
		p.refuseHold(ctx, a, err)
	case approval.State == approvals.Used:
		a.grant(approval.Reviewer)
		a.counted = counted != nil
	case approval.State == approvals.Rejected:
		a.reject(approval.Comment)
	default:
		a.keepWaiting(approval.State, request.RedeemApproved)
	}
	if err == nil {
		p.storeAnswered()
	}
	p.metrics.countHeld(a)
}

// askAgain decides anew a call whose approval has just expired, for a limit that its reviewer was not told of.
func (p *Pipeline) askAgain(ctx context.Context, policy *engine.Policy, caller *keys.Caller, request Request, a *answer) {
	request.ApprovalToken, *a = "", answer{id: a.id}
	if p.settle(ctx, policy, caller, &request, a); a.Verdict == engine.PendingApproval {
		a.Message += " Its earlier approval did not cover a budget or a sequence that now holds it."
	}
}

// openOrRedeem returns a Used hold only if this very call has spent it.
func (p *Pipeline) openOrRedeem(
	ctx context.Context, policy *engine.Policy, caller *keys.Caller, request *Request, counted *budgets.Call, a *answer,
) (approvals.Approval, error) {
	if err := ctx.Err(); err != nil { // Spend nothing for a caller that has gone.
		return approvals.Approval{}, store.Unavailable(err)
	}
	holds := p.config.Holds
	digest, _ := engine.ArgumentsDigest(request.Arguments) // The policy has read them, and no hold has the zero digest.
	call := approvals.Call{
		Owner: Owner(caller), AgentID: request.AgentID, RunID: request.RunID,
		Policy: policy.Name(), Tool: request.Tool, ArgumentsDigest: digest,
	}
	if counted != nil {
		call.Spend = func(ctx context.Context, tx *store.Tx, scope string) (store.Version, error) {
			version, err := p.config.Ledger.SettleApproved(ctx, counted, tx, engine.Waiver(scope))
			if stopped, ok := errors.AsType[budgets.Stopped](err); ok && stopped.Limit.Verdict == engine.PendingApproval {
				err = approvals.ErrOutdated
			}
			return version, err
		}
	}
	if request.ApprovalToken != "" {
		return holds.Redeem(ctx, request.ApprovalToken, call)
	}
	held := approvals.Request{
		Call: call, Scope: string(a.waiver), TTL: a.Rule.ApprovalTTL, Arguments: request.Arguments, MaskedArguments: policy.Mask(request.Call),
		Details: approvals.Details{
			OwnerName: caller.Name, DecisionID: a.id, PolicyVersion: policy.Version(),
			RuleLabel: a.Rule.Label, RuleDigest: a.Rule.Digest, Reason: a.Reason, RiskFactors: a.RiskFactors,
		},
	}
	if !strings.Contains(held.Arguments, "{") { // Absent or null.
		held.Arguments = "{}"
	}
	approval, err := holds.Open(ctx, held)
	if err != nil || approval.State != approvals.Approved || !request.RedeemApproved {
		return approval, err
	}
	if approval, err = holds.RedeemApproved(ctx, call); errors.Is(err, approvals.ErrNotApproved) {
		return holds.Open(ctx, held) // Another retry has spent it, so this one needs its own approval.
	}
	return approval, err
}

func (a *answer) grant(reviewer string) {
	a.Verdict, a.ReasonCode, a.Message = engine.Allow, CodeApprovalGranted, ""
	a.Reason = "approved by " + reviewer + " after " + a.Reason
	if a.SanitizedArguments != "" {
		a.Verdict = engine.Sanitize
	}
}

func (a *answer) reject(comment string) {
	reason := "a reviewer rejected this call"
	if comment != "" {
		reason += ` with the comment "` + comment + `"`
	}
	a.deny(CodeApprovalRejected, reason, "Do not retry it or work around the rejection. Choose another approach, or ask the user.")
}

func (a *answer) keepWaiting(state approvals.State, retryPasses bool) {
	switch a.Message += " Its approval id is " + a.approvalID + "."; {
	case retryPasses:
		a.Message += " Once it is approved, the identical call will run one time."
	case state == approvals.Approved:
		a.Message += " It has now been approved, and will run when it is sent with its approval token."
	}
}

var holdRefusals = []struct {
	err          error
	code, advice string
}{
	{approvals.ErrTokenUsed, CodeTokenUsed, "An approval lets a call run once, and this call may have run already. Check before asking for another."},
	{approvals.ErrTokenInvalid, CodeTokenInvalid, "A token fits only the exact call that was approved. Send that call, or this one without a token."},
	{approvals.ErrExpired, CodeApprovalExpired, "Send the call without a token to ask for a new approval."},
	{approvals.ErrTooManyHolds, CodeTooManyHolds, "Ask the user to have the waiting calls reviewed first."},
	{approvals.ErrTooLarge, engine.CodeTooLarge, "It needs a person's approval, so make it smaller."},
}

func (p *Pipeline) refuseHold(ctx context.Context, a *answer, err error) {
	for _, refusal := range holdRefusals {
		if errors.Is(err, refusal.err) {
			a.deny(refusal.code, err.Error(), refusal.advice)
			return
		}
	}
	if !errors.Is(err, store.ErrUnavailable) {
		p.config.Logger.Error("holding a call failed", "decision_id", a.id, "error", err)
		a.deny(CodeInternalError, "the firewall failed while holding this call", "Tell the user.")
		return
	}
	p.storeFailed(ctx, err)
	a.deny(CodeStoreUnavailable, "this call needs approval, and the store of approvals is unavailable", "Try the same call again in a moment.")
}

// deny keeps the rule that held the call, and its risk factors.
func (a *answer) deny(code, reason, advice string) {
	a.Verdict, a.ReasonCode, a.Reason, a.retryAfter = engine.Deny, code, reason, 0
	a.RiskFactors = append(slices.Clip(a.RiskFactors), code)
	a.Message = "Blocked: " + reason + ". The call was not run. " + advice
}
