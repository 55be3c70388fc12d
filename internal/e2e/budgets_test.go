package e2e_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

const budgetPolicy = `default_verdict: allow
rules:
  - {label: no drops, tool_name_glob: db.drop, verdict: deny}
  - {label: wires, tool_name_glob: pay.wire, verdict: pending_approval}
  - {label: no mail addresses, tool_name_glob: refund, verdict: sanitize, sanitize: {presets: [email]}}
budgets:
  - {label: payments, tool_name_glob: pay.*, sum: $.cents, max: 1000, per: run, window: 1h}
  - {label: usual refunds, tool_name_glob: refund, sum: $.cents, max: 100, per: agent, window: 1d, verdict: pending_approval}
  - {label: all refunds, tool_name_glob: refund, sum: $.cents, max: 500, per: key, window: 1d}
  - {label: cost, tool_name_glob: search, sum: cost_cents, max: 10, per: policy, window: 1h}
sequences:
  - {label: leak, steps: [{tool_name_glob: crm.*}, {tool_name_glob: email.send}], per: run}
`

func payment(tool, run string, cents int) *v1.DecideRequest {
	return &v1.DecideRequest{ToolName: tool, RunId: run, ArgumentsJson: fmt.Sprintf(`{"cents":%d}`, cents)}
}

// budgetReplicas starts two servers on a Redis, or one on an embedded store, which then stands for both.
func budgetReplicas(t *testing.T, redis string) (a, b *servertest.Server) {
	config := servertest.Config{Policy: budgetPolicy, Redis: redis}
	if a = servertest.Start(t, config); redis == "" {
		return a, a
	}
	return a, servertest.Start(t, config)
}

func usedBudgets(t *testing.T, s *servertest.Server) string {
	t.Helper()
	listed, err := v1.NewBudgetServiceClient(s.Dial(servertest.AdminKey)).ListBudgets(t.Context(), &v1.ListBudgetsRequest{})
	check(t, err)
	var uses []string
	for _, budget := range listed.GetBudgets() {
		for _, use := range budget.GetUses() {
			uses = append(uses, fmt.Sprintf("%s/%s %s of %s", budget.GetLabel(), use.GetSubject(), use.GetUsed(), budget.GetMax()))
		}
	}
	return strings.Join(uses, "; ")
}

func TestTwoOfFortyParallelPaymentsPass(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		a, b := budgetReplicas(t, redis)
		agents := []client{dial(t, a, ""), dial(t, b, "")}
		for round := range 200 {
			var passed, exceeded atomic.Int32
			var callers sync.WaitGroup
			for i := range 40 {
				callers.Go(func() {
					if response, _ := agents[i%2].Decide(t.Context(), payment("pay.card", fmt.Sprint(round), 400)); response.GetAllowed() {
						passed.Add(1)
					} else if response.GetReasonCode() == "budget_exceeded" {
						exceeded.Add(1)
					}
				})
			}
			if callers.Wait(); passed.Load() != 2 || exceeded.Load() != 38 {
				t.Fatalf("round %d: %d passed, and %d exceeded the budget", round, passed.Load(), exceeded.Load())
			}
		}
	})
}

func TestABudgetHoldsAndTheApprovedCallCountsOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		a, b := budgetReplicas(t, redis)
		agent, admin := dialBoth(t, a)
		other := dial(t, b, "")
		approved := func(request *v1.DecideRequest, code string) *v1.DecideRequest {
			id := agent.expect(request, code).GetApprovalId()
			admin.resolve(id, approve, "")
			return withToken(request, agent.get(id, approved).GetApprovalToken())
		}
		mailed := &v1.DecideRequest{ToolName: "refund", ArgumentsJson: `{"cents":300,"to":"pat@example.com"}`}
		first, second := approved(mailed, "budget_exceeded"), approved(payment("refund", "", 250), "budget_exceeded")

		var granted atomic.Int32
		var callers sync.WaitGroup
		for i := range 20 {
			callers.Go(func() {
				if response, _ := []client{agent, other}[i%2].Decide(t.Context(), first); response.GetReasonCode() == "approval_granted" {
					granted.Add(1)
					wantAll(t, response.GetSanitizedArgumentsJson(), "[redacted:email]")
				}
			})
		}
		if callers.Wait(); granted.Load() != 1 {
			t.Errorf("the approved call passed %d times", granted.Load())
		}
		wantAll(t, other.expect(second, "budget_exceeded").String(), "VERDICT_DENY", "all refunds")

		// A rule's hold opens whatever the budget says, and its token outlasts the budget's denial.
		agent.expect(payment("pay.card", "r", 700), "default_verdict")
		wire := payment("pay.wire", "r", 400)
		id := agent.hold(wire)
		wantAll(t, admin.get(id, pending).GetApproval().GetReason(), `rule "wires"`, `budget "payments" would be exceeded`)
		denial := other.expect(approved(wire, "rule_matched"), "budget_exceeded")
		if wait := denial.GetError().GetRetryAfterSeconds(); wait < 3000 || wait > 3601 || denial.GetRuleLabel() != "payments" || !denial.GetError().GetSkipRetry() {
			t.Errorf("the denial is %v", denial)
		}
		admin.get(id, v1.ApprovalState_APPROVAL_STATE_APPROVED)
		other.expect(approved(payment("pay.wire", "r", 300), "rule_matched"), "approval_granted")

		want := "payments/r 1000 of 1000; usual refunds/anonymous 300 of 100; all refunds/anonymous 300 of 500"
		if got := usedBudgets(t, a.Restart()); got != want {
			t.Errorf("after a restart: %s", got)
		}
	})
}

func TestABatchCountsInOrderAndADryRunNotAtAll(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		s := servertest.Start(t, servertest.Config{Policy: budgetPolicy, Redis: redis})
		secret, keyID := s.NewKey("bot", v1.Role_ROLE_AGENT)
		answers, err := dial(t, s, secret).DecideBatch(t.Context(), &v1.DecideBatchRequest{Requests: []*v1.DecideRequest{
			payment("pay.card", "r", 600), payment("pay.card", "r", 600), payment("pay.card", "r", 300),
			{ToolName: "crm.get", Surface: v1.Surface_SURFACE_INBOUND}, {ToolName: "email.send"}, {ToolName: "crm.get"}, {ToolName: "email.send"},
			{ToolName: "search", CostCents: new(int64(7))}, {ToolName: "search"}, {ToolName: "search", CostCents: new(int64(-7))},
		}})
		check(t, err)
		var got []byte
		for _, response := range answers.GetResponses() {
			got = append(got, response.GetReasonCode()[0])
		}
		if string(got) != "dbddddsduu" {
			t.Errorf("the reason codes start with %s", got)
		}
		for cents, want := range map[int]string{100: "VERDICT_ALLOW", 101: "VERDICT_DENY"} {
			tried, err := v1.NewPolicyServiceClient(s.Dial(servertest.AdminKey)).DryRun(t.Context(), &v1.DryRunRequest{Call: payment("pay.card", "r", cents), KeyId: keyID})
			check(t, err)
			wantAll(t, tried.GetDecision().GetVerdict().String()+tried.GetSteps()[0].GetDetail(), want+"900 of 1000 used per run in 1h")
		}
		if got := usedBudgets(t, s); got != "payments/r 900 of 1000; cost/ 7 of 10" {
			t.Errorf("used: %s", got)
		}
	})
}

func TestWithTheStoreDownOnlyCountedCallsAreDenied(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	enforcing := dial(t, servertest.Start(t, servertest.Config{Policy: budgetPolicy, Redis: patiently(redis)}), "")
	shadowing := dial(t, servertest.Start(t, servertest.Config{Policy: budgetPolicy + "shadow_mode: true", Redis: patiently(redis)}), "")
	shadowing.expect(payment("pay.card", "r", 1000), "default_verdict")
	wantAll(t, shadowing.expect(payment("pay.card", "r", 1), "budget_exceeded").GetReason(), `[shadow] would deny: budget "payments"`)
	if held := shadowing.expect(payment("refund", "r", 101), "budget_exceeded"); !held.GetAllowed() || held.GetApprovalId() != "" {
		t.Errorf("shadow mode has held a call: %v", held)
	}
	enforcing.expect(payment("pay.card", "r", 1), "budget_exceeded")

	redis.Kill()
	for _, request := range []*v1.DecideRequest{payment("pay.card", "r", 1), payment("pay.card", "s", 1), {ToolName: "crm.get"}, {ToolName: "email.send"}} {
		if denial := enforcing.expect(request, "store_unavailable"); denial.GetError().GetSkipRetry() {
			t.Errorf("%v says not to retry", denial)
		}
		if response, err := shadowing.Decide(t.Context(), request); !response.GetAllowed() || response.GetReasonCode() != "store_unavailable" {
			t.Errorf("in shadow mode: %v, %v", response, err)
		}
	}
	enforcing.expect(&v1.DecideRequest{ToolName: "read"}, "default_verdict")
	enforcing.expect(&v1.DecideRequest{ToolName: "db.drop"}, "rule_matched")
	enforcing.expect(&v1.DecideRequest{ToolName: "pay.card", Surface: v1.Surface_SURFACE_INBOUND}, "default_verdict")

	redis.Restart()
	redistest.Eventually(t, "budgets work again", func() bool {
		response, _ := enforcing.Decide(t.Context(), payment("pay.card", "t", 1))
		return response.GetAllowed()
	})
}
