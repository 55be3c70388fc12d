package pipeline

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// This is how ext_authz and the screen ask: with no token, again and again.
func TestAGatewaysRetryCountsOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, st, _ store.Store) {
		p := holding(t, `
rules: [{tool_name_glob: mail, verdict: sanitize, sanitize: {presets: [email]}}]
budgets: [{max: 1, per: run, verdict: pending_approval}, {max: 2, per: run}]`, st)
		p.config.Ledger = budgets.New(st, budgets.Config{})
		decide := func(tool, code string, allowed bool) (approvalID string) {
			t.Helper()
			request := Request{Call: engine.Call{Tool: tool, Arguments: `{"to":"pat@example.com"}`}, RedeemApproved: true, CannotRewrite: true}
			response := p.Decide(t.Context(), keys.Anonymous(), &request)
			if response.GetReasonCode() != code || response.GetAllowed() != allowed || response.GetCounted() != allowed {
				t.Fatalf("got %v, want %s", response, code)
			}
			return response.GetApprovalId()
		}
		decide("mail", CodeCannotSanitize, false)
		decide("pay", engine.CodeDefaultVerdict, true)
		decide("pay", engine.CodeBudgetExceeded, false)
		id := decide("pay", engine.CodeBudgetExceeded, false)
		if _, _, err := p.config.Holds.Resolve(t.Context(), approvals.Resolution{ID: id, Approve: true, Reviewer: "pat"}); err != nil {
			t.Fatal(err)
		}
		decide("pay", CodeApprovalGranted, true)
		if id := decide("pay", engine.CodeBudgetExceeded, false); id != "" {
			t.Error("the third call is held, and not denied")
		}
	})
}

func TestOnlyACountedCallUsesTheStore(t *testing.T) {
	st := &failingStore{Store: storetest.Bolt(t)}
	p := holding(t, "rules: [{tool_name_glob: pay.all, verdict: deny}]\nbudgets: [{tool_name_glob: pay.*, max: 9, per: run}]", st)
	p.config.Ledger = budgets.New(st, budgets.Config{})
	st.trips.Store(0)
	requests := []Request{{Call: engine.Call{Tool: "read"}}, {Call: engine.Call{Tool: "pay.all"}}, {Call: engine.Call{Tool: "pay.one", Surface: engine.Inbound}}}
	if p.DecideBatch(t.Context(), keys.Anonymous(), requests); st.trips.Load() != 0 {
		t.Errorf("%d round trips", st.trips.Load())
	}
	requests = []Request{{Call: engine.Call{Tool: "pay.one"}}, {Call: engine.Call{Tool: "pay.two"}}, {Call: engine.Call{Tool: "read"}}}
	answers := p.DecideBatch(t.Context(), keys.Anonymous(), requests)
	if answers[1].GetReasonCode() != CodeStoreUnavailable || !answers[2].GetAllowed() || st.trips.Load() != 1 {
		t.Errorf("after %d round trips: %v", st.trips.Load(), answers)
	}
}

// counting returns a pipeline with holds and a ledger.
func counting(t *testing.T, text string, st store.Store) *Pipeline {
	p := holding(t, text, st)
	p.config.Ledger = budgets.New(st, budgets.Config{})
	return p
}

// approve returns the token of a hold, and what its reviewer was told.
func approve(t *testing.T, p *Pipeline, id string) (token, told string) {
	t.Helper()
	if _, _, err := p.config.Holds.Resolve(t.Context(), approvals.Resolution{ID: id, Approve: true, Reviewer: "pat"}); err != nil {
		t.Fatal(err)
	}
	approval, token, err := p.config.Holds.Get(t.Context(), approvals.Viewer{}, id, 0)
	if err != nil {
		t.Fatal(err)
	}
	return token, approval.Reason
}

func TestAnApprovalLiftsOnlyTheLimitsThatItsReviewerWasToldOf(t *testing.T) {
	const hold = "per: run, verdict: pending_approval"
	for name, policy := range map[string]string{
		"a rule, then a budget": `rules: [{tool_name_glob: pay, verdict: pending_approval}]
budgets: [{label: late, max: 1, ` + hold + `}]`,
		"a budget, then a sequence": `budgets: [{tool_name_glob: pay, max: 0, ` + hold + `}]
sequences: [{label: late, steps: [{tool_name_glob: read}, {tool_name_glob: pay}], ` + hold + `}]`,
		"two limits on one bucket": `budgets: [{sum: $.n, max: 1, ` + hold + `}, {label: late, sum: $.n, max: 2, ` + hold + `}]`,
	} {
		for _, carriesToken := range []bool{true, false} {
			p := counting(t, policy, storetest.Bolt(t))
			pay := func(token string) *toolgatev1.DecideResponse {
				request := Request{Call: engine.Call{Tool: "pay", Arguments: `{"n":2}`}, RedeemApproved: !carriesToken}
				if carriesToken {
					request.ApprovalToken = token
				}
				return p.Decide(t.Context(), keys.Anonymous(), &request)
			}
			first := pay("").GetApprovalId()
			token, told := approve(t, p, first)
			p.Decide(t.Context(), keys.Anonymous(), &Request{Call: engine.Call{Tool: "read", Arguments: `{"n":1}`}})
			again := pay(token)
			if strings.Contains(told, `"late"`) || again.GetVerdict() != toolgatev1.Verdict_VERDICT_PENDING_APPROVAL || again.GetApprovalId() == first {
				t.Fatalf("%s: after the approval of %q: %v", name, told, again)
			}
			if old := pay(token); old.GetAllowed() || carriesToken && old.GetReasonCode() != CodeApprovalExpired {
				t.Errorf("%s: the first token gets %v", name, old)
			}
			dry, _ := p.DryRun(t.Context(), p.config.Policies.Find(""), keys.Anonymous(), &Request{Call: engine.Call{Tool: "pay", Arguments: `{"n":2}`}})
			token, toldAgain := approve(t, p, again.GetApprovalId())
			if !strings.Contains(toldAgain, `"late"`) || !strings.Contains(toldAgain, told) || dry.GetReason() != toldAgain {
				t.Errorf("%s: the second reviewer is told %q, and a dry run says %q", name, toldAgain, dry.GetReason())
			}
			if granted := pay(token); granted.GetReasonCode() != CodeApprovalGranted || pay(token).GetAllowed() {
				t.Errorf("%s: the second approval gets %v, or passes twice", name, granted)
			}
		}
	}
}

// commitCounter counts the commits of a real store.
type commitCounter struct {
	store.Store
	commits int
}

func (s *commitCounter) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	s.commits++
	return s.Store.Commit(ctx, tx)
}

func TestABatchSharesItsCommits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		st := &commitCounter{Store: a}
		p := holding(t, "budgets: [{tool_name_glob: pay, max: 700, per: key, window: 1h}, {tool_name_glob: pay, max: 1, per: run}]", a)
		p.config.Ledger = budgets.New(st, budgets.Config{})
		requests := make([]Request, 1000)
		for i := range requests {
			if requests[i].Tool, requests[i].RunID = "pay", strconv.Itoa(i); i%10 == 9 {
				requests[i].Tool = "read"
			}
		}
		for i, response := range p.DecideBatch(t.Context(), keys.Anonymous(), requests) {
			if counts := i%10 != 9 && i-i/10 < 700; response.GetCounted() != counts || response.GetAllowed() != (counts || i%10 == 9) {
				t.Fatalf("call %d: %v", i, response)
			}
		}
		if st.commits > 4 {
			t.Errorf("%d commits", st.commits)
		}
	})
}

func TestABatchAnswersAsItsCallsWouldOneByOne(t *testing.T) {
	const policy = `
rules: [{tool_name_glob: wire, verdict: pending_approval}, {tool_name_glob: drop, verdict: deny}]
budgets:
  - {tool_name_glob: [pay, wire], sum: $.n, max: 12, per: run, verdict: pending_approval}
  - {tool_name_glob: [pay, wire], sum: $.n, max: 20, per: run}
sequences: [{steps: [{tool_name_glob: [pay, wire], min_count: 3}, {tool_name_glob: send}], per: run}]`
	together, apart := counting(t, policy, storetest.Bolt(t)), counting(t, policy, storetest.Bolt(t))
	outcomes := func(p *Pipeline, decide func([]Request) []*toolgatev1.DecideResponse) (all []string) {
		random := rand.New(rand.NewPCG(1, 2))
		var approved []Request
		for round := range 8 {
			requests := approved
			for range 16 {
				tool := []string{"pay", "pay", "wire", "drop", "send", "read"}[random.IntN(6)]
				arguments := fmt.Sprintf(`{"n":%d,"id":%d}`, random.IntN(8), random.Int())
				requests = append(requests, Request{Call: engine.Call{Tool: tool, Arguments: arguments}, RunID: strconv.Itoa(round / 2)})
			}
			random.Shuffle(len(requests), reflect.Swapper(requests))
			approved = nil
			for i, response := range decide(requests) {
				if all = append(all, response.GetReasonCode()+": "+response.GetReason()); response.GetVerdict() == toolgatev1.Verdict_VERDICT_PENDING_APPROVAL {
					requests[i].ApprovalToken, _ = approve(t, p, response.GetApprovalId())
					approved = append(approved, requests[i])
				}
			}
		}
		return all
	}
	got := outcomes(together, func(requests []Request) []*toolgatev1.DecideResponse {
		return together.DecideBatch(t.Context(), keys.Anonymous(), requests)
	})
	want := outcomes(apart, func(requests []Request) (responses []*toolgatev1.DecideResponse) {
		for i := range requests {
			responses = append(responses, apart.Decide(t.Context(), keys.Anonymous(), &requests[i]))
		}
		return responses
	})
	if !slices.Equal(got, want) {
		t.Errorf("a batch gives\n%q\nand single calls\n%q", got, want)
	}
	for _, code := range []string{CodeApprovalGranted, engine.CodeBudgetExceeded, engine.CodeSequenceMatched} {
		if !strings.Contains(strings.Join(want, "\n"), code) {
			t.Errorf("no call got %s", code)
		}
	}
}
