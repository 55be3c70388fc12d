package server

import (
	"context"
	"net/http"

	"google.golang.org/grpc/metadata"

	"github.com/toolgate/toolgate/server/extauthz"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/screen"
)

// registerExtAuthz has the service call admit itself, since its refusals must not be RPC errors.
func (s *Server) registerExtAuthz(server guardedGRPC) {
	to := access[extauthz.CheckPath]
	admit := func(ctx context.Context) (*keys.Caller, metadata.MD, error) {
		caller, err := server.admit(ctx, to)
		sent, _ := ctx.Value(metadataKey).(metadata.MD)
		return caller, sent, err
	}
	(&extauthz.Service{Pipeline: s.pipeline, Logger: s.config.Logger, Admit: admit}).Register(meteredGRPC{server.inner, s.gate})
}

func (s *Server) registerScreen(mux *guardedMux) {
	mux.HandleFunc(screen.RequestRoute, func(w http.ResponseWriter, r *http.Request) {
		screen.ServeRequest(s.pipeline, callerOf(r.Context()), w, r)
	})
	mux.HandleFunc(screen.ResponseRoute, func(w http.ResponseWriter, r *http.Request) {
		screen.ServeResponse(s.pipeline, callerOf(r.Context()), w, r)
	})
}
