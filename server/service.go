package server

import (
	"context"
	"errors"
	"net/http"
	"path"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/load"
)

// service is one implementation, served over gRPC, Connect and gRPC-Web. Its
// methods get a caller that access.go admits, and fail as failures.go says.
type service struct {
	// desc is the generated description, of which the name and the file are used.
	desc    *grpc.ServiceDesc
	methods []method
}

// method is an RPC as each runtime takes it. Of unary and stream, one is set.
// Both get the caller in place of a service: see guardedGRPC.
type method struct {
	path    string
	unary   grpc.MethodHandler
	stream  grpc.StreamDesc
	connect func(connect.HandlerOption) http.Handler
}

func (s service) registerGRPC(server grpc.ServiceRegistrar) {
	desc := grpc.ServiceDesc{ServiceName: s.desc.ServiceName, Metadata: s.desc.Metadata}
	for _, m := range s.methods {
		if name := path.Base(m.path); m.unary != nil {
			desc.Methods = append(desc.Methods, grpc.MethodDesc{MethodName: name, Handler: m.unary})
		} else {
			m.stream.StreamName = name
			desc.Streams = append(desc.Streams, m.stream)
		}
	}
	server.RegisterService(&desc, nil)
}

func (s service) registerConnect(mux *guardedMux, options connect.HandlerOption) {
	for _, m := range s.methods {
		handler := m.connect(options)
		if m.unary == nil {
			handler = mux.server.placed(handler)
		}
		mux.Handle(m.path, handler)
	}
}

// unary serves an RPC that answers promptly.
func unary[Request, Response any](s *Server, path string, handle func(context.Context, *keys.Caller, *Request) (*Response, error)) method {
	return method{
		path: path,
		unary: func(caller any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			response, err := call(ctx, caller.(*keys.Caller), request, handle)
			return response, s.failure(ctx, path, err)
		},
		connect: func(options connect.HandlerOption) http.Handler {
			return connect.NewUnaryHandlerSimple(path, func(ctx context.Context, request *Request) (*Response, error) {
				response, err := call(ctx, callerOf(ctx), request, handle)
				return response, connectError(s.failure(ctx, path, err))
			}, options)
		},
	}
}

// call looks at the key again, since a caller can take its time between the headers and the body.
func call[Request, Response any](
	ctx context.Context, caller *keys.Caller, request *Request, handle func(context.Context, *keys.Caller, *Request) (*Response, error),
) (*Response, error) {
	if caller.Revoked() {
		return nil, revokedError(caller)
	}
	return handle(ctx, caller, request)
}

// longPoll serves a unary RPC that may wait. Its context also ends when the key is revoked or the server stops.
// Before it waits, handle must take a place with the gate's OpenStream.
func longPoll[Request, Response any](s *Server, path string, handle func(context.Context, *keys.Caller, *Request) (*Response, error)) method {
	return unary(s, path, func(ctx context.Context, caller *keys.Caller, request *Request) (response *Response, err error) {
		err = s.whileAdmitted(ctx, caller, func(ctx context.Context) (err error) {
			response, err = handle(ctx, caller, request)
			return err
		})
		return response, err
	})
}

// serverStream serves an RPC that streams its answers. Its context also ends when the key is revoked or the server stops.
// Sending nil sends only the headers.
func serverStream[Request, Response any](
	s *Server, path string, handle func(ctx context.Context, caller *keys.Caller, request *Request, send func(*Response) error) error,
) method {
	return method{
		path: path,
		stream: grpc.StreamDesc{ServerStreams: true, Handler: func(caller any, stream grpc.ServerStream) error {
			typed := &grpc.GenericServerStream[Request, Response]{ServerStream: stream}
			request := new(Request)
			if err := onSpareStack(s.config.Logger, func() error { return stream.RecvMsg(request) }); err != nil {
				return err
			}
			err := handle(stream.Context(), caller.(*keys.Caller), request, func(response *Response) error {
				if response == nil {
					return stream.SendHeader(nil)
				}
				return typed.Send(response)
			})
			return s.failure(stream.Context(), path, err)
		}},
		connect: func(options connect.HandlerOption) http.Handler {
			return connect.NewServerStreamHandlerSimple(path,
				func(ctx context.Context, request *Request, stream *connect.ServerStream[Response]) error {
					caller := callerOf(ctx)
					if caller.Revoked() {
						return connectError(revokedError(caller))
					}
					return connectError(s.whileAdmitted(ctx, caller, func(ctx context.Context) error {
						return s.failure(ctx, path, handle(ctx, caller, request, stream.Send))
					}))
				}, options)
		},
	}
}

// bidiStream serves an RPC that streams both ways. Its context also ends when the key is revoked or the server stops.
func bidiStream[Request, Response any](
	s *Server, path string,
	handle func(ctx context.Context, caller *keys.Caller, receive func() (*Request, error), send func(*Response) error) error,
) method {
	return method{
		path: path,
		stream: grpc.StreamDesc{ClientStreams: true, ServerStreams: true, Handler: func(caller any, stream grpc.ServerStream) error {
			typed := &grpc.GenericServerStream[Request, Response]{ServerStream: stream}
			return handle(stream.Context(), caller.(*keys.Caller), typed.Recv, typed.Send)
		}},
		connect: func(options connect.HandlerOption) http.Handler {
			return longLived(connect.NewBidiStreamHandler(path,
				func(ctx context.Context, stream *connect.BidiStream[Request, Response]) error {
					caller := callerOf(ctx)
					return connectError(s.whileAdmitted(ctx, caller, func(ctx context.Context) error {
						return handle(ctx, caller, stream.Receive, stream.Send)
					}))
				}, options))
		},
	}
}

// connectError turns a gRPC status, which is how services fail, into connect-go's form.
func connectError(err error) error {
	if failure, ok := status.FromError(err); ok && err != nil {
		converted := connect.NewError(connect.Code(failure.Code()), errors.New(failure.Message()))
		if load.IsRefusal(err) {
			converted.Meta().Set("Retry-After", load.RetryAfter)
		}
		return converted
	}
	return err
}
