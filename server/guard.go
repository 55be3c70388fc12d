package server

import (
	"context"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/toolgate/toolgate/server/keys"
)

// credentials is what a request's headers say of its sender.
type credentials struct {
	authorization []string
	// host is the name under which the sender reached the server.
	host string
	// origin and fetchSite are set by browsers.
	origin, fetchSite string
}

// guardedGRPC puts admit before every method of the services that it registers.
type guardedGRPC struct {
	inner  *grpc.Server
	server *Server
}

// GetServiceInfo is for reflection.
func (g guardedGRPC) GetServiceInfo() map[string]grpc.ServiceInfo { return g.inner.GetServiceInfo() }

// RegisterService hands the handlers of a service with no implementation the
// caller in its place, which unlike a value in the context takes no allocation.
func (g guardedGRPC) RegisterService(desc *grpc.ServiceDesc, implementation any) {
	receiver := func(caller *keys.Caller) any {
		if implementation == nil {
			return caller
		}
		return implementation
	}
	guarded := *desc
	guarded.Methods, guarded.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	for i, method := range desc.Methods {
		to := access["/"+desc.ServiceName+"/"+method.MethodName]
		guarded.Methods[i].Handler = func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			caller, err := g.server.admit(ctx, to, grpcCredentials(ctx))
			if err != nil {
				return nil, err
			}
			return method.Handler(receiver(caller), ctx, decode, nil)
		}
	}
	for i, method := range desc.Streams {
		to := access["/"+desc.ServiceName+"/"+method.StreamName]
		guarded.Streams[i].Handler = func(_ any, stream grpc.ServerStream) error {
			ctx := stream.Context()
			caller, err := g.server.admit(ctx, to, grpcCredentials(ctx))
			if err != nil {
				return err
			}
			return g.server.whileAdmitted(ctx, caller, func(ctx context.Context) error {
				return method.Handler(receiver(caller), admittedStream{stream, ctx, caller})
			})
		}
	}
	g.inner.RegisterService(&guarded, implementation)
}

// admittedStream takes no message from a caller that has been revoked.
type admittedStream struct {
	grpc.ServerStream
	ctx    context.Context
	caller *keys.Caller
}

func (s admittedStream) Context() context.Context { return s.ctx }

func (s admittedStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	if s.caller.Revoked() {
		return revokedError(s.caller)
	}
	return err
}

func grpcCredentials(ctx context.Context) credentials {
	headers := ctx.Value(metadataKey).(metadata.MD)
	c := credentials{authorization: headers["authorization"]}
	if len(c.authorization) == 0 {
		c.host, c.origin, c.fetchSite = first(headers[":authority"]), first(headers["origin"]), first(headers["sec-fetch-site"])
	}
	return c
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// metadataKey is grpc-go's context key for a call's headers. Its own accessors copy them for each call.
var metadataKey = func() any {
	spy := keySpy{Context: context.Background()}
	metadata.FromIncomingContext(&spy)
	return spy.key
}()

type keySpy struct {
	context.Context
	key any
}

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

// guardedMux puts admit before every route that it registers.
type guardedMux struct {
	inner    *http.ServeMux
	server   *Server
	patterns []string
}

type callerKey struct{}

// callerOf returns the caller of a request that came through a guardedMux.
func callerOf(ctx context.Context) *keys.Caller { return ctx.Value(callerKey{}).(*keys.Caller) }

// Handle serves a pattern of http.ServeMux to the audience that access has for it.
func (m *guardedMux) Handle(pattern string, handler http.Handler) {
	m.patterns = append(m.patterns, pattern)
	to, refusals := access[pattern], connect.NewErrorWriter()
	m.inner.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		caller, err := m.server.admit(r.Context(), to, credentials{
			authorization: r.Header["Authorization"],
			host:          r.Host, origin: first(r.Header["Origin"]), fetchSite: first(r.Header["Sec-Fetch-Site"]),
		})
		if err != nil {
			_ = refusals.Write(w, r, connectError(err))
			return
		}
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
	})
}

// HandleFunc is Handle for a function.
func (m *guardedMux) HandleFunc(pattern string, handler http.HandlerFunc) { m.Handle(pattern, handler) }
