package e2e_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

func TestFiftyRedemptionsOverTwoReplicasGiveOneAllow(t *testing.T) {
	t.Parallel()
	config := servertest.Config{Policy: policy, Redis: patiently(redistest.Start(t))}
	a, b := servertest.Start(t, config), servertest.Start(t, config)
	agents, admin := []client{dial(t, a, ""), dial(t, b, "")}, dial(t, b, servertest.AdminKey)
	for round := range 200 {
		call := withToken(deploy(round), agents[round%2].token(deploy(round), admin))
		var allowed, refused atomic.Int32
		var racers sync.WaitGroup
		start := make(chan struct{})
		for i := range 50 {
			racers.Go(func() {
				<-start
				if got, _ := agents[i%2].Decide(t.Context(), call); got.GetAllowed() {
					allowed.Add(1)
				} else if got.GetReasonCode() == "approval_token_used" {
					refused.Add(1)
				}
			})
		}
		close(start)
		if racers.Wait(); allowed.Load() != 1 || refused.Load() != 49 {
			t.Fatalf("round %d: %d allowed, %d refused as used", round, allowed.Load(), refused.Load())
		}
	}
}

func TestAKillAfterEachStepLosesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		receiver := startReceiver(t)
		receiver.down.Store(true)
		s := servertest.Start(t, receiver.configure(servertest.Config{Policy: policy, Redis: redis}))
		agent, admin := dialBoth(t, s)
		crash := func() { s = s.Restart(); agent, admin = dialBoth(t, s) }

		id := agent.hold(deploy(1))
		cursor := admin.watch("").next(id, pending).GetCursor()
		crash()
		if agent.hold(deploy(1)) != id {
			t.Fatal("the hold was lost")
		}
		admin.resolve(id, approve, "")
		crash()
		call := withToken(deploy(1), agent.get(id, approved).GetApprovalToken())
		agent.expect(call, "approval_granted")
		crash()
		agent.expect(call, "approval_token_used")

		resumed := admin.watch(cursor)
		resumed.next(id, approved)
		resumed.next(id, used)
		receiver.down.Store(false)
		receiver.await("approval.requested", id)
		receiver.await("approval.resolved", id)
	})
}

// progress is what the server has acknowledged of one call.
type progress struct {
	call      *v1.DecideRequest
	id, token string
	approved  bool
	// passes counts allows. One more may have been lost with its reply.
	passes int
}

// advance takes the call through its life, until the server fails.
func (p *progress) advance(agent, admin client) error {
	ctx := agent.tb.Context()
	held, err := agent.Decide(ctx, p.call)
	if p.id = held.GetApprovalId(); err != nil {
		return err
	}
	_, err = admin.ResolveApproval(ctx, &v1.ResolveApprovalRequest{ApprovalId: p.id, Resolution: approve})
	if p.approved = err == nil; err != nil {
		return err
	}
	found, err := agent.GetApproval(ctx, longPoll(p.id))
	if p.token = found.GetApprovalToken(); err != nil {
		return err
	}
	return p.redeem(agent)
}

func (p *progress) redeem(agent client) error {
	got, err := agent.Decide(agent.tb.Context(), withToken(p.call, p.token))
	if got.GetAllowed() {
		p.passes++
	}
	return err
}

// traffic runs calls from eight agents, and kills the server in their midst.
func traffic(t *testing.T, s *servertest.Server, numbers *atomic.Int64) (calls []*progress) {
	agent, admin := dialBoth(t, s)
	var mu sync.Mutex
	var agents sync.WaitGroup
	last := numbers.Load() + 40
	for range 8 {
		agents.Go(func() {
			for err := error(nil); err == nil; {
				p := &progress{call: deploy(int(numbers.Add(1)))}
				err = p.advance(agent, admin)
				mu.Lock()
				calls = append(calls, p)
				mu.Unlock()
			}
		})
	}
	redistest.Eventually(t, "traffic", func() bool { return numbers.Load() > last })
	s.Kill()
	agents.Wait()
	return calls
}

func TestKillsUnderTrafficLoseNoHoldAndPassNothingTwice(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		s := servertest.Start(t, servertest.Config{Policy: policy, Redis: redis})
		agent, admin := dialBoth(t, s)
		first := agent.hold(deploy(0))
		cursor := admin.watch("").next(first, pending).GetCursor()
		seen := map[string][]v1.ApprovalState{}
		follow := func(w watcher, until string) {
			for update, err := w.Recv(); err == nil && update.GetApproval().GetApprovalId() != until; update, err = w.Recv() {
				a := update.GetApproval()
				cursor, seen[a.GetApprovalId()] = update.GetCursor(), append(seen[a.GetApprovalId()], a.GetState())
			}
		}

		var numbers atomic.Int64
		var calls []*progress
		for range 5 {
			var following sync.WaitGroup
			watching := admin.watch(cursor)
			following.Go(func() { follow(watching, first) })
			calls = append(calls, traffic(t, s, &numbers)...)
			following.Wait()
			s = s.Restart()
			agent, admin = dialBoth(t, s)
		}

		for _, p := range calls {
			if p.id == "" {
				continue
			}
			found, err := agent.GetApproval(t.Context(), &v1.GetApprovalRequest{ApprovalId: p.id})
			check(t, err)
			state := found.GetApproval().GetState()
			if p.approved && state == pending || p.passes > 0 && state != used {
				t.Errorf("%+v went back to %v", p, state)
			}
			if state != used {
				admin.resolve(p.id, approve, "")
				p.token = agent.get(p.id, approved).GetApprovalToken()
			}
			if check(t, p.redeem(agent)); p.passes > 1 || state != used && p.passes == 0 {
				t.Errorf("%+v was %v after the kills", p, state)
			}
		}
		admin.resolve(first, reject, "")
		follow(admin.watch(cursor), first)
		for _, p := range calls {
			if got := seen[p.id]; p.id != "" && (len(got) != 3 || [3]v1.ApprovalState(got) != [3]v1.ApprovalState{pending, approved, used}) {
				t.Errorf("the watcher saw %v of %s", got, p.id)
			}
		}
	})
}

func TestWithoutRedisOnlyHoldsAreDenied(t *testing.T) {
	t.Parallel()
	for name, fail := range map[string]func(*redistest.Server) (mend func()){
		"hung": (*redistest.Server).Hang,
		"down": func(redis *redistest.Server) func() { redis.Kill(); return redis.Restart },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := redistest.Start(t, "appendonly yes", "appendfsync always")
			s := servertest.Start(t, servertest.Config{Policy: policy, Redis: redis.URL() + "?timeout=4s"})
			agent, admin := dialBoth(t, s)
			id, token := agent.hold(deploy(1)), agent.token(deploy(2), admin)
			mend := fail(redis)

			// Were each of these to wait for Redis, the batch would take half an hour.
			batch := new(v1.DecideBatchRequest)
			for n := range 333 {
				batch.Requests = append(batch.Requests, deploy(10+n), &v1.DecideRequest{ToolName: "db.read"}, &v1.DecideRequest{ToolName: "db.drop"})
			}
			answers, err := agent.DecideBatch(t.Context(), batch)
			check(t, err)
			stream, err := agent.DecideStream(t.Context())
			check(t, err)
			for _, request := range batch.Requests[:6] {
				check(t, stream.Send(request))
				answer, err := stream.Recv()
				check(t, err)
				answers.Responses = append(answers.Responses, answer)
			}
			for i, got := range answers.GetResponses() {
				want := []string{"store_unavailable", "default_verdict", "rule_matched"}[i%3]
				if got.GetReasonCode() != want || got.GetAllowed() != (i%3 == 1) || got.GetError().GetSkipRetry() != (i%3 == 2) {
					t.Fatalf("answer %d is %v", i, got)
				}
			}
			wantNone(t, agent.expect(withToken(deploy(2), token), "store_unavailable").String(), redis.Addr)
			wantCode(t, second(agent.GetApproval(t.Context(), longPoll(id))), codes.Unavailable)

			mend()
			redistest.Eventually(t, "the hold to be back", func() bool {
				got, _ := agent.Decide(t.Context(), deploy(1))
				return got.GetApprovalId() == id
			})
		})
	}
}
