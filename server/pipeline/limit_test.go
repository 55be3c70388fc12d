package pipeline

import (
	"testing"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/engine"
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
