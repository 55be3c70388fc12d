package server

import (
	"net/http"

	"connectrpc.com/connect"

	"github.com/toolgate/toolgate/server/keys"
)

// streamOwner names the share that a caller's streams come out of. Health and
// reflection have their own, so that they outlast a leak by an agent with no key.
func streamOwner(caller *keys.Caller) string {
	if caller == unchecked {
		return ""
	}
	return caller.ID
}

// placed has a Connect or gRPC-Web stream take a place, as guardedGRPC has those of gRPC.
func (s *Server) placed(next http.Handler) http.Handler {
	refusals := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		owner := streamOwner(callerOf(r.Context()))
		if err := s.gate.OpenStream(owner); err != nil {
			if r.ProtoMajor == 1 { // A client that leaks streams would leak this connection too.
				w.Header().Set("Connection", "close")
			}
			refuse(refusals, w, r, err)
			return
		}
		defer s.gate.CloseStream(owner)
		next.ServeHTTP(w, r)
	})
}
