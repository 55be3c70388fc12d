package approvals_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestWatchGivesThePresentStateAndThenChanges(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		finished := a.open(request(0)).ID
		must(t, a.resolve(finished, false))
		first, second := a.open(request(1)).ID, a.open(request(2)).ID
		all, own, one := b.watch(reviewer, ""), b.watch(agent, ""), b.watch(agent, "", first, first)
		b.watch(agent, "", finished).want(finished, approvals.Rejected)
		partWay := all.want(second, approvals.Pending).Cursor
		afterState := all.want(first, approvals.Pending).Cursor
		own.want(second, approvals.Pending)
		own.want(first, approvals.Pending)
		one.want(first, approvals.Pending)
		b.watch(reviewer, partWay).want(second, approvals.Pending)

		foreign := request(3)
		foreign.Owner = "key-2"
		third := a.open(foreign).ID
		if got := all.want(third, approvals.Pending).Approval; got.Arguments != foreign.Arguments || got.Masked {
			t.Errorf("a reviewer sees %s, want the whole call", got.Arguments)
		}
		_, token := a.approved(1)
		must(t, a.redeem(token, 1))
		resumed := a.watch(reviewer, afterState)
		resumed.want(third, approvals.Pending)
		for _, w := range []watcher{all, own, one, resumed, a.watch(agent, afterState), a.watch(agent, afterState, first, third)} {
			w.want(first, approvals.Approved)
			if got := w.want(first, approvals.Used).Approval; got.Arguments != request(1).MaskedArguments {
				t.Errorf("a used hold shows %s", got.Arguments)
			}
		}
	})
}

func TestOldChangesShowAFinishedHoldMasked(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		id := a.open(request(1)).ID
		cursor := b.watch(reviewer, "").want(id, approvals.Pending).Cursor
		_, token := a.approved(1)
		must(t, a.redeem(token, 1))
		if got := b.watch(reviewer, cursor).want(id, approvals.Approved).Approval; got.Arguments != request(1).MaskedArguments {
			t.Errorf("got %s", got.Arguments)
		}
	})
}

func TestWatchersHearOfExpiry(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		w := b.watch(reviewer, "")
		marker := a.open(request(0)).ID
		w.want(marker, approvals.Pending)
		call := request(1)
		call.TTL = 30 * time.Millisecond
		id := a.open(call).ID
		if got, _, err := b.Get(t.Context(), agent, id, time.Hour); err != nil || got.State != approvals.Expired {
			t.Errorf("a wait ended with %s and %v", got.State, err)
		}
		w.want(id, approvals.Pending)
		w.want(id, approvals.Expired)
		must(t, a.resolve(marker, true))
		w.want(marker, approvals.Approved) // and no second expiry from the other sweeper
	})
}

// A watcher that keeps reconnecting, while holds change, sees each hold move forward with no step left out.
func TestResumingLeavesNoGap(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		const holds = 60
		ids := a.openMany(holds)
		var writers sync.WaitGroup
		defer writers.Wait()
		w := b.watch(reviewer, "")
		seen := map[string][]approvals.State{}
		for used, n := 0, 1; used < holds; n++ {
			update, err := w.next()
			must(t, err)
			if n == 1 {
				writers.Go(func() {
					for i, id := range ids {
						err := a.resolve(id, true)
						_, redeemErr := b.RedeemApproved(t.Context(), request(i).Call)
						wantError(t, "using a hold", errors.Join(err, redeemErr), nil)
					}
				})
			}
			seen[update.Approval.ID] = append(seen[update.Approval.ID], update.Approval.State)
			if update.Approval.State == approvals.Used {
				used++
			}
			if n >= holds && n%7 == 0 {
				w.Close()
				w = []replica{a, b}[n%2].watch(reviewer, update.Cursor)
			}
		}
		for id, states := range seen {
			if !slices.Equal(states, []approvals.State{approvals.Pending, approvals.Approved, approvals.Used}) {
				t.Errorf("%s went %v", id, states)
			}
		}
	})
}

func TestAWatchNeverGoesBack(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		id := a.open(request(1)).ID
		w := b.watch(agent, "")
		must(t, a.resolve(id, true)) // before the present state is read, and after the watch began
		w.want(id, approvals.Approved)
		w.want(a.open(request(2)).ID, approvals.Pending)
	})
}

func TestAWatcherThatFallsBehindIsTold(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, st, _ store.Store) {
		r := adopt(t, approvals.NewWithoutSweeper(st, 10))
		slow, quick := r.watch(reviewer, ""), r.watch(reviewer, "")
		id := r.open(request(-1)).ID
		cursor := slow.want(id, approvals.Pending).Cursor
		quick.want(id, approvals.Pending)
		for i := range 150 { // Redis trims a hundred entries at a time
			quick.want(r.open(request(i)).ID, approvals.Pending)
		}
		_, err := slow.next()
		wantError(t, "a slow reader", err, approvals.ErrSlowReader)
		_, err = r.watch(reviewer, cursor).next()
		wantError(t, "a trimmed cursor", err, approvals.ErrCursorTooOld)
		for _, foreign := range []string{cursor + "999", "x" + cursor} {
			_, err = r.Watch(t.Context(), reviewer, nil, foreign)
			wantError(t, "a cursor from elsewhere", err, approvals.ErrCursorTooOld)
		}
	})
}

// countingReaders notes the most blocking reads that were ever in progress at once.
type countingReaders struct {
	store.Store
	now, most atomic.Int64
}

func (c *countingReaders) ReadLog(ctx context.Context, log string, after store.Cursor, limit int, wait time.Duration) ([]store.Entry, error) {
	c.most.Store(max(c.most.Load(), c.now.Add(1)))
	defer c.now.Add(-1)
	return c.Store.ReadLog(ctx, log, after, limit, wait)
}

func TestLongWaitsShareOneReader(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, first, second store.Store) {
		const waiters = 200
		readers := &countingReaders{Store: second}
		a, b := start(t, first), start(t, readers)
		id := a.open(request(1)).ID
		inParallel(waiters+1, func(i int) {
			if i == waiters {
				redistest.Eventually(t, "all to wait", func() bool { return b.Subscribers() == waiters })
				wantError(t, "approve", a.resolve(id, true), nil)
			} else if _, token, err := b.Get(t.Context(), agent, id, time.Hour); err != nil || token == "" {
				t.Errorf("a wait ended with %q and %v", token, err)
			}
		})
		if readers.most.Load() != 1 || b.Subscribers() != 0 {
			t.Errorf("%d readers ran, and %d subscribers are left", readers.most.Load(), b.Subscribers())
		}
	})
}

func TestWaitsEnd(t *testing.T) {
	eachPair(t, func(t *testing.T, a, _ replica) {
		id := a.open(request(1)).ID
		wait := func(ctx context.Context, d time.Duration) error {
			got, _, err := a.Get(ctx, agent, id, d)
			if err == nil && got.State != approvals.Pending {
				t.Errorf("the hold is %s", got.State)
			}
			return err
		}
		whileWaiting := func(interrupt func()) {
			redistest.Eventually(t, "the wait", func() bool { return a.Subscribers() == 2 })
			interrupt()
		}
		must(t, wait(t.Context(), 10*time.Millisecond))
		w := a.watch(agent, "", id)
		w.want(id, approvals.Pending)
		ctx, cancel := context.WithCancel(t.Context())
		go whileWaiting(cancel)
		wantError(t, "a cancelled wait", wait(ctx, time.Hour), context.Canceled)
		go whileWaiting(a.Close)
		must(t, wait(t.Context(), time.Hour))
		_, err := w.next()
		wantError(t, "a watch at shutdown", err, approvals.ErrClosed)
	})
}
