package console

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolgate/toolgate/server/keys"
)

// ProofHeader carries the half of a session that only the console's origin holds.
// No page of another origin can send it, since the server grants no CORS request.
const ProofHeader = "Toolgate-Session"

// identity is the body of the session routes.
type identity struct {
	Name  string    `json:"name"`
	KeyID string    `json:"keyId"`
	Role  keys.Role `json:"role"`
	Proof string    `json:"proof,omitempty"`
}

// cookieName differs between sessions, since servers on two ports of a host share one cookie jar.
func cookieName(proof string) string {
	sum := sha256.Sum256([]byte(proof))
	return "toolgate_" + hex.EncodeToString(sum[:6])
}

func ticketOf(r *http.Request) (ticket, error) {
	t := ticket{proof: r.Header.Get(ProofHeader)}
	cookie, err := r.Cookie(cookieName(t.proof))
	if err != nil {
		return t, ErrNoSession
	}
	t.keyID, t.cookie, _ = strings.Cut(cookie.Value, ".")
	return t, nil
}

func (s *Sessions) setCookie(w http.ResponseWriter, t ticket, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(t.proof), Value: t.keyID + "." + t.cookie, Path: "/", MaxAge: maxAge,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: s.Secure,
	})
}

// Caller returns the holder of the key with which a request's session was opened.
// It fails with ErrNoSession, keys.ErrRevoked or store.ErrUnavailable.
func (s *Sessions) Caller(r *http.Request) (*keys.Caller, error) {
	t, err := ticketOf(r)
	if err != nil {
		return nil, err
	}
	return s.holder(r.Context(), t)
}

// WhileOpen returns a context for a request that also ends soon after its session does.
func (s *Sessions) WhileOpen(r *http.Request) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(r.Context())
	t, _ := ticketOf(r) // Without one, the first check fails.
	go func() {
		defer cancel()
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(recheckInterval):
			}
			if _, err := s.holder(ctx, t); errors.Is(err, ErrNoSession) {
				return
			}
		}
	}()
	return ctx, cancel
}

// SignIn serves SignInRoute, to a caller that sent its key.
func (s *Sessions) SignIn(w http.ResponseWriter, r *http.Request, caller *keys.Caller) error {
	t, err := s.open(r.Context(), caller.ID)
	if err != nil {
		return err
	}
	s.setCookie(w, t, int(lifetime/time.Second))
	writeIdentity(w, caller, t.proof)
	return nil
}

// Describe serves SessionRoute.
func (*Sessions) Describe(w http.ResponseWriter, _ *http.Request, caller *keys.Caller) error {
	writeIdentity(w, caller, "")
	return nil
}

// SignOut serves SignOutRoute. A request that has no session has nothing to end.
func (s *Sessions) SignOut(w http.ResponseWriter, r *http.Request, _ *keys.Caller) error {
	if t, err := ticketOf(r); err == nil {
		if err := s.close(r.Context(), t); err != nil {
			return err
		}
		s.setCookie(w, ticket{proof: t.proof}, -1)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func writeIdentity(w http.ResponseWriter, caller *keys.Caller, proof string) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(identity{caller.Name, caller.ID, caller.Role, proof})
}
