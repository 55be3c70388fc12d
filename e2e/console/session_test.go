package console

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/toolgate/toolgate/approvals/webhook"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

func TestAReviewerFollowsAWebhooksLink(t *testing.T) {
	t.Parallel()
	links := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message webhook.Message
		_ = json.NewDecoder(r.Body).Decode(&message)
		links <- message.Data.URL
	}))
	defer receiver.Close()
	s := servertest.Start(t, servertest.Config{
		Policy: holdAll, Args: []string{"--webhook-url", receiver.URL}, Env: []string{"TOOLGATE_WEBHOOK_SECRET=whsec_" + strings.Repeat("abcd", 10)},
	})
	putPolicy(t, s, "stored", holdAll)
	agentKey, _ := s.NewKey("agent", toolgatev1.Role_ROLE_AGENT)
	reviewerKey, reviewerID := s.NewKey("Rae", toolgatev1.Role_ROLE_REVIEWER)
	a, b := agent{t, s.Dial(agentKey)}, newBrowser(t)
	a.hold("linked", "{}")
	link := <-links
	a.hold("later", "{}")

	b.mayLog("status of 401", "status of 403")
	b.do(chromedp.Navigate(link))
	b.offerKey("not the key")
	b.see("[role=alert]", "not known")
	b.offerKey(agentKey)
	b.see("[role=alert]", "an agent's key")
	b.offerKey(" " + reviewerKey + " ")
	b.see(".hold h2", "linked")
	if held := eval[string](b, `document.cookie + JSON.stringify([localStorage, sessionStorage])`); strings.Contains(held, reviewerKey) || strings.Contains(held, reviewerID) {
		t.Errorf("scripts can read the key or the cookie: %s", held)
	}

	b.visit("policies/test")
	b.see(".note", "Edit that file")
	b.visit("policies/stored")
	b.click("summary", "Version 1")
	b.see(".diff", "ask first")
	if got := eval[string](b, `[...document.querySelectorAll("nav a[href$=keys], main button, [name=document]:read-write")]
		.filter(e => e.checkVisibility()).map(e => e.textContent).join()`); got != "Try it,Replay" {
		t.Errorf("a reviewer has the controls %q", got)
	}

	other := b.another()
	other.mayLog("status of 401")
	other.do(chromedp.Navigate(link))
	other.click("button", "Sign out")
	b.see("h1", "Sign in")

	b.offerKey(reviewerKey)
	b.see("h1", "stored")
	b.visit("approvals")
	must(toolgatev1.NewKeyServiceClient(s.Dial(servertest.AdminKey)).RevokeKey(t.Context(), &toolgatev1.RevokeKeyRequest{KeyId: reviewerID}))
	b.see(".sign-in [role=alert]", "revoked")
	other.see(".sign-in [role=alert]", "revoked")
}

func TestAnotherOriginOnLoopbackGetsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: holdAll})
	a := newAgent(t, s)
	id := a.hold("pay", "{}")
	cookies := make(chan string, 16)
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies <- r.Header.Get("Cookie")
		_, _ = io.WriteString(w, "<!doctype html><title>An agent's own server</title>")
	}))
	defer neighbour.Close()

	b := signedIn(t, s, servertest.AdminKey)
	b.mayLog("CORS policy", "ERR_FAILED", "status of 401", "frame-ancestors")
	b.do(chromedp.Navigate(neighbour.URL))
	resolve, approve := s.URL()+toolgatev1.ApprovalService_ResolveApproval_FullMethodName, fmt.Sprintf(`{"approvalId": %q, "resolution": "RESOLUTION_APPROVE"}`, id)
	got := eval[string](b, fmt.Sprintf(`Promise.all([
		...[{mode: "no-cors"}, {headers: {"Content-Type": "application/json", "Toolgate-Session": "x"}}].map(options =>
			fetch(%q, {method: "POST", credentials: "include", body: %q, ...options}).then(r => r.text(), () => "")),
		document.cookie, Object.keys(localStorage).join(),
	]).then(all => all.join(""))`, resolve, approve))
	if got != "" {
		t.Errorf("the page read %q", got)
	}

	// Its server is sent the cookie, since cookies ignore ports.
	cookie := <-cookies
	if !strings.HasPrefix(cookie, "toolgate_") {
		t.Fatalf("got the cookie %q", cookie)
	}
	_, value, _ := strings.Cut(cookie, ".")
	for _, proof := range [][]string{nil, {""}, {value}} {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, resolve, strings.NewReader(approve)))
		request.Header = http.Header{"Cookie": {cookie}, "Content-Type": {"application/json"}, "Toolgate-Session": proof}
		response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below.
		if response.Body.Close(); response.StatusCode != http.StatusUnauthorized {
			t.Errorf("the cookie with the proof %q got status %d", proof, response.StatusCode)
		}
	}
	a.wantState(id, pending)
}

func TestTheConsoleOutlastsARestart(t *testing.T) {
	t.Parallel()
	data := "TOOLGATE_DATA_DIR=" + t.TempDir()
	s := servertest.Start(t, servertest.Config{Policy: holdAll, Env: []string{data}})
	b := signedIn(t, s, servertest.AdminKey)
	b.see(".empty", "Nothing is waiting")
	b.mayLog("net::ERR_")
	s.Kill()
	b.see("#connection", "cannot be reached")

	s = servertest.Start(t, servertest.Config{Policy: holdAll, Env: []string{data}, Args: []string{"--listen", s.Addr}})
	newAgent(t, s).hold("afterwards", "{}")
	b.see(".hold h2", "afterwards")
	b.awaitCount("#connection p", 0)
}

func TestAnOutageOfTheStoreAndItsLossesAreShown(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, "appendonly yes", "appendfsync always")
	s := servertest.Start(t, servertest.Config{Policy: "default_verdict: allow", Redis: redis.URL()})
	a, b := newAgent(t, s), signedIn(t, s, servertest.AdminKey)
	b.visit("events")
	b.see(".empty", "No calls")
	b.mayLog("status of 503")
	redis.Kill()
	large := &call{ToolName: "write", ArgumentsJson: `{"text": "` + strings.Repeat("word ", 800) + `"}`}
	a.decideAll(slices.Repeat([]*call{large}, 22_000)) // More than may wait for the store.
	b.see("#connection", "unavailable")

	redis.Restart()
	b.see(".legend", " lost")
	b.see(".events .loss", "missing from the record")
	b.awaitCount("#connection p", 0)
	b.inspect("lost-events")
}
