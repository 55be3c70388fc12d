package e2e_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

var (
	webhookSecret  = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the secret of the webhooks"))
	callbackSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("the secret of the callbacks"))
	secrets        = []string{"TOOLGATE_WEBHOOK_SECRET=" + webhookSecret, "TOOLGATE_CALLBACK_SECRET=" + callbackSecret}
)

// receiver keeps the webhooks that are well signed.
type receiver struct {
	tb   testing.TB
	url  string
	down atomic.Bool

	mu     sync.Mutex
	bodies []string
}

func startReceiver(tb testing.TB) *receiver {
	r := &receiver{tb: tb}
	verifier, err := standardwebhooks.NewWebhook(webhookSecret)
	check(tb, err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		if r.down.Load() || verifier.Verify(body, request.Header) != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
	}))
	tb.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) configure(config servertest.Config) servertest.Config {
	config.Args, config.Env = append(config.Args, "--webhook-url", r.url), secrets
	return config
}

func (r *receiver) await(kind, id string) (body string) {
	r.tb.Helper()
	redistest.Eventually(r.tb, kind, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.bodies, func(received string) bool {
			body = received
			return strings.Contains(body, kind) && strings.Contains(body, id)
		})
	})
	return body
}

func TestNoSecretOutlastsAHoldOrLeavesTheServer(t *testing.T) {
	t.Parallel()
	receiver, logFile := startReceiver(t), filepath.Join(t.TempDir(), "decisions")
	s := servertest.Start(t, receiver.configure(servertest.Config{Policy: policy, Args: []string{"--decision-log", logFile, "--log-level", "debug"}}))
	key, _ := s.NewKey("agent", v1.Role_ROLE_AGENT)
	agent, admin := dial(t, s, key), dial(t, s, servertest.AdminKey)
	token := agent.token(deploy(1), admin)
	hidden := []string{"hunter2", "ghp_" + strings.Repeat("aB3x", 9), "4242424242424242", "dana@example.com", token, key}
	arguments := `{"service":"checkout","password":"` + hidden[0] + `","note":"` + strings.Join(hidden[1:], " and ") + `"}`
	call := func(run string) *v1.DecideRequest {
		return &v1.DecideRequest{ToolName: "deploy.announce", ArgumentsJson: arguments, RunId: run}
	}

	spent, refused := agent.hold(call("spent")), agent.hold(call("refused"))
	wantAll(t, admin.get(spent, pending).String(), hidden...)
	cursor := admin.watch("", spent).next(spent, pending).GetCursor()
	spentToken := agent.token(call("spent"), admin)
	agent.expect(withToken(call("spent"), spentToken), "approval_granted")
	admin.resolve(refused, reject, "")
	shown := []string{admin.get(spent, used).String(), agent.get(refused, rejected).String(), admin.watch(cursor).next(spent, approved).String()}
	for _, id := range []string{spent, refused} {
		shown = append(shown, receiver.await("approval.requested", id), receiver.await("approval.resolved", id))
	}
	named := agent.hold(&v1.DecideRequest{ToolName: "deploy." + hidden[1], ArgumentsJson: `{"service":"checkout"}`, AgentId: hidden[2], RunId: key})
	admin.resolve(named, reject, "never send "+hidden[1])
	shown = append(shown, receiver.await("approval.requested", named), receiver.await("approval.resolved", named))
	trail, err := v1.NewAuditServiceClient(s.Dial(servertest.AdminKey)).ListAuditEntries(t.Context(), new(v1.ListAuditEntriesRequest))
	check(t, err)
	wantAll(t, trail.String(), "deploy.[redacted:")
	awaitMetric(t, s, `toolgate_webhooks_total{result="delivered"} 8`)

	// Bad calls are logged too, and a secret may lie across the cut.
	agent.expect(&v1.DecideRequest{ToolName: "db.read", ArgumentsJson: arguments[1:]}, "invalid_arguments")
	agent.expect(&v1.DecideRequest{ToolName: "db.read", Policy: "none", ArgumentsJson: `{"password":"hunter2"}`}, "unknown_policy")
	agent.expect(&v1.DecideRequest{ToolName: "db.read", ArgumentsJson: `{"a":"` + strings.Repeat(" ", 4075) + hidden[1] + strings.Repeat(" ", 9000) + `"}`}, "default_verdict")
	s.Stop()
	log, err := os.ReadFile(logFile)
	check(t, err)
	wantAll(t, string(log), `"approval_id":"`+spent, `"approval_id":"`+refused, `"arguments_truncated":true`)
	for _, text := range append(shown, string(log)) {
		wantAll(t, text, "checkout", "[redacted:")
		wantNone(t, text+s.Output(), append(hidden, spentToken, "ghp_")...)
	}
}

func TestTheExampleReviewer(t *testing.T) {
	t.Parallel()
	// Each program needs the other's address at its start, so webhooks go through a relay.
	var target atomic.Pointer[url.URL]
	relay := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target.Load()) }})
	t.Cleanup(relay.Close)
	s := servertest.Start(t, servertest.Config{
		Args: []string{"--policy", testenv.Repo(t, "examples/policies/deploy-approvals.yaml"), "--webhook-url", relay.URL}, Env: secrets,
	})
	example := servertest.Launch(t, servertest.Command(servertest.Build(t, "examples/webhook-reviewer"), secrets, "-listen", "127.0.0.1:0", "-toolgate", s.URL()))
	target.Store(&url.URL{Scheme: "http", Host: example.Await(`listening on (\S+)\n`)})
	agent := dial(t, s, "")

	rollback := &v1.DecideRequest{ToolName: "deploy.rollback"}
	found := agent.get(agent.hold(rollback), approved)
	wantAll(t, agent.expect(withToken(rollback, found.GetApprovalToken()), "approval_granted").GetReason(), "webhook-reviewer")
	agent.get(agent.hold(deploy(1)), rejected)
	wantAll(t, agent.expect(deploy(1), "approval_rejected").GetError().GetMessage(), "change ticket")
	id := agent.hold(&v1.DecideRequest{ToolName: "deploy.release", ArgumentsJson: `{"ticket":"CHG-7"}`})
	example.Await(id + " is left to a person")

	// Not even the admin key stands in for a signature.
	wantAll(t, fetch(t, "POST", s.URL()+"/v1/approvals/callback", `{"approval_id":"`+id+`","resolution":"approve"}`), "401", "invalid_signature")
	wantAll(t, fetch(t, "POST", relay.URL, `{"type":"approval.requested","data":{"approval_id":"`+id+`","tool_name":"deploy.rollback"}}`), "401")
	agent.get(id, pending)
}

func TestWebhookSettings(t *testing.T) {
	t.Parallel()
	receiver := "TOOLGATE_WEBHOOK_URL=" + startReceiver(t).url
	for want, env := range map[string][]string{
		"needs TOOLGATE_WEBHOOK_SECRET": {receiver},
		"must start with http":          {"TOOLGATE_WEBHOOK_URL=nonsense", secrets[0]},
		"must differ":                   {receiver, secrets[0], "TOOLGATE_CALLBACK_SECRET=" + strings.TrimPrefix(webhookSecret, "whsec_")},
		"TOOLGATE_CALLBACK_SECRET: ":    {"TOOLGATE_CALLBACK_SECRET=hunter2"},
	} {
		refused := servertest.Launch(t, servertest.Command(servertest.Binary(t), env, "serve", "--listen", "127.0.0.1:0", "--data-dir", t.TempDir()))
		refused.Await(want)
		wantNone(t, refused.Output(), "hunter2", webhookSecret, "listening")
	}
	wantAll(t, fetch(t, "POST", servertest.Start(t, servertest.Config{}).URL()+"/v1/approvals/callback", "{}"), "404", "TOOLGATE_CALLBACK_SECRET")
}
