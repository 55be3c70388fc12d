package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// decisionService is DecisionService, once for every protocol. Its three methods
// are where a call enters, and so where a check of the caller belongs.
//
// It is registered by hand, as its requests are those of package wire, not the generated ones.
type decisionService struct {
	pipeline *pipeline.Pipeline
	stopping <-chan struct{}
}

func (d *decisionService) decide(ctx context.Context, request *pipeline.Request) (*toolgatev1.DecideResponse, error) {
	return d.pipeline.Decide(ctx, request), nil
}

func (d *decisionService) decideBatch(ctx context.Context, batch *wire.Batch) (*toolgatev1.DecideBatchResponse, error) {
	if batch.TooLong {
		return nil, status.Errorf(codes.InvalidArgument, "a batch may have at most %d requests; none was decided", wire.MaxBatchCalls)
	}
	responses := make([]*toolgatev1.DecideResponse, len(batch.Requests))
	for i := range batch.Requests {
		responses[i] = d.pipeline.Decide(ctx, &batch.Requests[i])
	}
	return &toolgatev1.DecideBatchResponse{Responses: responses}, nil
}

// decideStream answers until the client is done or the server stops. Nothing but
// a handler's return interrupts receive, so the loop has its own goroutine.
func (d *decisionService) decideStream(
	ctx context.Context, receive func() (*pipeline.Request, error), send func(*toolgatev1.DecideResponse) error,
) error {
	errStopping := status.Error(codes.Unavailable, "the server is stopping: open a new stream")
	// answering is held while a call is answered, and for good once the server stops.
	var answering sync.Mutex
	answerNext := func() error {
		request, err := receive()
		if err != nil {
			return err
		}
		if !answering.TryLock() {
			return errStopping
		}
		defer answering.Unlock()
		return send(d.pipeline.Decide(ctx, request))
	}
	ended := make(chan error, 1)
	go func() {
		var err error
		for err == nil {
			err = answerNext()
		}
		ended <- err
	}()

	select {
	case err := <-ended:
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	case <-d.stopping:
		answering.Lock()
		return errStopping
	}
}

func (d *decisionService) registerGRPC(server *grpc.Server) {
	service := toolgatev1.DecisionService_ServiceDesc
	service.Methods = []grpc.MethodDesc{
		{MethodName: "Decide", Handler: grpcUnary(d.decide)},
		{MethodName: "DecideBatch", Handler: grpcUnary(d.decideBatch)},
	}
	service.Streams = []grpc.StreamDesc{{
		StreamName: "DecideStream", ClientStreams: true, ServerStreams: true,
		Handler: func(_ any, stream grpc.ServerStream) error {
			typed := &grpc.GenericServerStream[pipeline.Request, toolgatev1.DecideResponse]{ServerStream: stream}
			return d.decideStream(stream.Context(), typed.Recv, typed.Send)
		},
	}}
	server.RegisterService(&service, nil)
}

func (d *decisionService) registerConnect(mux *http.ServeMux, options connect.HandlerOption) {
	handleUnary(mux, toolgatev1.DecisionService_Decide_FullMethodName, d.decide, options)
	handleUnary(mux, toolgatev1.DecisionService_DecideBatch_FullMethodName, d.decideBatch, options)

	const streamPath = toolgatev1.DecisionService_DecideStream_FullMethodName
	mux.Handle(streamPath, longLived(connect.NewBidiStreamHandler(streamPath,
		func(ctx context.Context, stream *connect.BidiStream[pipeline.Request, toolgatev1.DecideResponse]) error {
			return connectError(d.decideStream(ctx, stream.Receive, stream.Send))
		}, options)))
}

type unaryMethod[Request, Response any] func(context.Context, *Request) (*Response, error)

func grpcUnary[Request, Response any](method unaryMethod[Request, Response]) grpc.MethodHandler {
	return func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		request := new(Request)
		if err := decode(request); err != nil {
			return nil, err
		}
		return method(ctx, request)
	}
}

func handleUnary[Request, Response any](mux *http.ServeMux, path string, method unaryMethod[Request, Response], options connect.HandlerOption) {
	mux.Handle(path, connect.NewUnaryHandler(path,
		func(ctx context.Context, request *connect.Request[Request]) (*connect.Response[Response], error) {
			response, err := method(ctx, request.Msg)
			if err != nil {
				return nil, connectError(err)
			}
			return connect.NewResponse(response), nil
		}, options))
}
