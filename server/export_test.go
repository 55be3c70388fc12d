package server

import (
	"maps"
	"net"
	"net/http"
	"slices"
	"testing"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/keys"
)

// ListenOnLoopback is Listen for a server that believes config.Listen, and yet is open to no other machine.
func ListenOnLoopback(config Config) (*Server, error) {
	return listenWith(config, func(network, _ string) (net.Listener, error) { return net.Listen(network, "127.0.0.1:0") })
}

// Served returns the registered RPCs, each with whether it streams, and the registered HTTP patterns.
func (s *Server) Served() (rpcs map[string]bool, patterns []string) {
	server := s.newGRPCServer()
	defer server.Stop()
	rpcs = map[string]bool{}
	for name, service := range server.GetServiceInfo() {
		for _, method := range service.Methods {
			rpcs["/"+name+"/"+method.Name] = method.IsClientStream || method.IsServerStream
		}
	}
	mux := &guardedMux{inner: http.NewServeMux(), server: s}
	s.registerHTTP(mux, connect.WithHandlerOptions())
	return rpcs, mux.patterns
}

// Guarded returns the routes that have an audience.
func Guarded() []string { return slices.Collect(maps.Keys(access)) }

// Admitter returns the whole check of a unary gRPC call with this key, to the route at path.
func (s *Server) Admitter(tb testing.TB, path, key string) func() codes.Code {
	sent := metadata.Pairs(":authority", "127.0.0.1:7411", "content-type", "application/grpc")
	if key != "" {
		sent.Set("authorization", "Bearer "+key)
	}
	ctx, to := metadata.NewIncomingContext(tb.Context(), sent), access[path]
	return func() codes.Code {
		_, err := guardedGRPC{server: s}.admit(ctx, to)
		return status.Code(err)
	}
}

// Metrics returns the server's registry.
func (s *Server) Metrics() *prometheus.Registry { return s.metrics }

// Keys returns the server's keys.
func (s *Server) Keys() *keys.Ring { return s.keys }
