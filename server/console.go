package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/console"
	"github.com/toolgate/toolgate/server/keys"
)

// locateConsole notes where people reach the console. The port must be open.
func (s *Server) locateConsole() (err error) {
	if s.config.PublicURL == "" {
		s.console = console.LocalAddress(s.Addr(), s.config.TLS.Cert != "")
	} else if s.console, err = console.PublicAddress(s.config.PublicURL); err != nil {
		return fmt.Errorf("--public-url: %w", err)
	}
	return nil
}

func (s *Server) sessions() *console.Sessions {
	return &console.Sessions{Store: s.config.Store, Keys: s.keys, Secure: s.config.TLS.Cert != "" || s.console.IsHTTPS()}
}

func (s *Server) registerConsole(mux *guardedMux) {
	mux.HandleFunc(console.RootRoute, console.Root)
	mux.Handle(console.FilesRoute, console.Files())

	sessions, failures := s.sessions(), connect.NewErrorWriter()
	for route, serve := range map[string]func(http.ResponseWriter, *http.Request, *keys.Caller) error{
		console.SignInRoute: sessions.SignIn, console.SessionRoute: sessions.Describe, console.SignOutRoute: sessions.SignOut,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			console.Protect(w.Header())
			if err := serve(w, r, callerOf(r.Context())); err != nil {
				_ = failures.Write(w, r, connectError(sessionFailure(err)))
			}
		})
	}
}

// takesSessions reports whether the console may call a route in place of a key.
// It never decides, and a session cannot prolong itself.
func takesSessions(pattern string) bool {
	return slices.Contains(access[pattern].roles, keys.Admin) && pattern != console.SignInRoute
}

// withSessions serves the console's requests itself, and leaves all others to byKey.
func (s *Server) withSessions(to audience, handler, byKey http.Handler) http.Handler {
	sessions, refusals := s.sessions(), connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.Header[console.ProofHeader]) == 0 {
			byKey.ServeHTTP(w, r)
			return
		}
		console.Protect(w.Header())
		caller, err := sessions.Caller(r)
		if err != nil {
			err = sessionFailure(err)
		} else if !slices.Contains(to.roles, caller.Role) {
			err = wrongRole(to, caller)
		}
		if err != nil {
			refuse(refusals, w, r, err)
			return
		}
		ctx, cancel := sessions.WhileOpen(r)
		defer cancel()
		handler.ServeHTTP(w, r.WithContext(withCaller(ctx, caller)))
	})
}

// sessionFailure leaves out what the store says, as it may name hosts.
func sessionFailure(err error) error {
	if errors.Is(err, console.ErrNoSession) || errors.Is(err, keys.ErrRevoked) {
		return status.Error(codes.Unauthenticated, err.Error())
	}
	return status.Error(codes.Unavailable, "the store of sessions is unavailable: try again")
}
