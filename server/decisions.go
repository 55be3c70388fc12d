package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// decisionService is DecisionService. Its requests are those of package wire, not the generated ones.
type decisionService struct {
	pipeline *pipeline.Pipeline
	logger   *slog.Logger
}

func (s *Server) decisionService() service {
	d := decisionService{s.pipeline, s.config.Logger}
	return service{&toolgatev1.DecisionService_ServiceDesc, []method{
		unary(s, toolgatev1.DecisionService_Decide_FullMethodName, d.decide),
		unary(s, toolgatev1.DecisionService_DecideBatch_FullMethodName, d.decideBatch),
		bidiStream(s, toolgatev1.DecisionService_DecideStream_FullMethodName, d.decideStream),
	}}
}

func (d decisionService) decide(ctx context.Context, caller *keys.Caller, request *pipeline.Request) (*toolgatev1.DecideResponse, error) {
	if !caller.MayName(request.Policy) {
		return nil, status.Error(codes.PermissionDenied, pipeline.WrongPolicy(caller, request))
	}
	return d.pipeline.Decide(ctx, caller, request), nil
}

func (d decisionService) decideBatch(ctx context.Context, caller *keys.Caller, batch *wire.Batch) (*toolgatev1.DecideBatchResponse, error) {
	if batch.TooLong {
		return nil, status.Errorf(codes.InvalidArgument, "a batch may have at most %d requests; none was decided", wire.MaxBatchCalls)
	}
	for i := range batch.Requests {
		if request := &batch.Requests[i]; !caller.MayName(request.Policy) {
			return nil, status.Errorf(codes.PermissionDenied, "requests[%d]: %s; none was decided", i, pipeline.WrongPolicy(caller, request))
		}
	}
	return &toolgatev1.DecideBatchResponse{Responses: d.pipeline.DecideBatch(ctx, caller, batch.Requests)}, nil
}

// decideStream answers until the client is done or ctx ends. Nothing but
// a handler's return interrupts receive, so the loop has its own goroutine.
func (d decisionService) decideStream(
	ctx context.Context, caller *keys.Caller, receive func() (*pipeline.Request, error), send func(*toolgatev1.DecideResponse) error,
) error {
	errStopping := status.Error(codes.Unavailable, "the server is stopping: open a new stream")
	// A stop lets the call in hand finish.
	finishing := context.WithoutCancel(ctx)
	// answering is held while a call is answered, and for good once ctx ends.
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
		response, err := call(finishing, caller, request, d.decide)
		if err != nil {
			return err
		}
		return send(response)
	}
	ended := make(chan error, 1)
	go func() {
		var err error
		defer func() { ended <- err }()
		defer containPanic(d.logger, &err)
		for err == nil {
			err = answerNext()
		}
	}()

	select {
	case err := <-ended:
		if errors.Is(err, io.EOF) {
			return nil
		}
		return err
	case <-ctx.Done():
		answering.Lock()
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return status.FromContextError(ctx.Err()).Err()
		}
		return errStopping
	}
}
