package server

import (
	"context"
	"net/http"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/extauthz"
	"github.com/toolgate/toolgate/server/keys"
)

// guardedGRPC puts admit before every method of the services that it registers.
type guardedGRPC struct {
	inner  *grpc.Server
	server *Server
}

// GetServiceInfo is for reflection, which has no descriptors for Envoy's service.
func (g guardedGRPC) GetServiceInfo() map[string]grpc.ServiceInfo {
	services := g.inner.GetServiceInfo()
	delete(services, extauthz.ServiceName)
	return services
}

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
		guarded.Methods[i].Handler = func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (_ any, err error) {
			defer containPanic(g.server.config.Logger, &err)
			caller, err := g.admit(ctx, to)
			if err != nil {
				return nil, err
			}
			return method.Handler(receiver(caller), ctx, decode, nil)
		}
	}
	for i, method := range desc.Streams {
		to := access["/"+desc.ServiceName+"/"+method.StreamName]
		guarded.Streams[i].Handler = func(_ any, stream grpc.ServerStream) (err error) {
			defer containPanic(g.server.config.Logger, &err)
			var caller *keys.Caller
			if err := onSpareStack(g.server.config.Logger, func() (err error) {
				if caller, err = g.admit(stream.Context(), to); err != nil {
					return err
				}
				return g.server.gate.OpenStream(streamOwner(caller))
			}); err != nil {
				return err
			}
			defer g.server.gate.CloseStream(streamOwner(caller))
			return g.server.whileAdmitted(stream.Context(), caller, func(ctx context.Context) error {
				return method.Handler(receiver(caller), admittedStream{stream, ctx, caller})
			})
		}
	}
	meteredGRPC{g.inner, g.server.gate}.RegisterService(&guarded, implementation)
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

func (g guardedGRPC) admit(ctx context.Context, to audience) (*keys.Caller, error) {
	sent, ok := ctx.Value(metadataKey).(metadata.MD)
	if !ok {
		return nil, status.Error(codes.Internal, "the call's headers cannot be read")
	}
	from := headers{authorization: sent["authorization"], isGRPC: true}
	if len(from.authorization) == 0 {
		from.host, from.origin, from.fetchSite = first(sent[":authority"]), first(sent["origin"]), first(sent["sec-fetch-site"])
	}
	return g.server.admit(ctx, to, &from)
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

func withCaller(ctx context.Context, caller *keys.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// callerOf returns the caller of a request that came through a guardedMux.
func callerOf(ctx context.Context) *keys.Caller { return ctx.Value(callerKey{}).(*keys.Caller) }

// Handle serves a pattern of http.ServeMux to the audience that access has for it.
func (m *guardedMux) Handle(pattern string, handler http.Handler) {
	m.patterns, handler = append(m.patterns, pattern), m.server.metered(pattern, handler)
	to, refusals := access[pattern], connect.NewErrorWriter()
	var guarded http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := m.server.admit(r.Context(), to, &headers{
			authorization: r.Header["Authorization"],
			host:          r.Host, origin: first(r.Header["Origin"]), fetchSite: first(r.Header["Sec-Fetch-Site"]),
		})
		if err != nil {
			refuse(refusals, w, r, err)
			return
		}
		if !to.public && caller.IsAnonymous() && r.Method == http.MethodPost && isFormType(r.Header.Get("Content-Type")) {
			http.Error(w, "send the body with its own content type, such as Content-Type: application/json", http.StatusUnsupportedMediaType)
			return
		}
		handler.ServeHTTP(w, r.WithContext(withCaller(r.Context(), caller)))
	})
	if takesSessions(pattern) {
		guarded = m.server.withSessions(to, handler, guarded)
	}
	m.inner.Handle(pattern, guarded)
}

func refuse(refusals *connect.ErrorWriter, w http.ResponseWriter, r *http.Request, err error) {
	if status.Code(err) == codes.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = refusals.Write(w, r, connectError(err))
}

// HandleFunc is Handle for a function.
func (m *guardedMux) HandleFunc(pattern string, handler http.HandlerFunc) { m.Handle(pattern, handler) }
