// Package e2e_test tests approvals through the API of real toolgate and Redis processes.
package e2e_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

const (
	policy = `default_verdict: allow
rules:
  - {label: no drops, tool_name_glob: db.drop, verdict: deny}
  - {label: deploys, tool_name_glob: deploy.*, verdict: pending_approval, risk_factors: [production_change]}
  - {label: brief, tool_name_glob: brief, verdict: pending_approval, approval_ttl: 1s}
  - {label: no mail addresses, tool_name_glob: deploy.announce, verdict: sanitize, sanitize: {presets: [email]}}
`
	pending  = v1.ApprovalState_APPROVAL_STATE_PENDING
	approved = v1.ApprovalState_APPROVAL_STATE_APPROVED
	rejected = v1.ApprovalState_APPROVAL_STATE_REJECTED
	expired  = v1.ApprovalState_APPROVAL_STATE_EXPIRED
	used     = v1.ApprovalState_APPROVAL_STATE_USED

	approve = v1.Resolution_RESOLUTION_APPROVE
	reject  = v1.Resolution_RESOLUTION_REJECT
)

// patiently is a Redis URL under which a busy machine is no outage.
func patiently(redis *redistest.Server) string { return redis.URL() + "?timeout=30s" }

// eachStore runs a test with the Config.Redis of each back end.
func eachStore(t *testing.T, test func(t *testing.T, redis string)) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { t.Parallel(); test(t, "") })
	t.Run("redis", func(t *testing.T) { t.Parallel(); test(t, patiently(redistest.Start(t))) })
}

// client is one caller's connection. Its own methods fail the test on an RPC error.
type client struct {
	v1.DecisionServiceClient
	v1.ApprovalServiceClient
	tb testing.TB
}

func dial(tb testing.TB, s *servertest.Server, key string) client {
	conn := s.Dial(key)
	return client{v1.NewDecisionServiceClient(conn), v1.NewApprovalServiceClient(conn), tb}
}

// dialBoth connects an agent with no key, and the admin.
func dialBoth(tb testing.TB, s *servertest.Server) (agent, admin client) {
	return dial(tb, s, ""), dial(tb, s, servertest.AdminKey)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// deploy is the nth of many distinct calls that the policy holds.
func deploy(n int) *v1.DecideRequest {
	return &v1.DecideRequest{ToolName: "deploy.release", ArgumentsJson: fmt.Sprintf(`{"build":%d,"to":"production"}`, n), AgentId: "ci", RunId: "run-1"}
}

func withToken(request *v1.DecideRequest, token string) *v1.DecideRequest {
	request = proto.CloneOf(request)
	request.ApprovalToken = token
	return request
}

// expect decides a call, which must get this reason code.
func (c client) expect(request *v1.DecideRequest, code string) *v1.DecideResponse {
	c.tb.Helper()
	response, err := c.Decide(c.tb.Context(), request)
	check(c.tb, err)
	refusal := strings.Contains(code, "_token_") || code == "approval_rejected" || code == "approval_expired" || code == "store_unavailable"
	if response.GetReasonCode() != code || refusal && (response.GetAllowed() || response.GetVerdict() != v1.Verdict_VERDICT_DENY) {
		c.tb.Fatalf("%.200v got %v, want %s", request, response, code)
	}
	return response
}

func (c client) hold(request *v1.DecideRequest) (id string) {
	c.tb.Helper()
	response := c.expect(request, "rule_matched")
	if response.GetAllowed() || response.GetVerdict() != v1.Verdict_VERDICT_PENDING_APPROVAL || response.GetApprovalId() == "" {
		c.tb.Fatalf("not held: %v", response)
	}
	return response.GetApprovalId()
}

func (c client) resolve(id string, resolution v1.Resolution, comment string) {
	c.tb.Helper()
	_, err := c.ResolveApproval(c.tb.Context(), &v1.ResolveApprovalRequest{ApprovalId: id, Resolution: resolution, Comment: comment})
	check(c.tb, err)
}

func longPoll(id string) *v1.GetApprovalRequest {
	return &v1.GetApprovalRequest{ApprovalId: id, Wait: durationpb.New(time.Minute)}
}

// get returns a hold, which must be in this state, or leave pending for it.
func (c client) get(id string, state v1.ApprovalState) *v1.GetApprovalResponse {
	c.tb.Helper()
	request := longPoll(id)
	if state == pending {
		request.Wait = nil
	}
	response, err := c.GetApproval(c.tb.Context(), request)
	check(c.tb, err)
	if response.GetApproval().GetState() != state {
		c.tb.Fatalf("got %v, want %v", response, state)
	}
	return response
}

// token takes a call through its approval.
func (c client) token(request *v1.DecideRequest, reviewer client) string {
	c.tb.Helper()
	id := c.hold(request)
	reviewer.resolve(id, approve, "")
	return c.get(id, approved).GetApprovalToken()
}

type watcher struct {
	grpc.ServerStreamingClient[v1.WatchApprovalsResponse]
	tb testing.TB
}

// watch returns once the server has taken or refused the watch.
func (c client) watch(cursor string, ids ...string) watcher {
	c.tb.Helper()
	stream, err := c.WatchApprovals(c.tb.Context(), &v1.WatchApprovalsRequest{ApprovalIds: ids, Cursor: cursor})
	check(c.tb, err)
	_, _ = stream.Header()
	return watcher{stream, c.tb}
}

func (w watcher) next(id string, state v1.ApprovalState) *v1.WatchApprovalsResponse {
	w.tb.Helper()
	update, err := w.Recv()
	check(w.tb, err)
	if update.GetApproval().GetApprovalId() != id || update.GetApproval().GetState() != state {
		w.tb.Fatalf("watched %v, want %s in %v", update, id, state)
	}
	return update
}

func (w watcher) ends(code codes.Code) {
	w.tb.Helper()
	_, err := w.Recv()
	wantCode(w.tb, err, code)
}

func wantCode(tb testing.TB, err error, code codes.Code) {
	tb.Helper()
	if status.Code(err) != code {
		tb.Errorf("got %v, want %v", err, code)
	}
}

func wantAll(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("no %s in:\n%.3000s", part, text)
		}
	}
}

func wantNone(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q is in:\n%.3000s", part, text)
		}
	}
}

// fetch makes an HTTP request as the admin, and returns the status line and the body.
func fetch(tb testing.TB, method, url, body string) string {
	tb.Helper()
	request, err := http.NewRequestWithContext(tb.Context(), method, url, strings.NewReader(body))
	check(tb, err)
	request.Header = http.Header{"Authorization": {"Bearer " + servertest.AdminKey}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	check(tb, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	check(tb, err)
	return response.Status + "\n" + string(text)
}

func awaitMetric(tb testing.TB, s *servertest.Server, line string) {
	tb.Helper()
	redistest.Eventually(tb, line, func() bool { return strings.Contains(fetch(tb, "GET", s.URL()+"/metrics", ""), line+"\n") })
}
