package approvals_test

import (
	"errors"
	"testing"
	"time"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

const patient = "?timeout=30s"

func startPair(t *testing.T, url string) (a, b replica) {
	return start(t, storetest.Redis(t, url)), start(t, storetest.Redis(t, url))
}

// retry repeats a call for as long as the store is unavailable.
func retry(t *testing.T, call func() error) (err error) {
	t.Helper()
	redistest.Eventually(t, "the store", func() bool {
		err = call()
		return !errors.Is(err, store.ErrUnavailable)
	})
	return err
}

func awaitStore(t *testing.T, replicas ...replica) {
	t.Helper()
	for _, r := range replicas {
		must(t, retry(t, func() error { _, err := r.List(t.Context(), reviewer, approvals.Query{}); return err }))
	}
}

func TestARestartOrFailoverLosesNoHoldAndPassesNothingTwice(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*testing.T) (url string, fault func()){
		"restart": func(t *testing.T) (string, func()) {
			server := redistest.Start(t, redistest.Durable...)
			return server.URL() + patient, server.Restart
		},
		"sentinel": func(t *testing.T) (string, func()) {
			group := redistest.StartSentinel(t)
			return group.URL() + patient, group.Failover
		},
		"cluster": func(t *testing.T) (string, func()) {
			cluster := redistest.StartCluster(t)
			return cluster.URL() + "&timeout=30s", func() {
				for _, node := range cluster.Nodes {
					node.Restart()
				}
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, fault := setUp(t)
			a, b := startPair(t, url)
			if allowed := redeemAtOnce(t, a, b, -1); allowed != 1 {
				t.Errorf("%d calls passed", allowed)
			}
			ids := a.openMany(50)
			_, spent := a.approved(0)
			_, unspent := a.approved(1)
			w := b.watch(agent, "", ids[1])
			cursor := w.want(ids[1], approvals.Approved).Cursor
			must(t, b.redeem(spent, 0))

			fault()
			wantError(t, "the spent token", retry(t, func() error { return a.redeem(spent, 0) }), approvals.ErrTokenUsed)
			wantError(t, "the unspent token", retry(t, func() error { return b.redeem(unspent, 1) }), approvals.ErrTokenInvalid)
			for _, id := range ids[1:] {
				b.wantState(id, approvals.Pending)
			}
			_, err := w.next()
			wantError(t, "the watcher", err, approvals.ErrCursorTooOld)
			_, err = a.Watch(t.Context(), agent, nil, cursor)
			wantError(t, "its cursor", err, approvals.ErrCursorTooOld)
			if allowed := redeemAtOnce(t, a, b, 1); allowed != 1 {
				t.Errorf("%d calls passed on the new approval", allowed)
			}
		})
	}
}

func TestASpentTokenStaysSpentWhenRedisForgetsIt(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a, b := startPair(t, server.URL()+patient)
	ids := a.openMany(60) // more than the sweeper takes at once
	for _, id := range ids {
		must(t, a.resolve(id, true))
	}
	_, token := a.get(ids[0])
	server.Do("SAVE")
	must(t, a.redeem(token, 0))
	server.Restart()

	wantError(t, "the spent token", retry(t, func() error { return b.redeem(token, 0) }), approvals.ErrTokenInvalid)
	awaitStore(t, a)
	if got := a.list(reviewer, approvals.Query{State: approvals.Pending}); len(got) != len(ids) {
		t.Errorf("%d approvals returned to pending, want %d", len(got), len(ids))
	}
	if got, _ := a.get(ids[0]); !got.Reopened || got.Reviewer != "" {
		t.Errorf("got %+v, want a reopened hold", got)
	}
	id, fresh := a.approved(0)
	wantError(t, "the spent token, approved again", b.redeem(token, 0), approvals.ErrTokenInvalid)
	must(t, b.redeem(fresh, 0))
	if id != ids[0] {
		t.Error("the call got another hold")
	}
}

func TestARestartBetweenReadAndCommitSpendsNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Durable...)
	st := &skewed{Store: storetest.Redis(t, server.URL()+patient)}
	r := adopt(t, approvals.NewWithoutSweeper(st, 1000))
	id, token := r.approved(1)
	st.beforeCommit = server.Restart
	wantError(t, "the token", r.redeem(token, 1), approvals.ErrTokenInvalid)
	r.wantState(id, approvals.Pending)
	_, token = r.approved(1)
	must(t, r.redeem(token, 1))
}

func TestALostReplyChangesNothing(t *testing.T) {
	t.Parallel()
	proxy := redistest.Start(t).Proxy()
	r := adopt(t, approvals.NewWithoutSweeper(storetest.Redis(t, proxy.URL()+patient), 1000))
	w := r.watch(reviewer, "")
	proxy.LoseReply("commit")
	id := r.open(request(1)).ID
	w.want(id, approvals.Pending)
	proxy.LoseReply("commit")
	if _, first, err := r.Resolve(t.Context(), approvals.Resolution{ID: id, Approve: true}); err != nil || !first {
		t.Errorf("the resolution gave %v and %v", first, err)
	}
	_, token := r.get(id)
	proxy.LoseReply("commit")
	must(t, r.redeem(token, 1))
	wantError(t, "a second use", r.redeem(token, 1), approvals.ErrTokenUsed)
	w.want(id, approvals.Approved)
	w.want(id, approvals.Used)
	w.want(r.open(request(2)).ID, approvals.Pending)
	if proxy.Lost() != 3 {
		t.Errorf("%d replies were lost, want 3", proxy.Lost())
	}
}

func TestAHungRedisDeniesAndThenGoesOn(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	a := start(t, storetest.Redis(t, server.URL()+patient))
	hasty := start(t, storetest.Redis(t, server.URL()+"?timeout=2s"))
	id, token := a.approved(1)
	w := hasty.watch(agent, "")
	w.want(id, approvals.Approved)

	resume := server.Hang()
	wantError(t, "redeem", hasty.redeem(token, 1), store.ErrUnavailable)
	_, err := hasty.Open(t.Context(), request(2))
	wantError(t, "open", err, store.ErrUnavailable)
	resume()

	// Redis may yet run the redemption that was given up on, but only one spends the token.
	if err := a.redeem(token, 1); err != nil {
		wantError(t, "redeem", err, approvals.ErrTokenUsed)
	}
	wantError(t, "a second use", retry(t, func() error { return hasty.redeem(token, 1) }), approvals.ErrTokenUsed)
	w.want(id, approvals.Used)
}

func TestAFullRedisRefusesNewHoldsAndFinishesOldOnes(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, redistest.Durable...)
	a, b := startPair(t, server.URL()+patient)
	id := a.open(request(1)).ID
	w := b.watch(reviewer, "")
	w.want(id, approvals.Pending)

	server.Do("CONFIG", "SET", "maxmemory", "1")
	_, err := a.Open(t.Context(), request(2))
	wantError(t, "a new hold", err, store.ErrUnavailable)
	if allowed := redeemAtOnce(t, a, b, 1); allowed != 1 {
		t.Errorf("%d calls passed", allowed)
	}
	server.Do("CONFIG", "SET", "maxmemory", "0")
	w.want(id, approvals.Approved)
	w.want(id, approvals.Used)
	w.want(a.open(request(2)).ID, approvals.Pending)
}

func TestADamagedRecordLetsNothingThroughAndStopsNothingElse(t *testing.T) {
	eachWithClock(t, func(t *testing.T, r replica, clock *skewed) {
		id, token := r.approved(1)
		sound := r.open(request(2)).ID
		found, err := clock.Get(t.Context(), "hold:"+id)
		must(t, err)
		for size := len(found.Records[0].Value) - 1; size >= 0; size -= 13 {
			tx := &store.Tx{}
			tx.Put("hold:"+id, found.Records[0].Value[:size], 0)
			_, err := clock.Commit(t.Context(), tx)
			must(t, err)
			wantError(t, "a cut record", r.redeem(token, 1), store.ErrUnavailable)
		}
		clock.advance(2 * time.Hour)
		if got := r.list(reviewer, approvals.Query{}); len(got) != 1 || got[0] != sound {
			t.Errorf("got %v, want the sound hold", got)
		}
	})
}
