package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// Each version of this policy has a label of its own, which ends in the verdict that goes with it.
const soakPolicy = `default_verdict: allow
rules:
  - {label: %s, tool_name_glob: probe, verdict: %s}
  - {label: deploys, tool_name_glob: deploy.*, verdict: pending_approval, approval_ttl: 20s}
budgets:
  - {label: payments, tool_name_glob: pay, sum: $.cents, max: 1000, per: run, window: 2m, verdict: deny}
`

// An RPC may fail at any time, so the traffic checks only what an answer must never be.

func (s *soak) changePolicy(ctx context.Context, n int) {
	verdict := []string{"allow", "deny", "audit"}[n%3]
	label := fmt.Sprintf("%d-%s", n, verdict)
	put, err := v1.NewPolicyServiceClient(s.replica(n).admin).PutPolicy(ctx,
		&v1.PutPolicyRequest{Name: "default", Document: fmt.Sprintf(soakPolicy, label, verdict)})
	if err == nil {
		s.changes.Add(1)
		s.sawLabel(strconv.FormatInt(put.GetPolicy().GetVersion(), 10), label)
	}
}

func (s *soak) sawLabel(version, label string) {
	if first, _ := s.labels.LoadOrStore(version, label); first != label {
		s.t.Errorf("version %s has the rules %s and %s", version, first, label)
	}
}

func (s *soak) count(calls int, err error) {
	if err == nil {
		s.answered.Add(int64(calls))
	} else {
		s.unanswered.Add(int64(calls))
	}
}

func (s *soak) decide(ctx context.Context, n int, request *v1.DecideRequest) *v1.DecideResponse {
	answer, err := v1.NewDecisionServiceClient(s.replica(n).agent).Decide(ctx, request)
	s.count(1, err)
	return answer
}

func probeCall(n int) *v1.DecideRequest {
	text := strings.Repeat("words ", []int{20, 20, 20, 20, 20, 20, 2000}[n%7])
	return &v1.DecideRequest{ToolName: "probe", ArgumentsJson: fmt.Sprintf(`{"n":%d,"text":%q}`, n, text), RunId: fmt.Sprint("probes-", n/20)}
}

func (s *soak) checkProbes(answers ...*v1.DecideResponse) {
	for _, answer := range answers {
		if answer.GetPolicyVersion() == "" { // No answer, or the first version has not reached this replica.
			continue
		}
		s.sawLabel(answer.GetPolicyVersion(), answer.GetRuleLabel())
		if _, verdict, _ := strings.Cut(answer.GetRuleLabel(), "-"); answer.GetVerdict().String() != "VERDICT_"+strings.ToUpper(verdict) {
			s.t.Errorf("the verdict is not that of the rule: %v", answer)
		}
	}
}

func (s *soak) probe(ctx context.Context, n int) { s.checkProbes(s.decide(ctx, n, probeCall(n))) }

func (s *soak) probeInBatch(ctx context.Context, n int) {
	batch := &v1.DecideBatchRequest{Requests: slices.Repeat([]*v1.DecideRequest{probeCall(7 * n)}, 32)}
	answers, err := v1.NewDecisionServiceClient(s.replica(n).agent).DecideBatch(ctx, batch)
	s.count(32, err)
	s.checkProbes(answers.GetResponses()...)
}

// probeInStream leaves its stream open, for the end of ctx to cut off.
func (s *soak) probeInStream(ctx context.Context, n int) {
	stream, err := v1.NewDecisionServiceClient(s.replica(n).agent).DecideStream(ctx)
	for i := 0; i < 8 && err == nil; i++ {
		var answer *v1.DecideResponse
		if err = stream.Send(probeCall(n + i)); err == nil {
			answer, err = stream.Recv()
		}
		s.count(1, err)
		s.checkProbes(answer)
	}
}

// race sends a call four times at once, over both replicas, and counts those that pass.
func (s *soak) race(ctx context.Context, request *v1.DecideRequest) int64 {
	var passed atomic.Int64
	var racers sync.WaitGroup
	for n := range 4 {
		racers.Go(func() {
			if s.decide(ctx, n, request).GetAllowed() {
				passed.Add(1)
			}
		})
	}
	racers.Wait()
	return passed.Load()
}

// raceForToken leaves some holds to expire, and tries each token again later, perhaps after a restart.
func (s *soak) raceForToken(ctx context.Context, n int) {
	id := s.decide(ctx, n, deploy(n)).GetApprovalId()
	if id == "" || n%10 == 0 {
		return
	}
	_, _ = v1.NewApprovalServiceClient(s.replica(n+1).admin).ResolveApproval(ctx, &v1.ResolveApprovalRequest{ApprovalId: id, Resolution: approve})
	hold, _ := v1.NewApprovalServiceClient(s.replica(n).agent).GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: id})
	if hold.GetApprovalToken() == "" {
		return
	}
	s.tokens = append(s.tokens[max(0, len(s.tokens)-50):], &soakToken{call: withToken(deploy(n), hold.GetApprovalToken())})
	for _, token := range []*soakToken{s.tokens[len(s.tokens)-1], s.tokens[0]} {
		passed := s.race(ctx, token.call)
		s.granted.Add(passed)
		if token.passed += passed; token.passed > 1 {
			s.t.Errorf("a token passed %d times", token.passed)
		}
	}
}

type soakToken struct {
	call   *v1.DecideRequest
	passed int64
}

func (s *soak) raceForBudget(ctx context.Context, n int) {
	if passed := s.race(ctx, &v1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"cents":400}`, RunId: fmt.Sprint("payments-", n)}); passed > 2 {
		s.t.Errorf("%d payments of 400 passed a budget of 1000", passed)
	}
}

// browse reads as the console does, and walks away from its streams.
func (s *soak) browse(ctx context.Context, n int) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	admin := s.replica(n).admin
	events := v1.NewEventServiceClient(admin)
	_, _ = v1.NewApprovalServiceClient(admin).WatchApprovals(ctx, &v1.WatchApprovalsRequest{})
	_, _ = events.WatchEvents(ctx, &v1.WatchEventsRequest{})
	_, _ = events.ListEvents(ctx, &v1.ListEventsRequest{Verdict: v1.Verdict_VERDICT_PENDING_APPROVAL})
	_, _ = events.ListRuns(ctx, &v1.ListRunsRequest{})
	_, _ = v1.NewBudgetServiceClient(admin).ListBudgets(ctx, &v1.ListBudgetsRequest{})
}
