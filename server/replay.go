package server

import (
	"context"
	"runtime"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/replay"
)

const (
	// maxReplays is how many may run or wait.
	maxReplays = 4
	// Each replay that runs has one core, out of this many.
	coresPerReplay = 4
	progressEvery  = 250 * time.Millisecond
)

// replays serves PolicyService.Replay.
type replays struct {
	library           *policies.Library
	events            *events.Log
	admitted, running *semaphore.Weighted
}

func (s *Server) replayMethod() method {
	r := replays{
		library: s.policies.Library(), events: s.events,
		admitted: semaphore.NewWeighted(maxReplays), running: semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/coresPerReplay))),
	}
	return serverStream(s, toolgatev1.PolicyService_Replay_FullMethodName, r.serve)
}

func (r replays) serve(ctx context.Context, _ *keys.Caller, request *toolgatev1.ReplayRequest, send func(*toolgatev1.ReplayResponse) error) error {
	since, _, err := timeSpan(&toolgatev1.ListEventsRequest{Since: request.GetSince()})
	if err != nil {
		return err
	}
	if !r.admitted.TryAcquire(1) {
		return status.Errorf(codes.ResourceExhausted, "the server is busy with %d other replays: try again in a moment", maxReplays)
	}
	defer r.admitted.Release(1)
	var run *replay.Replay
	err = r.library.Draft(ctx, "", request.GetDocument(), func(candidate *engine.Policy) error {
		run = replay.New(candidate, nil)
		return nil
	})
	if err != nil {
		return err
	}
	if err := r.awaitTurn(ctx, send); err != nil {
		return err
	}
	source := replay.Source{Policy: request.GetPolicy(), Since: since}
	if err := r.scan(ctx, &source, run, send); err != nil {
		return err
	}
	return send(&toolgatev1.ReplayResponse{Done: source.Read, Report: run.Report(&source)})
}

// awaitTurn takes one of running, and shows meanwhile that the server is alive.
func (r replays) awaitTurn(ctx context.Context, send func(*toolgatev1.ReplayResponse) error) error {
	for ctx.Err() == nil {
		wait, cancel := context.WithTimeout(ctx, progressEvery)
		err := r.running.Acquire(wait, 1)
		if cancel(); err == nil {
			return nil
		}
		if err := send(&toolgatev1.ReplayResponse{}); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// scan gives back the turn.
func (r replays) scan(ctx context.Context, source *replay.Source, run *replay.Replay, send func(*toolgatev1.ReplayResponse) error) error {
	defer r.running.Release(1)
	told := time.Now()
	return source.Scan(ctx, r.events, run.Add, func() error {
		if time.Since(told) < progressEvery {
			return nil
		}
		told = time.Now()
		return send(&toolgatev1.ReplayResponse{Done: source.Read})
	})
}
