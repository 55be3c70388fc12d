// Package extauthz is Envoy's external authorization service, gRPC v3.
//
// It never answers with an RPC error, which failure_mode_allow would turn into
// an allow: whatever goes wrong is an explicit deny.
package extauthz

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/keys"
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
	handler := func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		return s.answer(ctx), nil
	}
	server.RegisterService(&grpc.ServiceDesc{ServiceName: ServiceName, Methods: []grpc.MethodDesc{{MethodName: "Check", Handler: handler}}}, nil)
}

func (s *Service) answer(ctx context.Context) (response *wire.CheckResponse) {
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
	message, err := receive(ctx)
	if err == nil {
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

// frames is the stream under a grpc-go handler. These methods are not public API:
// should an upgrade take them away, every check is denied, and every test of one fails.
type frames interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

var errTooLarge = fmt.Errorf("the request is over %d MiB", wire.MaxMessageBytes>>20)

// receive reads the call's message from the stream itself. grpc-go's own reader
// ends the call with an error at once if the message is too large or will not decode.
func receive(ctx context.Context) (mem.Buffer, error) {
	stream := grpc.ServerTransportStreamFromContext(ctx).(frames)
	var header [5]byte // a flag for compression, and the length
	if err := stream.ReadMessageHeader(header[:]); err != nil {
		return nil, errors.New("the check has no message")
	}
	size := binary.BigEndian.Uint32(header[1:])
	switch {
	case header[0] != 0:
		return nil, errors.New("the check is compressed: turn off gRPC compression in the gateway")
	case size > wire.MaxMessageBytes:
		return nil, errTooLarge
	}
	parts, err := stream.Read(int(size))
	if err != nil {
		return nil, errors.New("the check ends early")
	}
	defer parts.Free()
	return parts.MaterializeToBuffer(mem.DefaultBufferPool()), nil
}
