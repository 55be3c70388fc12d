// Package extauthz is Envoy's external authorization service, gRPC v3.
//
// It never answers with an RPC error, which failure_mode_allow would turn into
// an allow: whatever goes wrong is an explicit deny.
package extauthz

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/screen"
	"github.com/toolgate/toolgate/server/wire"
)

// The service's name, and the path of its one method.
const (
	ServiceName = "envoy.service.auth.v3.Authorization"
	CheckPath   = "/" + ServiceName + "/Check"
)

// CodeUnauthenticated is the reason code when the proxy's own key is refused.
const CodeUnauthenticated = "unauthenticated"

// Service answers checks.
type Service struct {
	Pipeline *pipeline.Pipeline
	Logger   *slog.Logger
	// Admit returns who is calling and the call's metadata, or a gRPC status.
	Admit func(context.Context) (*keys.Caller, metadata.MD, error)
}

// Register adds the service to a server. It admits its callers itself.
func (s *Service) Register(server grpc.ServiceRegistrar) {
	handler := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return s.answer(ctx, decode), nil
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: ServiceName, Methods: []grpc.MethodDesc{{MethodName: "Check", Handler: handler}}}, nil)
}

func (s *Service) answer(ctx context.Context, decode func(any) error) (response *wire.CheckResponse) {
	defer func() {
		if cause := recover(); cause != nil {
			s.Logger.Error("an ext_authz check panicked", "panic", cause, "stack", string(debug.Stack()))
			response = refuse(pipeline.CodeInternalError, "the firewall failed while checking this request")
		}
	}()
	caller, sent, err := s.Admit(ctx)
	if err != nil {
		return refuse(CodeUnauthenticated, "Toolgate does not accept the gateway's own key, which is set in its ext_authz filter: "+status.Convert(err).Message())
	}
	c := check{Screen: screen.Screen{Pipeline: s.Pipeline, Caller: caller}}
	message, err := receive(decode)
	if load.IsRefusal(err) {
		return overloaded(err)
	} else if err == nil {
		defer message.Free()
		err = c.request.Read(message.ReadOnlyData())
	}
	c.configure(sent)
	if errors.Is(err, errTooLarge) {
		c.Base.Refuse(engine.CodeTooLarge, err.Error())
	}
	if err != nil {
		c.Base.PolicyUnread = true
		return c.llmAnswer(c.Unreadable(ctx, err))
	}
	return c.decide(ctx)
}

func refuse(code, reason string) *wire.CheckResponse {
	return new(check).llmAnswer(screen.Refusal(code, reason))
}

var errTooLarge = fmt.Errorf("the request is over %d MiB", wire.MaxMessageBytes>>20)

// receive takes the call's message undecoded. The server's decoder, unlike grpc-go's own, leaves the answer to the handler.
func receive(decode func(any) error) (message mem.Buffer, err error) {
	err = decode(&message)
	if _, tooLarge := errors.AsType[load.TooLargeError](err); tooLarge {
		return nil, errTooLarge
	} else if err != nil && !load.IsRefusal(err) {
		return nil, errors.New(status.Convert(err).Message())
	}
	return message, err
}

// overloaded is a deny that the client may retry.
func overloaded(err error) *wire.CheckResponse {
	decision := screen.Overloaded(err)
	response := stop(&decision, http.StatusServiceUnavailable, screen.Denial(decision))
	response.Headers = []wire.Pair{denialHeaders[0], {Name: "retry-after", Value: load.RetryAfter}}
	return response
}
