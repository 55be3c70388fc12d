package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/toolgate/toolgate/approvals/webhook"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func (r *running) policyClient() (toolgatev1.PolicyServiceClient, context.Context) {
	return toolgatev1.NewPolicyServiceClient(r.dial()), withKey(r.t.Context(), adminKey)
}

func TestPolicyRefusals(t *testing.T) {
	client, ctx := start(t, server.Config{AdminKey: adminKey}).policyClient()
	put := func(name, document string, expected *int64) error {
		_, err := client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: name, Document: document, ExpectedVersion: expected})
		return err
	}
	wantCode(t, "a name from the document", put("", "name: p", new(int64(0))), codes.OK)
	wantCode(t, "a stale edit", put("p", "verdict: deny", new(int64(0))), codes.Aborted)
	wantCode(t, "a file's policy", put("guard", "verdict: deny", nil), codes.FailedPrecondition)
	wantCode(t, "no name", put("", "verdict: deny", nil), codes.InvalidArgument)
	wantAll(t, put("p", "- verdict: denny\n- verdikt: deny", nil).Error(), "InvalidArgument", "p:1:12: ", "\np:2:3: ")
	failing := "tests:\n" + strings.Repeat("  - {tool_name: é, expect: deny}\n", 500)
	refused := put("p", failing, nil)
	if wantAll(t, refused.Error(), "p:2:1: ", "p:3:1: ", "more, which CheckPolicy lists"); len(status.Convert(refused).Message()) > 6<<10 {
		t.Errorf("the message has %d bytes", len(refused.Error()))
	}
	if got := must(client.CheckPolicy(ctx, &toolgatev1.CheckPolicyRequest{Document: failing})); len(got.GetErrors()) != 500 {
		t.Errorf("%d errors are listed", len(got.GetErrors()))
	}
	got := must(client.CheckPolicy(ctx, &toolgatev1.CheckPolicyRequest{
		Document: "{rules: [{verdict: allow}, {tool_name_glob: a, verdict: deny}], tests: [{tool_name: b, expect: allow}]}",
	}))
	if len(got.GetErrors()) != 0 || got.GetTestsPassed() != 1 || len(got.GetFindings()) == 0 || got.GetFindings()[0].GetToolName() != "a" {
		t.Errorf("got %v", got)
	}
	if file := must(client.GetPolicy(ctx, new(toolgatev1.GetPolicyRequest))).GetPolicy(); file.GetDocument() != guardPolicy || !file.GetIsDefault() || file.GetFile() == "" {
		t.Errorf("the default policy is %v", file)
	}

	wantCode(t, "a second version", put("p", "verdict: deny", new(int64(1))), codes.OK)
	request := &toolgatev1.ListPolicyVersionsRequest{Name: "p", PageSize: 1}
	for _, want := range []int64{2, 1} {
		page := must(client.ListPolicyVersions(ctx, request))
		if request.PageToken = page.GetNextPageToken(); page.GetVersions()[0].GetVersion() != want || (request.PageToken == "") != (want == 1) {
			t.Errorf("got %v, want version %d", page, want)
		}
	}
}

func TestADryRunGivesWhatDecideDoes(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey, Policies: []string{}})
	client, ctx := r.policyClient()
	document := strings.Replace(guardPolicy, "name: guard", "budgets: [{label: twice, tool_name_glob: pay, max: 2, per: policy, window: 1h}]", 1)
	must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "default", Document: document}))
	overCap := must(structpb.NewStruct(map[string]any{"cents": 101}))
	for _, call := range []*toolgatev1.DecideRequest{
		{ToolName: "pay", Arguments: overCap}, {ToolName: "pay", Arguments: overCap, ArgumentsJson: "{}"}, {ToolName: "pay", ArgumentsJson: "{"},
		{ToolName: "pay", Policy: "none"}, {ToolName: "deploy", Surface: toolgatev1.Surface_SURFACE_INBOUND}, {}, payRequest(""), payRequest(""), payRequest(""),
	} {
		dry := must(client.DryRun(ctx, &toolgatev1.DryRunRequest{Call: call})).GetDecision()
		draft := must(client.DryRun(ctx, &toolgatev1.DryRunRequest{Call: call, Document: document})).GetDecision()
		want := must(r.grpc().Decide(t.Context(), call))
		want.DecisionId, want.Counted = "", false      // A dry run is neither logged nor counted.
		if want.GetReasonCode() == "budget_exceeded" { // Its message tells the time.
			want.Error, want.Reason, dry.Error, dry.Reason = nil, "", nil, ""
		}
		if !proto.Equal(dry, want) || call.GetPolicy() == "" && draft.GetReasonCode() != want.GetReasonCode() {
			t.Errorf("%v:\n  dry %v\ndraft %v\n want %v", call, dry, draft, want)
		}
	}
	held := must(client.DryRun(ctx, &toolgatev1.DryRunRequest{Call: &toolgatev1.DecideRequest{ToolName: "deploy"}}))
	holds := must(toolgatev1.NewApprovalServiceClient(r.dial()).ListApprovals(ctx, new(toolgatev1.ListApprovalsRequest))).GetApprovals()
	if steps := held.GetSteps(); len(holds) != 0 || len(steps) != 1 || steps[0].GetLabel() != "deploy" || steps[0].GetOutcome() != "matched" {
		t.Errorf("got %v, and the holds %v", held, holds)
	}
}

func TestADryRunStandsForItsKey(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey, Policies: []string{}})
	client, ctx := r.policyClient()
	must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "default", Document: "default_verdict: allow"}))
	must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "ops", Document: "default_verdict: deny"}))
	try := func(keyID string) (*toolgatev1.DryRunResponse, error) {
		return client.DryRun(ctx, &toolgatev1.DryRunRequest{Call: &toolgatev1.DecideRequest{ToolName: "a"}, KeyId: keyID})
	}
	if got := must(try(r.createKey(toolgatev1.Role_ROLE_AGENT, "ops").GetKey().GetKeyId())).GetDecision(); got.GetPolicy() != "ops" || got.GetAllowed() {
		t.Errorf("a key that is bound to a policy gets %v", got)
	}
	for keyID, want := range map[string]codes.Code{
		"key_mistyped": codes.NotFound, r.createKey(toolgatev1.Role_ROLE_REVIEWER, "").GetKey().GetKeyId(): codes.InvalidArgument,
	} {
		if _, err := try(keyID); status.Code(err) != want {
			t.Errorf("%s: got %v, want %v", keyID, err, want)
		}
	}
}

func TestABudgetsHoldShowsAChangeOnlyOfThatBudget(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey, Policies: []string{}})
	client, ctx := r.policyClient()
	const budget = "budgets: [{max: 0, per: run, verdict: pending_approval}]\n"
	must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "default", Document: budget}))
	id := must(r.grpc().Decide(t.Context(), &toolgatev1.DecideRequest{ToolName: "a"})).GetApprovalId()
	for document, want := range map[string]bool{budget + "default_verdict: allow": false, strings.Replace(budget, "0", "1", 1): true} {
		must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "default", Document: document}))
		hold := must(toolgatev1.NewApprovalServiceClient(r.dial()).GetApproval(ctx, &toolgatev1.GetApprovalRequest{ApprovalId: id}))
		if got := hold.GetApproval().GetRuleChanged(); got != want {
			t.Errorf("%s: rule_changed is %v", document, got)
		}
	}
}

func TestHoldsKeysAndTheTrailUnderAStoredPolicy(t *testing.T) {
	const callbackSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
	storetest.Each(t, func(t *testing.T, s, _ store.Store) {
		r := start(t, server.Config{AdminKey: adminKey, Store: s, Webhooks: server.Webhooks{CallbackSecret: callbackSecret}})
		client, ctx := r.policyClient()
		approvals, key := toolgatev1.NewApprovalServiceClient(r.dial()), r.createKey(toolgatev1.Role_ROLE_AGENT, "ops")
		decide := func(tool string) *toolgatev1.DecideResponse {
			return must(r.grpc().Decide(withKey(t.Context(), key.GetSecret()), &toolgatev1.DecideRequest{ToolName: tool}))
		}
		wantAll(t, decide("a").GetReasonCode(), "unknown_policy")
		var first, second string
		for i, c := range []struct {
			document    string
			ruleChanged bool
		}{{"verdict: pending_approval", false}, {"rules: [{verdict: pending_approval}] # moved", false}, {"{verdict: pending_approval, label: new}", true}} {
			must(client.PutPolicy(ctx, &toolgatev1.PutPolicyRequest{Name: "ops", Document: c.document}))
			if i == 0 {
				first, second = decide("a").GetApprovalId(), decide("b").GetApprovalId()
			}
			hold := must(approvals.GetApproval(ctx, &toolgatev1.GetApprovalRequest{ApprovalId: first})).GetApproval()
			if hold.GetRuleChanged() != c.ruleChanged || hold.GetPolicyVersion() != "1" || decide("a").GetPolicyVersion() != strconv.Itoa(i+1) {
				t.Errorf("under %s: %v", c.document, hold)
			}
		}
		for range 2 {
			must(approvals.ResolveApproval(ctx, &toolgatev1.ResolveApprovalRequest{ApprovalId: first, Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE, Comment: "hunter2"}))
		}
		body := fmt.Sprintf(`{"approval_id": %q, "resolution": "reject", "reviewer": "sam"}`, second)
		callback := must(http.NewRequest(http.MethodPost, r.url()+webhook.CallbackPath, strings.NewReader(body)))
		now := time.Now()
		callback.Header.Set(standardwebhooks.HeaderWebhookID, "m1")
		callback.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
		callback.Header.Set(standardwebhooks.HeaderWebhookSignature, must(must(standardwebhooks.NewWebhook(callbackSecret)).Sign("m1", now, []byte(body))))
		if code, answer := readAll(r.http(true, false).Do(callback)); code != http.StatusOK {
			t.Fatal(answer)
		}
		r.revokeKey(key)
		r.revokeKey(key)

		var got []string
		for _, e := range must(toolgatev1.NewAuditServiceClient(r.dial()).ListAuditEntries(ctx, new(toolgatev1.ListAuditEntriesRequest))).GetEntries() {
			got = append(got, strings.Join([]string{e.GetAction(), e.GetSubject(), e.GetActorKeyId(), e.GetActor(), e.GetDetail()}, "|"))
		}
		const admin, about = "|key_environment|TOOLGATE_ADMIN_KEY|", "the agent key tester, bound to the policy ops"
		want := []string{
			"key.revoke|" + key.GetKey().GetKeyId() + admin + about,
			"approval.reject|" + second + "||sam|b, held by the policy ops", "approval.approve|" + first + admin + "a, held by the policy ops",
			"policy.put|ops" + admin + "version 3", "policy.put|ops" + admin + "version 2", "policy.put|ops" + admin + "version 1",
			"key.create|" + key.GetKey().GetKeyId() + admin + about,
		}
		if strings.Join(got, "\n") != strings.Join(want, "\n") {
			t.Errorf("the trail is\n%s", strings.Join(got, "\n"))
		}
		scrape := must(http.NewRequest(http.MethodGet, r.url()+"/metrics", nil))
		setKey(scrape.Header, adminKey)
		_, metrics := readAll(r.http(true, false).Do(scrape))
		wantAll(t, metrics, `toolgate_policy_info{policy="ops",version="3"} 1`, `toolgate_policy_shadow_mode{policy="ops"} 0`, `toolgate_policy_passes_unmatched{policy="ops"} 0`)
	})
}
