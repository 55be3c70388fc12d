package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
)

// batchStoreTime bounds the time that one batch spends on a slow store.
const batchStoreTime = 20 * time.Second

var errNotSettled = errors.New("the commit that this call shared has panicked")

// DecideBatch answers requests as if each came after the one before, though those under budgets
// and sequences share their commits. Once the store has failed or the batch has used its time,
// the remaining calls that need the store are denied at once.
func (p *Pipeline) DecideBatch(ctx context.Context, caller *keys.Caller, requests []Request) []*toolgatev1.DecideResponse {
	ctx, giveUp := context.WithTimeout(ctx, batchStoreTime)
	defer giveUp()
	b := batch{Pipeline: p, caller: caller, giveUp: giveUp, responses: make([]*toolgatev1.DecideResponse, 0, len(requests))}
	for i := range requests {
		request := &requests[i]
		if policy := p.policyFor(caller, request); len(b.group) == 0 && (policy == nil || len(policy.Limits()) == 0) || !b.join(policy, request) {
			b.flush(ctx)
			b.add(p.Decide(ctx, caller, request))
		}
	}
	b.flush(ctx)
	return b.responses
}

type batch struct {
	*Pipeline
	caller    *keys.Caller
	giveUp    func()
	responses []*toolgatev1.DecideResponse
	// group has the calls that the policy has answered, and that wait to be counted together.
	group []member
}

type member struct {
	answer
	policy  *engine.Policy
	request *Request
	start   time.Duration
	// call is nil if there is nothing to count.
	call    *budgets.Call
	outcome error
}

func (b *batch) add(response *toolgatev1.DecideResponse) {
	if b.responses = append(b.responses, response); response.GetReasonCode() == CodeStoreUnavailable {
		b.giveUp()
	}
}

// join adds a call to the group, unless it must meet the counts as they are in its turn:
// it may spend an approval, or its reviewer is to be told of them.
func (b *batch) join(policy *engine.Policy, request *Request) bool {
	if request.ApprovalToken != "" || request.RedeemApproved || b.config.Ledger == nil {
		return false
	}
	m := member{answer: answer{id: b.ids.next()}, policy: policy, request: request, start: time.Since(epoch), outcome: errNotSettled}
	if b.judge(&m); m.call != nil && m.Enforced() == engine.PendingApproval {
		return false
	}
	b.group = append(b.group, m)
	return true
}

func (b *batch) judge(m *member) {
	defer b.denyOnPanic(m.request, &m.answer)
	m.Decision = evaluate(m.policy, b.caller, m.request)
	m.call = charged(m.policy, b.caller, m.request, &m.answer)
}

// flush answers the group.
func (b *batch) flush(ctx context.Context) {
	var counted []*member
	for i := range b.group {
		if m := &b.group[i]; m.call != nil {
			counted = append(counted, m)
		}
	}
	if len(counted) > 0 {
		b.count(ctx, counted)
	}
	for i := range b.group {
		m := &b.group[i]
		b.conclude(ctx, m)
		b.add(b.report(ctx, m.policy, b.caller, m.request, &m.answer, m.start))
	}
	b.group = b.group[:0]
}

func (b *batch) count(ctx context.Context, members []*member) {
	defer b.denyOnPanic(members[0].request, &members[0].answer)
	calls := make([]*budgets.Call, len(members))
	for i, m := range members {
		calls[i] = m.call
	}
	for i, outcome := range b.config.Ledger.SettleAll(ctx, calls) {
		members[i].outcome = outcome
	}
}

func (b *batch) conclude(ctx context.Context, m *member) {
	defer b.denyOnPanic(m.request, &m.answer)
	if m.call != nil {
		b.takeOutcome(ctx, m.call, &m.answer, m.outcome)
	}
	if b.holds(&m.answer) {
		b.hold(ctx, m.policy, b.caller, m.request, m.call, &m.answer)
	}
}
