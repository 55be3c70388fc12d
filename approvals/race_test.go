package approvals_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// redeemAtOnce counts the allows among 50 parallel uses of the nth request's approval.
func redeemAtOnce(t *testing.T, a, b replica, n int) int64 {
	_, token := a.approved(n)
	var allowed atomic.Int64
	inParallel(50, func(i int) {
		r, refusal := []replica{a, b}[i%2], approvals.ErrTokenUsed
		var err error
		if i%5 == 0 {
			refusal = approvals.ErrNotApproved
			_, err = r.RedeemApproved(t.Context(), request(n).Call)
		} else {
			err = r.redeem(token, n)
		}
		if err == nil {
			allowed.Add(1)
		} else {
			wantError(t, "a loser", err, refusal)
		}
	})
	return allowed.Load()
}

func TestFiftyRedemptionsGiveOneAllow(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		for round := range 200 {
			if allowed := redeemAtOnce(t, a, b, round); allowed != 1 {
				t.Fatalf("round %d let %d calls through", round, allowed)
			}
		}
	})
}

func TestOneHoldOpensAndOneResolutionWins(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		for round := range 100 {
			var ids [4]string
			var errs [4]error
			var firsts atomic.Int64
			inParallel(4, func(i int) {
				r := []replica{a, b}[i%2]
				opened, _ := r.Open(t.Context(), request(round))
				_, first, err := r.Resolve(t.Context(), approvals.Resolution{ID: opened.ID, Approve: i < 2})
				if ids[i], errs[i] = opened.ID, err; first {
					firsts.Add(1)
				}
			})
			if len(slices.Compact(ids[:])) != 1 || firsts.Load() != 1 {
				t.Fatalf("round %d: holds %v had %d first resolutions", round, ids, firsts.Load())
			}
			got, _ := a.get(ids[0])
			for i, err := range errs {
				if won := (i < 2) == (got.State == approvals.Approved); won != (err == nil) || !won && !errors.Is(err, approvals.ErrContradiction) {
					t.Fatalf("round %d: the hold is %s after %v", round, got.State, errs)
				}
			}
		}
	})
}

// An action on one hold gives an outcome: "first", "repeat", "refused", or the state that it saw.
type action int

const (
	look action = iota
	approve
	reject
	redeem
)

// oneHold is the life of a hold as one thread would run it.
var oneHold = porcupine.Model{
	Init: func() any { return approvals.Pending },
	Step: func(state, input, outcome any) (bool, any) {
		from := state.(approvals.State)
		switch act := input.(action); {
		case act == look:
			return outcome == from.String(), from
		case act == approve && from == approvals.Pending:
			return outcome == "first", approvals.Approved
		case act == reject && from == approvals.Pending:
			return outcome == "first", approvals.Rejected
		case act == redeem && from == approvals.Approved:
			return outcome == "first", approvals.Used
		case act != redeem && (act == reject) == (from == approvals.Rejected):
			return outcome == "repeat", from
		}
		return outcome == "refused", from
	},
}

func (r replica) perform(act action, id string, n int) string {
	var got approvals.Approval
	var err error
	first := true
	switch act {
	case look:
		got, _, err = r.Get(r.tb.Context(), agent, id, 0)
	case redeem:
		_, err = r.RedeemApproved(r.tb.Context(), request(n).Call)
	default:
		_, first, err = r.Resolve(r.tb.Context(), approvals.Resolution{ID: id, Approve: act == approve})
	}
	switch {
	case errors.Is(err, approvals.ErrContradiction), errors.Is(err, approvals.ErrNotApproved):
		return "refused"
	case err != nil:
		return err.Error()
	case act == look:
		return got.State.String()
	case first:
		return "first"
	}
	return "repeat"
}

// linearizable runs seeded actions from six clients on each of some holds, and checks each history.
func linearizable(a, b replica, rounds int) bool {
	const clients, each = 6, 4
	for round := range rounds {
		id := a.open(request(round)).ID
		history := make([]porcupine.Operation, clients*each)
		var clock atomic.Int64
		inParallel(clients, func(client int) {
			random := rand.New(rand.NewPCG(uint64(round), uint64(client)))
			for i := range each {
				act := []action{look, look, approve, approve, reject, redeem, redeem, redeem}[random.IntN(8)]
				began := clock.Add(1)
				outcome := []replica{a, b}[client%2].perform(act, id, round)
				history[client*each+i] = porcupine.Operation{ClientId: client, Input: act, Call: began, Output: outcome, Return: clock.Add(1)}
			}
		})
		if !porcupine.CheckOperations(oneHold, history) {
			return false
		}
	}
	return true
}

func TestHistoriesAreLinearizable(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		if !linearizable(a, b, 100) {
			t.Error("a history has no order that explains it")
		}
	})
}

// nonAtomic checks conditions in one commit and writes in another.
type nonAtomic struct{ store.Store }

func (s nonAtomic) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	if _, err := s.Store.Commit(ctx, &store.Tx{Epoch: tx.Epoch, Before: tx.Before, Checks: tx.Checks}); err != nil {
		return store.Absent, err
	}
	runtime.Gosched()
	return s.Store.Commit(ctx, &store.Tx{Adds: tx.Adds, Writes: tx.Writes})
}

func TestTheCheckFailsOnANonAtomicStore(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		if linearizable(start(t, nonAtomic{a}), start(t, nonAtomic{b}), 2000) {
			t.Error("the check cannot tell a broken store from a sound one")
		}
	})
}
