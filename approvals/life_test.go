package approvals_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestFromHoldToSpentToken(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		call := request(1)
		opened := a.open(call)
		if got, _ := b.get(opened.ID); !reflect.DeepEqual(got, opened) || !reflect.DeepEqual(got.Details, call.Details) ||
			got.Arguments != call.Arguments || got.ExpiresAt.Sub(got.CreatedAt) != time.Hour {
			t.Errorf("opened %+v, and read %+v", opened, got)
		}
		for i, r := range []replica{b, a} {
			if again := r.open(call); again.ID != opened.ID {
				t.Errorf("the same call got another hold")
			}
			got, first, err := r.Resolve(t.Context(), approvals.Resolution{ID: opened.ID, Approve: true, Reviewer: []string{"ana", "bo"}[i]})
			if err != nil || first != (i == 0) || got.Reviewer != "ana" || got.ExpiresAt.Sub(got.ResolvedAt) != time.Hour {
				t.Errorf("approval %d: got %+v, %v, %v", i, got, first, err)
			}
		}
		wantError(t, "a rejection afterwards", a.resolve(opened.ID, false), approvals.ErrContradiction)
		_, token := a.get(opened.ID)
		must(t, b.redeem(token, 1))
		wantError(t, "a second use", a.redeem(token, 1), approvals.ErrTokenUsed)
		wantError(t, "a late repeat", a.resolve(opened.ID, true), nil)
		a.wantState(opened.ID, approvals.Used)
		if got, _ := a.get(opened.ID); got.Arguments != call.MaskedArguments || !got.Masked {
			t.Errorf("a finished hold shows %s", got.Arguments)
		}
		if next := a.open(call); next.ID == opened.ID || next.State != approvals.Pending {
			t.Errorf("the call again got %+v, want a new hold", next)
		}
	})
}

func TestATokenIsBoundToItsCall(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		id, token := a.approved(1)
		for name, change := range map[string]func(*approvals.Call){
			"key":       func(c *approvals.Call) { c.Owner = "key-2" },
			"no key":    func(c *approvals.Call) { c.Owner = "" },
			"agent":     func(c *approvals.Call) { c.AgentID = "" },
			"run":       func(c *approvals.Call) { c.RunID += "0" },
			"policy":    func(c *approvals.Call) { c.Policy = "other" },
			"tool":      func(c *approvals.Call) { c.Tool = "payment.refund" },
			"arguments": func(c *approvals.Call) { c.ArgumentsDigest[31]++ },
			"boundary":  func(c *approvals.Call) { c.AgentID, c.RunID = c.AgentID+c.RunID, "" },
		} {
			other := request(1)
			change(&other.Call)
			_, err := b.Redeem(t.Context(), token, other.Call)
			wantError(t, name, err, approvals.ErrTokenInvalid)
			_, err = b.RedeemApproved(t.Context(), other.Call)
			wantError(t, name, err, approvals.ErrNotApproved)
			if b.open(other).ID == id {
				t.Errorf("%s: another call shares the hold", name)
			}
		}
		_, another := a.approved(2)
		for _, bad := range []string{"", id, token[:36], token + "0", token[:36] + another[36:], another, "tgt_" + strings.Repeat("0", 64)} {
			wantError(t, bad, b.redeem(bad, 1), approvals.ErrTokenInvalid)
		}
		must(t, b.redeem(token, 1))
	})
}

func TestRedeemingWithoutAToken(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		redeem := func() error { _, err := b.RedeemApproved(t.Context(), request(1).Call); return err }
		a.open(request(1))
		wantError(t, "while pending", redeem(), approvals.ErrNotApproved)
		_, token := a.approved(1)
		must(t, redeem())
		wantError(t, "again", redeem(), approvals.ErrNotApproved)
		wantError(t, "the token", a.redeem(token, 1), approvals.ErrTokenUsed)
		must(t, a.resolve(a.open(request(1)).ID, false))
		wantError(t, "rejected", redeem(), approvals.ErrNotApproved)
	})
}

func TestWhoSeesWhat(t *testing.T) {
	eachPair(t, func(t *testing.T, a, _ replica) {
		keyed, _ := a.approved(1)
		call := request(1)
		call.Owner = ""
		keyless := a.open(call).ID
		must(t, a.resolve(keyless, true))
		for _, test := range []struct {
			viewer approvals.Viewer
			id     string
			token  bool
			err    error
		}{
			{agent, keyed, true, nil},
			{agent, keyless, false, approvals.ErrNotFound},
			{approvals.Viewer{Owner: "key-"}, keyed, false, approvals.ErrNotFound},
			{approvals.Viewer{}, keyed, false, approvals.ErrNotFound},
			{approvals.Viewer{}, keyless, true, nil},
			{reviewer, keyed, false, nil},
			{reviewer, keyless, false, nil},
			{reviewer, strings.Repeat("x", 9999), false, approvals.ErrNotFound},
		} {
			_, token, err := a.Get(t.Context(), test.viewer, test.id, 0)
			if wantError(t, "get", err, test.err); (token != "") != test.token {
				t.Errorf("%+v got the token %q", test.viewer, token)
			}
		}
		for viewer, want := range map[approvals.Viewer][]string{agent: {keyed}, reviewer: {keyless, keyed}, {Owner: "key-"}: nil} {
			if got := a.list(viewer, approvals.Query{}); !slices.Equal(got, want) {
				t.Errorf("%+v lists %v, want %v", viewer, got, want)
			}
		}
		_, err := a.List(t.Context(), approvals.Viewer{}, approvals.Query{})
		wantError(t, "a keyless list", err, approvals.ErrMustNameHolds)
		_, err = a.Watch(t.Context(), approvals.Viewer{}, nil, "")
		wantError(t, "a keyless watch", err, approvals.ErrMustNameHolds)
		_, err = a.watch(approvals.Viewer{}, "", keyed).next()
		wantError(t, "watching another's hold", err, approvals.ErrNotFound)
	})
}

func TestTimeActsEvenIfTheSweeperIsLate(t *testing.T) {
	eachWithClock(t, func(t *testing.T, r replica, clock *skewed) {
		waiting, late, rejected := r.open(request(1)).ID, r.open(request(2)).ID, r.open(request(3)).ID
		must(t, r.resolve(rejected, false))
		clock.advance(50 * time.Minute)
		_, token := r.approved(2)
		if got := r.open(request(3)); got.ID != rejected || got.State != approvals.Rejected || got.Comment != "seen" {
			t.Errorf("the rejected call again got %+v", got)
		}
		wantError(t, "approving after a rejection", r.resolve(rejected, true), approvals.ErrContradiction)

		clock.advance(50 * time.Minute)
		r.wantState(waiting, approvals.Expired)
		r.wantState(late, approvals.Approved)
		wantError(t, "resolving too late", r.resolve(waiting, true), approvals.ErrExpired)
		w := r.watch(reviewer, "")
		w.want(late, approvals.Approved)
		again := r.open(request(1)).ID
		w.want(waiting, approvals.Expired)
		w.want(again, approvals.Pending)
		r.wantState(r.open(request(3)).ID, approvals.Pending)

		clock.beforeCommit = func() { clock.advance(11 * time.Minute) }
		wantError(t, "a token that runs out between read and commit", r.redeem(token, 2), approvals.ErrExpired)
		if got := r.list(agent, approvals.Query{State: approvals.Expired}); !slices.Equal(got, []string{late, waiting}) {
			t.Errorf("the expired holds are %v", got)
		}
	})
}

func TestRecordsStayThirtyDaysAndLeaveNothing(t *testing.T) {
	eachWithClock(t, func(t *testing.T, r replica, clock *skewed) {
		ids := r.openMany(100)
		_, token := r.approved(0)
		must(t, r.redeem(token, 0))
		must(t, r.resolve(ids[1], false))
		clock.advance(approvals.Retention - time.Minute)
		must(t, r.Sweep(t.Context()))
		if got := r.list(agent, approvals.Query{State: approvals.Expired}); len(got) != 98 {
			t.Errorf("%d holds expired, want 98", len(got))
		}
		r.wantState(ids[0], approvals.Used)
		clock.advance(2 * time.Hour)
		must(t, r.Sweep(t.Context()))
		for _, id := range ids {
			_, _, err := r.Get(t.Context(), agent, id, 0)
			wantError(t, "a forgotten hold", err, approvals.ErrNotFound)
		}
		wantError(t, "its token", r.redeem(token, 0), approvals.ErrTokenInvalid)
		if left, err := clock.Range(t.Context(), store.Range{Index: "holds", Limit: 9}); err != nil || len(left) > 0 {
			t.Errorf("the index still has %q (%v)", left, err)
		}
	})
}

func TestNoUnmaskedCopyOutlastsAHold(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "rdbcompression no")
	clock := &skewed{Store: storetest.Redis(t, server.URL()+"?timeout=30s")}
	r := adopt(t, approvals.NewWithoutSweeper(clock, 1000))
	copies := func() (n int) {
		for _, key := range server.Client.Keys(t.Context(), "*").Val() {
			n += strings.Count(server.Client.Dump(t.Context(), key).Val(), password)
		}
		return n
	}
	ids := r.openMany(4)
	_, token := r.approved(0)
	r.approved(1)
	if got := copies(); got != 4 {
		t.Errorf("4 live holds have %d copies", got)
	}
	must(t, r.redeem(token, 0))
	must(t, r.resolve(ids[2], false))
	clock.advance(2 * time.Hour)
	must(t, r.Sweep(t.Context()))
	if got := copies(); got != 0 {
		t.Errorf("finished holds have %d copies", got)
	}
}

func TestTheCapOnPendingHolds(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		ids := a.openMany(approvals.MaxPending)
		_, err := b.Open(t.Context(), request(-1))
		wantError(t, "one more", err, approvals.ErrTooManyHolds)
		if b.open(request(0)).ID != ids[0] {
			t.Error("a call that is held already got another hold")
		}
		other := request(-1)
		other.Owner = "key-2"
		b.open(other)
		must(t, a.resolve(ids[0], true))
		b.open(request(-1))
		_, err = b.Open(t.Context(), request(-2))
		wantError(t, "one more than was freed", err, approvals.ErrTooManyHolds)
	})
}

func TestTheCapOnPendingBytes(t *testing.T) {
	eachWithClock(t, func(t *testing.T, r replica, clock *skewed) {
		large := request(0)
		large.Arguments = strings.Repeat("x", approvals.MaxArguments)
		for range 64 {
			large.ArgumentsDigest[0]++
			r.open(large)
		}
		_, err := r.Open(t.Context(), request(1))
		wantError(t, "a few bytes more", err, approvals.ErrTooManyHolds)
		if page, err := r.List(t.Context(), agent, approvals.Query{}); err != nil || len(page.Approvals) != 2 || page.NextPageToken == "" {
			t.Errorf("a page has %d MiB (%v), want 2 and more to come", len(page.Approvals), err)
		}
		clock.advance(2 * time.Hour)
		r.open(large) // takes the room of its expired self
		must(t, r.Sweep(t.Context()))
		r.open(request(1))
	})
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	r := start(t, storetest.Bolt(t))
	for name, test := range map[string]struct {
		spoil func(*approvals.Request)
		want  error
	}{
		"arguments": {func(r *approvals.Request) { r.Arguments = strings.Repeat("x", 1<<20+1) }, approvals.ErrTooLarge},
		"run id":    {func(r *approvals.Request) { r.RunID = strings.Repeat("x", 1<<20) }, approvals.ErrTooLarge},
		"no mask":   {func(r *approvals.Request) { r.MaskedArguments = "" }, approvals.ErrInvalid},
		"no digest": {func(r *approvals.Request) { r.ArgumentsDigest = [32]byte{} }, approvals.ErrInvalid},
		"ttl":       {func(r *approvals.Request) { r.TTL = -1 }, approvals.ErrInvalid},
	} {
		call := request(1)
		test.spoil(&call)
		_, err := r.Open(t.Context(), call)
		wantError(t, name, err, test.want)
	}
	id := r.open(request(1)).ID
	for _, comment := range []string{strings.Repeat("x", approvals.MaxComment+1), "\xff"} {
		_, _, err := r.Resolve(t.Context(), approvals.Resolution{ID: id, Comment: comment})
		wantError(t, "comment", err, approvals.ErrInvalid)
	}
	for _, query := range []approvals.Query{{PageToken: "?"}, {PageToken: "AAAA"}, {PageSize: -1}, {State: 9}} {
		_, err := r.List(t.Context(), reviewer, query)
		wantError(t, "query", err, approvals.ErrInvalid)
	}
	_, err := r.Watch(t.Context(), reviewer, nil, "nonsense")
	wantError(t, "cursor", err, approvals.ErrInvalid)
	r.wantState(id, approvals.Pending)
}

func TestPaging(t *testing.T) {
	eachPair(t, func(t *testing.T, a, b replica) {
		want := map[approvals.State][]string{}
		for i := range 21 {
			id, state := a.open(request(i)).ID, approvals.Pending+approvals.State(i%3)
			if state != approvals.Pending {
				must(t, a.resolve(id, state == approvals.Approved))
			}
			want[state], want[0] = slices.Insert(want[state], 0, id), slices.Insert(want[0], 0, id)
		}
		for state := range approvals.Used + 1 {
			for _, size := range []int{0, 1, 7, 1 << 30} {
				if got := b.list(reviewer, approvals.Query{State: state, PageSize: size}); !slices.Equal(got, want[state]) {
					t.Errorf("%s by %d: got %v, want %v", state, size, got, want[state])
				}
			}
		}
	})
}
