package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

func TestOneApprovalLetsOneCallThrough(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		s := servertest.Start(t, servertest.Config{Policy: policy, Redis: redis})
		key, keyID := s.NewKey("pipeline", v1.Role_ROLE_AGENT)
		reviewerKey, _ := s.NewKey("dana", v1.Role_ROLE_REVIEWER)
		agent, reviewer := dial(t, s, key), dial(t, s, reviewerKey)
		call, respelled := deploy(1000), deploy(0)
		respelled.ArgumentsJson = ` { "to": "pr\u006fduction", "build": 1e3 }`

		first := agent.expect(call, "rule_matched")
		id := first.GetApprovalId()
		wantAll(t, first.GetError().String(), "firewall_approval_pending", id)
		held := reviewer.get(id, pending).GetApproval()
		wantAll(t, held.String(), "deploy.release", keyID, `"pipeline"`, `"ci"`, `"run-1"`, `"test"`, `"deploys"`, "production_change",
			first.GetDecisionId(), first.GetPolicyVersion())
		if held.GetArgumentsJson() != call.GetArgumentsJson() || held.GetRuleChanged() || held.GetResolvedAt() != nil ||
			held.GetExpiresAt().GetSeconds()-held.GetCreatedAt().GetSeconds() != 3600 || agent.get(id, pending).GetApprovalToken() != "" {
			t.Errorf("the reviewer sees %v", held)
		}

		reviewer.resolve(id, approve, "go ahead")
		reviewer.resolve(id, approve, "a repeat")
		_, err := reviewer.ResolveApproval(t.Context(), &v1.ResolveApprovalRequest{ApprovalId: id, Resolution: reject})
		wantCode(t, err, codes.FailedPrecondition)
		token := agent.get(id, approved).GetApprovalToken()
		wantAll(t, reviewer.get(id, approved).String(), "RESOLUTION_APPROVE", `"dana"`, "go ahead")
		wantNone(t, reviewer.get(id, approved).String()+dial(t, s, servertest.AdminKey).get(id, approved).String(), token)
		if agent.hold(respelled) != id {
			t.Error("the same call got another hold")
		}

		granted := agent.expect(withToken(respelled, token), "approval_granted")
		if !granted.GetAllowed() || granted.GetVerdict() != v1.Verdict_VERDICT_ALLOW || granted.GetError() != nil || granted.GetApprovalId() != id {
			t.Errorf("got %v", granted)
		}
		again := agent.expect(withToken(call, token), "approval_token_used")
		if !again.GetError().GetSkipRetry() || agent.get(id, used).GetApprovalToken() != "" || agent.hold(call) == id {
			t.Errorf("the spent approval lives on: %v", again)
		}
		wantAll(t, fetch(t, "GET", s.URL()+"/metrics", ""), `toolgate_holds_total{state="pending"} 2`, `toolgate_holds_total{state="approved"} 1`,
			`toolgate_holds_total{state="used"} 1`, `toolgate_held_calls_total{outcome="approval_token_used"} 1`)
	})
}

func TestRejectionAndExpiry(t *testing.T) {
	t.Parallel()
	agent, admin := dialBoth(t, servertest.Start(t, servertest.Config{Policy: policy}))
	admin.resolve(agent.hold(deploy(1)), reject, "not on a Friday")
	wantAll(t, agent.expect(deploy(1), "approval_rejected").GetError().String(), "firewall_blocked", "not on a Friday")

	// On a busy machine the hold may expire before it is approved, and is then made again.
	brief := &v1.DecideRequest{ToolName: "brief"}
	var found *v1.GetApprovalResponse
	redistest.Eventually(t, "an approval in time", func() bool {
		id := agent.hold(brief)
		_, _ = admin.ResolveApproval(t.Context(), &v1.ResolveApprovalRequest{ApprovalId: id, Resolution: approve})
		found, _ = agent.GetApproval(t.Context(), longPoll(id))
		return found.GetApprovalToken() != ""
	})
	unanswered := agent.hold(&v1.DecideRequest{ToolName: "brief", RunId: "later"})
	if got := agent.get(unanswered, expired).GetApproval().GetArgumentsJson(); got != "{}" {
		t.Errorf("absent arguments are shown as %q", got)
	}
	agent.expect(withToken(brief, found.GetApprovalToken()), "approval_expired")
	_, err := admin.ResolveApproval(t.Context(), &v1.ResolveApprovalRequest{ApprovalId: unanswered, Resolution: approve})
	wantCode(t, err, codes.FailedPrecondition)
}

func writePolicy(t *testing.T, path, text string) string {
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestATokenFitsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	other := writePolicy(t, filepath.Join(t.TempDir(), "other.yaml"), policy)
	s := servertest.Start(t, servertest.Config{Policy: policy, Args: []string{"--allow-anonymous", "--policy", other}})
	key, _ := s.NewKey("agent", v1.Role_ROLE_AGENT)
	namesake, _ := s.NewKey("agent", v1.Role_ROLE_AGENT)
	agent := dial(t, s, key)
	token := agent.token(deploy(1), dial(t, s, servertest.AdminKey))

	for _, change := range []func(*v1.DecideRequest){
		func(r *v1.DecideRequest) { r.ToolName = "deploy.rollback" },
		func(r *v1.DecideRequest) { r.ToolName = "deploy__release" },
		func(r *v1.DecideRequest) { r.ArgumentsJson = deploy(2).GetArgumentsJson() },
		func(r *v1.DecideRequest) { r.ArgumentsJson = `{"build":"1","to":"production"}` },
		func(r *v1.DecideRequest) { r.ArgumentsJson = `{"build":1,"to":"production","force":null}` },
		func(r *v1.DecideRequest) { r.AgentId = "other" },
		func(r *v1.DecideRequest) { r.RunId = "" },
		func(r *v1.DecideRequest) { r.AgentId, r.RunId = "cirun", "-1" },
		func(r *v1.DecideRequest) { r.Policy = "other" },
		func(r *v1.DecideRequest) { r.ApprovalToken = token[:len(token)-1] + "x" },
		func(r *v1.DecideRequest) { r.ApprovalToken = agent.hold(deploy(1)) },
	} {
		request := withToken(deploy(1), token)
		change(request)
		agent.expect(request, "approval_token_invalid")
	}
	dial(t, s, namesake).expect(withToken(deploy(1), token), "approval_token_invalid")
	dial(t, s, "").expect(withToken(deploy(1), token), "approval_token_invalid")

	named := withToken(deploy(1), token)
	named.Policy = "test" // The default policy, by its name.
	agent.expect(named, "approval_granted")
}

func TestThePolicyComesBeforeTheToken(t *testing.T) {
	t.Parallel()
	path := writePolicy(t, filepath.Join(t.TempDir(), "live.yaml"), policy)
	agent, admin := dialBoth(t, servertest.Start(t, servertest.Config{Args: []string{"--policy", path}}))
	id := agent.hold(deploy(1))
	call := withToken(deploy(1), agent.token(deploy(1), admin))
	probe := &v1.DecideRequest{ToolName: "probe"}

	for _, edit := range []struct {
		text        string
		verdict     v1.Verdict
		code        string
		ruleChanged bool
	}{
		{strings.Replace(policy, "pending_approval", "deny", 1), v1.Verdict_VERDICT_DENY, "rule_matched", true},
		{policy + "shadow_mode: true\n", v1.Verdict_VERDICT_AUDIT, "rule_matched", false},
		{strings.Replace(policy, "production_change", "edited", 1), v1.Verdict_VERDICT_ALLOW, "approval_granted", true},
	} {
		before := agent.expect(probe, "default_verdict").GetPolicyVersion()
		check(t, os.Rename(writePolicy(t, path+".new", edit.text), path))
		redistest.Eventually(t, "the reload", func() bool { return agent.expect(probe, "default_verdict").GetPolicyVersion() != before })
		if admin.get(id, approved).GetApproval().GetRuleChanged() != edit.ruleChanged {
			t.Errorf("rule_changed is not %v under:\n%s", edit.ruleChanged, edit.text)
		}
		if got := agent.expect(call, edit.code); got.GetVerdict() != edit.verdict {
			t.Errorf("got %v, want %v", got, edit.verdict)
		}
	}
}

func TestAnApprovedCallIsStillSanitized(t *testing.T) {
	t.Parallel()
	agent, admin := dialBoth(t, servertest.Start(t, servertest.Config{Policy: policy}))
	call := &v1.DecideRequest{ToolName: "deploy.announce", ArgumentsJson: `{"text":"ask dana@example.com"}`}
	token := agent.token(call, admin)
	got := agent.expect(withToken(call, token), "approval_granted")
	if got.GetAllowed() || got.GetVerdict() != v1.Verdict_VERDICT_SANITIZE || got.GetSanitizedArgumentsJson() != `{"text":"ask [redacted:email]"}` {
		t.Errorf("got %v", got)
	}
	if got := agent.expect(withToken(call, token), "approval_token_used"); got.GetSanitizedArgumentsJson() != "" {
		t.Errorf("a deny has arguments to run with: %v", got)
	}
}

func TestTheLimitsOnHoldsAreDenies(t *testing.T) {
	t.Parallel()
	agent, _ := dialBoth(t, servertest.Start(t, servertest.Config{Policy: policy, Redis: patiently(redistest.Start(t))}))
	call := &v1.DecideRequest{ToolName: "deploy.release", ArgumentsJson: `{"a":"` + strings.Repeat("x ", (1<<20-8)/2) + `"}`}
	for range 64 {
		call.RunId += "r"
		agent.hold(call)
	}
	full := agent.expect(deploy(1), "too_many_holds")
	agent.hold(call) // A repeat takes no more room.
	call.ArgumentsJson += " "
	for _, got := range []*v1.DecideResponse{full, agent.expect(call, "too_large")} {
		if got.GetVerdict() != v1.Verdict_VERDICT_DENY || !got.GetError().GetSkipRetry() {
			t.Errorf("got %v", got)
		}
	}
}
