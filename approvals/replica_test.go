package approvals_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestMain(m *testing.M) {
	// After failed dials, the pool of a closed go-redis client sleeps for up to a second more.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/redis/go-redis/v9/internal/pool.(*ConnPool).tryDial"))
}

const password = "hunter2"

var (
	agent    = approvals.Viewer{Owner: "key-1"}
	reviewer = approvals.Viewer{Reviewer: true}
)

// request is the nth of many distinct calls by agent, each with a password in it.
func request(n int) approvals.Request {
	const arguments = `{"account":"acct_%d","amount_cents":250000,"memo":"refund for a damaged parcel","password":%q}`
	text := fmt.Sprintf(arguments, n, password)
	return approvals.Request{
		Call: approvals.Call{
			Owner: agent.Owner, AgentID: "support", RunID: "run-7", Policy: "payments", Tool: "payment.transfer",
			ArgumentsDigest: sha256.Sum256([]byte(text)),
		},
		Details: approvals.Details{
			OwnerName: "support desk", DecisionID: "d-1", PolicyVersion: "3f9a1c", RuleLabel: "large payments",
			RuleDigest: "77aa01", Reason: "a person must approve large payments", RiskFactors: []string{"money", "argument:$.amount_cents"},
		},
		Arguments: text, MaskedArguments: fmt.Sprintf(arguments, n, "[redacted]"),
	}
}

// replica is a service, with calls that must succeed.
type replica struct {
	*approvals.Service
	tb testing.TB
}

func start(tb testing.TB, st store.Store) replica {
	return adopt(tb, approvals.New(st, approvals.Config{Logger: slog.New(slog.DiscardHandler)}))
}

func adopt(tb testing.TB, service *approvals.Service) replica {
	tb.Cleanup(service.Close)
	return replica{service, tb}
}

// eachPair runs a test on two replicas of each back end.
func eachPair(t *testing.T, test func(t *testing.T, a, b replica)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, a, b store.Store) { test(t, start(t, a), start(t, b)) })
}

// eachWithClock runs a test on a replica whose time it moves, and which sweeps only when told.
func eachWithClock(t *testing.T, test func(t *testing.T, r replica, st *skewed)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		st := &skewed{Store: a}
		test(t, adopt(t, approvals.NewWithoutSweeper(st, 1000)), st)
	})
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, what string, got, want error) {
	tb.Helper()
	if !errors.Is(got, want) {
		tb.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r replica) open(request approvals.Request) approvals.Approval {
	r.tb.Helper()
	approval, err := r.Open(r.tb.Context(), request)
	must(r.tb, err)
	return approval
}

// openMany opens the first n requests, many at a time.
func (r replica) openMany(n int) []string {
	ids := make([]string, n)
	inParallel(64, func(worker int) {
		for i := worker; i < n; i += 64 {
			approval, err := r.Open(r.tb.Context(), request(i))
			wantError(r.tb, "open", err, nil)
			ids[i] = approval.ID
		}
	})
	return ids
}

func (r replica) resolve(id string, approve bool) error {
	_, _, err := r.Resolve(r.tb.Context(), approvals.Resolution{ID: id, Approve: approve, Reviewer: "ana", Comment: "seen"})
	return err
}

func (r replica) get(id string) (approvals.Approval, string) {
	r.tb.Helper()
	approval, token, err := r.Get(r.tb.Context(), agent, id, 0)
	must(r.tb, err)
	return approval, token
}

// approved takes the nth request as far as its token.
func (r replica) approved(n int) (id, token string) {
	r.tb.Helper()
	id = r.open(request(n)).ID
	must(r.tb, r.resolve(id, true))
	_, token = r.get(id)
	return id, token
}

func (r replica) redeem(token string, n int) error {
	_, err := r.Redeem(r.tb.Context(), token, request(n).Call)
	return err
}

func (r replica) wantState(id string, want approvals.State) {
	r.tb.Helper()
	if got, token := r.get(id); got.State != want || (token != "") != (want == approvals.Approved) {
		r.tb.Errorf("got a hold that is %s with token %q, want it %s", got.State, token, want)
	}
}

// list reads every page, and returns the ids.
func (r replica) list(viewer approvals.Viewer, query approvals.Query) (ids []string) {
	r.tb.Helper()
	for {
		page, err := r.List(r.tb.Context(), viewer, query)
		must(r.tb, err)
		for _, approval := range page.Approvals {
			ids = append(ids, approval.ID)
		}
		if query.PageToken = page.NextPageToken; query.PageToken == "" {
			return ids
		}
	}
}

type watcher struct {
	*approvals.Watcher
	tb testing.TB
}

func (r replica) watch(viewer approvals.Viewer, cursor string, ids ...string) watcher {
	r.tb.Helper()
	w, err := r.Watch(r.tb.Context(), viewer, ids, cursor)
	must(r.tb, err)
	r.tb.Cleanup(w.Close)
	return watcher{w, r.tb}
}

func (w watcher) next() (approvals.Update, error) {
	ctx, cancel := context.WithTimeout(w.tb.Context(), time.Minute)
	defer cancel()
	return w.Next(ctx)
}

func (w watcher) want(id string, state approvals.State) approvals.Update {
	w.tb.Helper()
	update, err := w.next()
	if err != nil || update.Approval.ID != id || update.Approval.State != state {
		w.tb.Fatalf("got %s %s and %v, want %s %s", update.Approval.ID, update.Approval.State, err, id, state)
	}
	return update
}

// inParallel releases n goroutines at once, and waits for them.
func inParallel(n int, work func(i int)) {
	var group sync.WaitGroup
	gate := make(chan struct{})
	for i := range n {
		group.Go(func() { <-gate; work(i) })
	}
	close(gate)
	group.Wait()
}

// skewed is a real store whose clock a test can put forward.
type skewed struct {
	store.Store
	lead atomic.Int64
	// beforeCommit, if set, is called once, between a read and the commit that follows.
	beforeCommit func()
}

func (s *skewed) advance(d time.Duration) { s.lead.Add(int64(d)) }

func (s *skewed) skew(stamp store.Stamp) store.Stamp {
	stamp.Time = stamp.Time.Add(time.Duration(s.lead.Load()))
	return stamp
}

func (s *skewed) Now() store.Stamp { return s.skew(s.Store.Now()) }

func (s *skewed) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	found, err := s.Store.Get(ctx, keys...)
	found.Stamp = s.skew(found.Stamp)
	return found, err
}

func (s *skewed) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	if hook := s.beforeCommit; hook != nil {
		s.beforeCommit = nil
		hook()
	}
	if !tx.Before.IsZero() {
		tx.Before = tx.Before.Add(-time.Duration(s.lead.Load()))
	}
	version, err := s.Store.Commit(ctx, tx)
	if conflict := store.AsConflict(err); conflict != nil {
		conflict.Stamp = s.skew(conflict.Stamp)
	}
	return version, err
}
