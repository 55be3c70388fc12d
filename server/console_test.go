package server_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/server/console"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// consoleSession is both halves of a sign-in.
type consoleSession struct {
	cookie *http.Cookie
	Proof  string `json:"proof"`
}

func (r *running) signIn(key string) (s consoleSession) {
	r.t.Helper()
	request := must(http.NewRequestWithContext(r.t.Context(), http.MethodPost, r.url()+"/console/session", nil))
	setKey(request.Header, key)
	response := must(r.http(true, false).Do(request)) //nolint:bodyclose // It is closed below.
	defer response.Body.Close()
	if err := json.NewDecoder(response.Body).Decode(&s); err != nil || len(response.Cookies()) != 1 {
		r.t.Fatalf("signing in: %s, %v", response.Status, err)
	}
	s.cookie = response.Cookies()[0]
	return s
}

func (s consoleSession) sign(header http.Header) {
	header.Set("Cookie", s.cookie.Name+"="+s.cookie.Value)
	header.Set(console.ProofHeader, s.Proof)
}

// status calls a route with a body that does not parse.
func (s consoleSession) status(r *running, route string) int {
	method, path, found := strings.Cut(route, " ")
	if !found {
		method, path = http.MethodPost, route
	}
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url()+path, strings.NewReader("{")))
	request.Header.Set("Content-Type", "application/json")
	s.sign(request.Header)
	code, _ := readAll(r.http(true, false).Do(request))
	return code
}

func (s consoleSession) want(r *running, code int, when string) {
	r.t.Helper()
	if got := s.status(r, console.SessionRoute); got != code {
		r.t.Errorf("%s: got status %d, want %d", when, got, code)
	}
}

func TestASessionHasItsKeysRoleAndNeverDecides(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey})
	r.createKey(toolgatev1.Role_ROLE_AGENT, "")
	_, patterns := r.server.Served()
	for role, key := range map[string]string{"admin": adminKey, "reviewer": r.createKey(toolgatev1.Role_ROLE_REVIEWER, "").GetSecret()} {
		s := r.signIn(key)
		for _, route := range patterns {
			if route == console.SignOutRoute || admitted[route] == "public" {
				continue
			}
			got := s.status(r, route)
			refused := got == http.StatusUnauthorized || got == http.StatusForbidden
			if want := !strings.Contains(admitted[route], role) || route == console.SignInRoute; refused != want {
				t.Errorf("the session of a %s on %s: got status %d", role, route, got)
			}
		}
	}
}

// laterStore is a store whose reads see a clock that is ahead.
type laterStore struct {
	store.Store
	ahead atomic.Int64
}

func (s *laterStore) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	found, err := s.Store.Get(ctx, keys...)
	found.Time = found.Time.Add(time.Duration(s.ahead.Load()))
	return found, err
}

func TestHowSessionsEnd(t *testing.T) {
	shared := &laterStore{Store: storetest.Bolt(t)}
	one, other := start(t, server.Config{AdminKey: adminKey, Store: shared}), start(t, server.Config{AdminKey: adminKey, Store: shared})
	key := one.createKey(toolgatev1.Role_ROLE_REVIEWER, "")
	left, stays := one.signIn(key.GetSecret()), one.signIn(key.GetSecret())
	left.want(other, http.StatusOK, "on another replica")
	mixed := consoleSession{&http.Cookie{Name: stays.cookie.Name, Value: left.cookie.Value}, stays.Proof}
	mixed.want(one, http.StatusUnauthorized, "with another session's cookie")

	request := connect.NewRequest(&toolgatev1.WatchApprovalsRequest{})
	left.sign(request.Header())
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	watch := must(connect.NewClient[toolgatev1.WatchApprovalsRequest, toolgatev1.WatchApprovalsResponse](
		one.http(true, false), one.url()+toolgatev1.ApprovalService_WatchApprovals_FullMethodName).CallServerStream(ctx, request))
	defer watch.Close()
	if got := watch.ResponseHeader().Get("Cache-Control"); got != "no-store" {
		t.Errorf("data has Cache-Control %q", got)
	}
	left.status(other, console.SignOutRoute)
	if watch.Receive() || ctx.Err() != nil {
		t.Error("a stream outlasted its session")
	}
	left.want(one, http.StatusUnauthorized, "after signing out")
	stays.want(one, http.StatusOK, "after another session's end")
	one.revokeKey(key)
	stays.want(one, http.StatusUnauthorized, "after the key's revocation")

	oldest := one.signIn(adminKey)
	oldest.want(start(t, server.Config{AdminKey: adminKey + "-new", Store: shared}), http.StatusUnauthorized, "under a new TOOLGATE_ADMIN_KEY")
	var newest consoleSession
	for range 100 {
		newest = one.signIn(adminKey)
	}
	oldest.want(one, http.StatusUnauthorized, "after a hundred more")
	shared.ahead.Store(int64(11 * time.Hour))
	newest.want(one, http.StatusOK, "after 11 hours")
	shared.ahead.Store(int64(12 * time.Hour))
	newest.want(one, http.StatusUnauthorized, "after 12 hours")
}

func TestTheConsolesCookieAndHeaders(t *testing.T) {
	for publicURL, secure := range map[string]bool{"": false, "https://gate.example": true} {
		r := start(t, server.Config{AdminKey: adminKey, PublicURL: publicURL})
		if c := r.signIn(adminKey).cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Secure != secure || strings.Contains(c.Value, adminKey) {
			t.Errorf("with --public-url %q, got the cookie %v", publicURL, c)
		}
		response := must(r.http(true, false).Get(r.url())) //nolint:bodyclose // It is closed below.
		wantAll(t, string(must(io.ReadAll(response.Body))), "<title>Toolgate</title>")
		response.Body.Close()
		wantAll(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'", "require-trusted-types-for")
		wantAll(t, response.Header.Get("X-Content-Type-Options"), "nosniff")
	}
}

func TestPublicURL(t *testing.T) {
	for given, want := range map[string]string{
		"https://gate.example":          "https://gate.example/console/#/approvals/id",
		"HTTPS://gate.example/console/": "https://gate.example/console/#/approvals/id",
		"http://[::1]:8080/toolgate/":   "http://[::1]:8080/toolgate/console/#/approvals/id",
		"gate.example:7411":             "",
		"https://ann:pw@gate.example":   "",
		"https://gate.example/?a":       "",
	} {
		if address, err := console.PublicAddress(given); (err != nil) != (want == "") || err == nil && address.Hold("id") != want {
			t.Errorf("%q: got %q and %v, want %q", given, address, err, want)
		}
	}
}
