package budgets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

const roomy = `budgets: [{sum: $.n, max: 1e9, per: policy, window: 1h}, {max: 1e9, per: run}]`

func TestACallTakesOneRoundTrip(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		st, p := &watched{Store: a}, load(t, `budgets: [{max: 1e9, per: key, window: 1h}, {max: 3, per: run}]`)
		l := New(st, Config{})
		for i := range 50 {
			if passes(t, l.Settle(t.Context(), callOf(p, "a", "", engine.Origin{Run: strconv.Itoa(i / 5)}))) != (i%5 < 3) {
				t.Errorf("call %d has the wrong outcome", i)
			}
		}
		if st.trips.Load() != 50 {
			t.Errorf("50 calls took %d round trips", st.trips.Load())
		}
	})
}

func TestALostReplyCountsOnce(t *testing.T) {
	t.Parallel()
	proxy, p := redistest.Start(t).Proxy(), load(t, roomy)
	l := New(storetest.Redis(t, proxy.URL()+"?timeout=30s"), Config{})
	for range 5 {
		proxy.LoseReply("commit")
		passes(t, l.Settle(t.Context(), callOf(p, "a", `{"n":0.1}`, engine.Origin{})))
	}
	if wantUsed(t, l, p.Limits()[0], "0.5"); proxy.Lost() != 5 {
		t.Errorf("%d replies were lost", proxy.Lost())
	}
}

// The far replica would lose every race to the near one, were it not for turns.
func TestAFarReplicaGetsItsTurn(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		p, nearStore, farStore := load(t, roomy), &watched{Store: a}, &watched{Store: b, delay: 5 * time.Millisecond}
		near, far := New(nearStore, Config{}), New(farStore, Config{})
		var counted atomic.Int64
		var done atomic.Bool
		pay := func(l *Ledger) {
			if passes(t, l.Settle(t.Context(), callOf(p, "a", `{"n":1}`, engine.Origin{}))) {
				counted.Add(1)
			}
		}
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				for !done.Load() {
					pay(near)
				}
			})
		}
		for range 10 {
			pay(far)
		}
		done.Store(true)
		callers.Wait()
		wantUsed(t, far, p.Limits()[0], fmt.Sprint(counted.Load()))
		if trips := farStore.trips.Load(); trips > 10*10 {
			t.Errorf("ten calls took the far replica %d round trips", trips)
		}
	})
}

func TestWaitingCallsShareACommit(t *testing.T) {
	t.Parallel()
	st, p := &watched{Store: storetest.Bolt(t), delay: 20 * time.Millisecond}, load(t, roomy)
	l := New(st, Config{})
	var callers sync.WaitGroup
	for i := range 600 {
		callers.Go(func() {
			passes(t, l.Settle(t.Context(), callOf(p, "a", `{"n":1}`, engine.Origin{Run: strconv.Itoa(i)})))
		})
	}
	callers.Wait()
	if wantUsed(t, l, p.Limits()[0], "600"); st.trips.Load() > 100 || len(l.waiting) > 0 {
		t.Errorf("%d round trips, and %d queues left", st.trips.Load(), len(l.waiting))
	}
	if uses, truncated, _ := l.Uses(t.Context(), p.Limits()[1]); len(uses) != MaxUses || !truncated {
		t.Errorf("%d of 600 runs are listed, and truncated is %v", len(uses), truncated)
	}
}

func TestATurnOfADeadReplicaEnds(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		p := load(t, roomy)
		if err := newBatch(New(a, Config{}), p.Name(), nil).claimTurn(t.Context()); err != nil {
			t.Fatal(err)
		}
		passes(t, New(b, Config{}).Settle(t.Context(), callOf(p, "a", `{"n":1}`, engine.Origin{})))
	})
}

func TestAnApprovalAndItsCountsGoTogether(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		l, p := New(a, Config{}), load(t, `budgets: [{sum: $.n, max: 10, per: run}]`)
		spend := func(ctx context.Context, amount string) error {
			tx := new(store.Tx)
			tx.Check("approval", store.Absent)
			tx.Put("approval", nil, 0)
			_, err := l.SettleApproved(ctx, callOf(p, "a", `{"n":`+amount+"}", engine.Origin{}), tx, "")
			return err
		}
		gone, cancel := context.WithCancel(t.Context())
		if cancel(); !errors.Is(spend(gone, "1"), store.ErrUnavailable) || passes(t, spend(t.Context(), "11")) || !passes(t, spend(t.Context(), "3")) {
			t.Error("the approval did not outlast a caller that had gone and a denial")
		}
		if conflict := store.AsConflict(spend(t.Context(), "3")); conflict == nil || conflict.Records[0].Version == store.Absent {
			t.Errorf("spending it again gives %v", conflict)
		}
		wantUsed(t, l, p.Limits()[0], "3")
	})
}

func TestAKeyThatMintsRunsHarmsOnlyItself(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		p := load(t, `budgets: [{max: 1e9, per: policy, window: 1h}, {tool_name_glob: brief, max: 9, per: run, window: 1s}, {tool_name_glob: long, max: 9, per: run}]`)
		config := Config{KeyBytes: 10 * leastWeight}
		replicas := []*Ledger{New(a, config), New(b, config)}
		settle := func(tool, key string, run int) error {
			return replicas[run%2].Settle(t.Context(), callOf(p, tool, "", engine.Origin{Key: key, Run: strconv.Itoa(run)}))
		}
		mint := func(tool string, first int) int64 {
			var admitted atomic.Int64
			var callers sync.WaitGroup
			for run := range 40 {
				callers.Go(func() {
					if err := settle(tool, "hostile", first+run); !errors.Is(err, ErrFull) && passes(t, err) {
						admitted.Add(1)
					}
				})
			}
			callers.Wait()
			return admitted.Load()
		}
		passes(t, settle("long", "hostile", -2))
		if admitted := mint("brief", 0); admitted != 9 {
			t.Errorf("%d runs were admitted where 9 had room", admitted)
		}
		passes(t, settle("long", "hostile", -2))
		passes(t, settle("long", "honest", 1))
		wantUsed(t, replicas[0], p.Limits()[0], "12")

		redistest.Eventually(t, "the receipts of expired runs are gone", func() bool {
			var sweeps sync.WaitGroup
			for _, l := range replicas {
				sweeps.Go(func() { _ = l.sweep(t.Context()) })
			}
			sweeps.Wait()
			members, _ := a.Range(t.Context(), store.Range{Index: receiptIndex, Limit: 100})
			return len(members) == 3
		})
		if admitted := mint("long", 100); admitted != 9 {
			t.Errorf("after the sweep %d runs were admitted where 9 had room", admitted)
		}
	})
}

func TestABucketPaysForItsGrowthAndOutlivesItsReceipt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		now, p := time.Now().Add(time.Hour), load(t, `budgets: [{sum: $.n, max: 1e30, per: run, window: 1m}]`)
		l := New(&watched{Store: a, now: &now}, Config{KeyBytes: 2 * leastWeight})
		var err error
		calls := 0
		for ; err == nil && calls < 50; calls++ {
			now = now.Add(time.Second)
			err = l.Settle(t.Context(), callOf(p, "a", `{"n":1000000000000000000000.123456789123456789}`, engine.Origin{}))
		}
		if !errors.Is(err, ErrFull) || calls < 20 {
			t.Fatalf("after %d calls: %v", calls, err)
		}
		now = now.Add(50 * time.Second)
		if err := l.sweep(t.Context()); err != nil {
			t.Fatal(err)
		}
		if err := l.Settle(t.Context(), callOf(p, "a", `{"n":1}`, engine.Origin{Run: "another"})); !errors.Is(err, ErrFull) {
			t.Errorf("the sweep has refunded a live bucket: %v", err)
		}
		if members, _ := a.Range(t.Context(), store.Range{Index: receiptIndex, Limit: 9}); len(members) != 2 {
			t.Errorf("%d receipts", len(members))
		}
	})
}

func TestKeysThatShareARunEachGetBackWhatTheyPaid(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		l, p := New(a, Config{}), load(t, `sequences: [{per: run, window: 100ms, steps: [{min_count: 200}, {tool_name_glob: z}]}]`)
		var calls []*Call
		for _, key := range append([]string{"opens"}, slices.Repeat([]string{"grows"}, 199)...) {
			calls = append(calls, callOf(p, "a", "", engine.Origin{Key: key, Run: "r"}))
		}
		passes(t, errors.Join(l.SettleAll(t.Context(), calls)...))
		paid := func() string {
			tx := new(store.Tx)
			tx.Check("absent", 1)
			tx.Add(counterOf("opens"), 1, 0)
			tx.Add(counterOf("grows"), 1, 0)
			_, err := a.Commit(t.Context(), tx)
			return fmt.Sprint(store.AsConflict(err).Counters)
		}
		if got := paid(); got != "[512 512]" {
			t.Errorf("the keys have paid %s", got)
		}
		redistest.Eventually(t, "both keys have their room back", func() bool { return l.sweep(t.Context()) == nil && paid() == "[0 0]" })
	})
}

func TestBatchesThatRaceOrGiveUpCountExactly(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		const budgets = `budgets: [{max: 400, per: agent, window: 1h}]`
		policies := []*engine.Policy{load(t, "name: p\n"+budgets), load(t, "name: q\n"+budgets)}
		replicas := []*Ledger{New(&watched{Store: a, delay: time.Millisecond}, Config{}), New(b, Config{})}
		var passed [2]atomic.Int64
		var callers sync.WaitGroup
		for caller := range 30 {
			callers.Go(func() {
				ctx, giveUp := context.WithCancel(t.Context())
				if caller%3 == 0 {
					time.AfterFunc(time.Duration(caller)*100*time.Microsecond, giveUp)
				}
				defer giveUp()
				calls := make([]*Call, 50)
				for i := range calls {
					calls[i] = callOf(policies[i%2], "a", "", engine.Origin{Key: strconv.Itoa(caller), Agent: "shared"})
				}
				for i, err := range replicas[caller%2].SettleAll(ctx, calls) {
					if gaveUp := caller%3 == 0 && errors.Is(err, context.Canceled); !gaveUp && passes(t, err) {
						passed[i%2].Add(1)
					}
				}
			})
		}
		callers.Wait()
		for i, p := range policies {
			if wantUsed(t, replicas[i], p.Limits()[0], "400"); passed[i].Load() != 400 {
				t.Errorf("%d calls passed under %s", passed[i].Load(), p.Name())
			}
		}
	})
}
