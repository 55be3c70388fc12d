package mcpproxy

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// Streamed decides over one DecideStream, which is quicker than an RPC for each call and
// lasts until the connection is closed. No question that the server may have got is sent again.
func Streamed(server toolgatev1.DecisionServiceClient) toolgate.Decider {
	return &streamed{server: server}
}

type streamed struct {
	server toolgatev1.DecisionServiceClient
	// mu is held from a question to its answer. One that comes meanwhile takes an RPC of its own.
	mu     sync.Mutex
	stream toolgatev1.DecisionService_DecideStreamClient
	life   context.Context
	hangUp context.CancelFunc
}

func (s *streamed) Decide(ctx context.Context, question *toolgatev1.DecideRequest, options ...grpc.CallOption) (*toolgatev1.DecideResponse, error) {
	if s.mu.TryLock() {
		answer, sent, err := s.ask(ctx, question)
		s.mu.Unlock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if sent && status.Code(err) != codes.Unimplemented {
			return answer, err
		}
	}
	return s.server.Decide(ctx, question, options...)
}

// ask drops the stream after any failure, so that a late answer is never taken for the next question's.
func (s *streamed) ask(ctx context.Context, question *toolgatev1.DecideRequest) (answer *toolgatev1.DecideResponse, sent bool, err error) {
	if s.stream == nil {
		s.life, s.hangUp = context.WithCancel(context.Background())
	}
	unwatch := context.AfterFunc(ctx, s.hangUp)
	defer func() {
		if !unwatch() || err != nil {
			s.hangUp()
			s.stream = nil
		}
	}()
	if s.stream == nil {
		if s.stream, err = s.server.DecideStream(s.life); err != nil {
			return nil, false, err
		}
	}
	// This fails on a stream that ended while it was idle, as when the server restarts.
	if err = s.stream.Send(question); err != nil {
		return nil, false, err
	}
	answer, err = s.stream.Recv()
	return answer, true, err
}
