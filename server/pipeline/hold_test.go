package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

const holdPolicy = "rules: [{tool_name_glob: deploy, verdict: pending_approval}, {tool_name_glob: drop, verdict: deny}]\n"

// holding returns a pipeline whose holds have no background work, so that every use of the store is a call's.
func holding(t *testing.T, text string, st store.Store) *Pipeline {
	policy, err := engine.Load("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	quiet := slog.New(slog.DiscardHandler)
	holds := approvals.New(st, approvals.Config{Logger: quiet})
	holds.Close()
	return New(Config{Policies: onePolicy{policy}, Holds: holds, Logger: quiet})
}

// failingStore counts reads and commits, and fails them.
type failingStore struct {
	store.Store
	trips atomic.Int32
}

func (s *failingStore) Get(context.Context, ...string) (store.Snapshot, error) {
	s.trips.Add(1)
	return store.Snapshot{}, store.Unavailable(errors.New("hung"))
}

func (s *failingStore) Commit(ctx context.Context, _ *store.Tx) (store.Version, error) {
	_, err := s.Get(ctx)
	return 0, err
}

func TestOnlyAnEnforcedHoldUsesTheStore(t *testing.T) {
	st := &failingStore{Store: storetest.Bolt(t)}
	enforcing, shadowing := holding(t, holdPolicy, st), holding(t, holdPolicy+"shadow_mode: true", st)
	st.trips.Store(0)
	for _, token := range []string{"", "tgt_" + strings.Repeat("0", 64)} {
		for _, c := range []struct {
			pipeline *Pipeline
			call     engine.Call
			allowed  bool
		}{
			{enforcing, engine.Call{Tool: "read"}, true},
			{enforcing, engine.Call{Tool: "drop"}, false},
			{enforcing, engine.Call{Tool: "deploy", Arguments: "{"}, false},
			{enforcing, engine.Call{Tool: "deploy", Surface: engine.Inbound}, true},
			{shadowing, engine.Call{Tool: "deploy"}, true},
		} {
			got := c.pipeline.Decide(t.Context(), keys.Anonymous(), &Request{Call: c.call, ApprovalToken: token, RedeemApproved: true})
			if got.GetAllowed() != c.allowed || got.GetApprovalId() != "" || st.trips.Load() > 0 {
				t.Fatalf("%+v: %v after %d round trips", c.call, got, st.trips.Load())
			}
		}
	}
}

func TestABatchWaitsForAFailingStoreOnce(t *testing.T) {
	st := &failingStore{Store: storetest.Bolt(t)}
	p, deploy := holding(t, holdPolicy, st), Request{Call: engine.Call{Tool: "deploy"}}
	st.trips.Store(0)
	got := p.DecideBatch(t.Context(), keys.Anonymous(), []Request{deploy, deploy, {Call: engine.Call{Tool: "read"}}})
	if st.trips.Load() != 1 || got[1].GetReasonCode() != CodeStoreUnavailable || !got[2].GetAllowed() {
		t.Errorf("%v after %d round trips", got, st.trips.Load())
	}
}

func TestAnIdenticalRetryPassesOnceWithoutAToken(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		replicas := []*Pipeline{holding(t, holdPolicy, a), holding(t, holdPolicy, b)}
		caller, retry := keys.Anonymous(), &Request{Call: engine.Call{Tool: "deploy"}, RedeemApproved: true}
		for range 20 {
			id := replicas[0].Decide(t.Context(), caller, retry).GetApprovalId()
			if _, _, err := replicas[1].config.Holds.Resolve(t.Context(), approvals.Resolution{ID: id, Approve: true}); err != nil {
				t.Fatal(err)
			}
			stranger := &keys.Caller{ID: "key_other", Role: keys.Agent}
			if replicas[0].Decide(t.Context(), stranger, retry).GetAllowed() || replicas[0].Decide(t.Context(), caller, &Request{Call: retry.Call}).GetAllowed() {
				t.Fatal("another caller, or a call without the option, has passed")
			}
			var allowed atomic.Int32
			var racers sync.WaitGroup
			for i := range 10 {
				racers.Go(func() {
					if got := replicas[i%2].Decide(t.Context(), caller, retry); got.GetAllowed() {
						allowed.Add(1)
					} else if got.GetApprovalId() == "" || got.GetApprovalId() == id {
						t.Errorf("a later retry got no hold of its own: %v", got)
					}
				})
			}
			if racers.Wait(); allowed.Load() != 1 {
				t.Fatalf("%d retries passed", allowed.Load())
			}
		}
	})
}
