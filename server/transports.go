package server

import (
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Accept compressed calls.
	"google.golang.org/grpc/keepalive"

	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/portmux"
	"github.com/toolgate/toolgate/server/wire"
)

const (
	// streamWorkers serve calls on stacks that have already grown. Calls beyond them get new goroutines.
	streamWorkers = 64
	// The windows are fixed, since grpc-go's adaptive ones cost a ping for each burst of calls.
	// A stream's is what a call can make the server hold unasked: grpc-go widens it for a message that is being read.
	streamWindowBytes = 128 << 10
	connWindowBytes   = 4 << 20
	maxFrameBytes     = 64 << 10
	// writeBufferBytes lets many batches share a system call. A connection has the buffer only while it writes.
	writeBufferBytes = 256 << 10
	// compressMinBytes spares small replies a gzip that costs more than their decision.
	compressMinBytes = 16 << 10

	maxStreamsPerConn = 1024
	maxHeaderBytes    = 64 << 10
	headerTimeout     = 10 * time.Second
	bodyTimeout       = load.SendTimeout
	idleTimeout       = 5 * time.Minute
	// minPingInterval is half the shortest keepalive time that grpc-go lets a client set.
	minPingInterval = 5 * time.Second
)

// newGRPCServer has no unary interceptor and no stats handler: every call would pay for them.
func (s *Server) newGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.ForceServerCodecV2(wire.GRPC()),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxStreamsPerConn),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connWindowBytes),
		grpc.ReadBufferSize(0), // portmux buffers, by each connection's need.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)...)
	s.registerGRPC(guardedGRPC{server, s})
	return server
}

// newHTTPServer serves all but gRPC. A gRPC call that follows another kind on
// its connection, as through a proxy, is handed to bridged.
func (s *Server) newHTTPServer(bridged *grpc.Server) *http.Server {
	mux := http.NewServeMux()
	s.registerHTTP(&guardedMux{inner: mux, server: s}, connect.WithHandlerOptions(
		connect.WithCodec(wire.Proto{}),
		connect.WithCodec(wire.JSON("json")),
		connect.WithCodec(wire.JSON("json; charset=utf-8")),
		connect.WithReadMaxBytes(wire.MaxMessageBytes),
		connect.WithCompressMinBytes(compressMinBytes),
	))
	grpcHandler := longLived(keepBody(bridged))

	// portmux has already taken TLS off.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.ProtoMajor == 2 && portmux.IsGRPC(r.Header.Get("Content-Type")) {
				grpcHandler.ServeHTTP(w, r)
			} else {
				mux.ServeHTTP(w, r)
			}
		}),
		Protocols: &protocols,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams: maxStreamsPerConn, MaxReadFrameSize: maxFrameBytes,
			// Calls that wait for room must not use up the window of those that have it.
			// net/http documents a limit of 4 MiB, and has none: TestOrdinaryCallsAreNotShed would tell.
			MaxReceiveBufferPerStream: s.gate.Window(), MaxReceiveBufferPerConnection: maxStreamsPerConn * s.gate.Window(),
		},
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       bodyTimeout,
		IdleTimeout:       idleTimeout,
		ErrorLog:          slog.NewLogLogger(s.config.Logger.Handler(), slog.LevelWarn),
	}
}

// longLived lifts bodyTimeout, for a request whose body is a stream.
func longLived(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
		next.ServeHTTP(w, r)
	})
}
