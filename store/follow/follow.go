// Package follow keeps a replica's copy of stored data in step with the store.
//
// It polls, since a poll needs no cursor, and so goes on as before after a restart or a failover.
package follow

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/store"
)

const (
	// pollInterval leaves most of the second within which a change must hold everywhere.
	pollInterval = 200 * time.Millisecond
	// restInterval follows each read, and so bounds the traffic that AwaitRead can cause.
	restInterval = 20 * time.Millisecond
)

// Config describes one copy.
type Config struct {
	// What names the data in the log, in the plural.
	What   string
	Logger *slog.Logger
	// Read learns what the store has. Save follows it, and writes what only memory knows.
	Read, Save func(context.Context) error
}

// Follower is safe for concurrent use.
type Follower struct {
	config Config
	// next is the read of the store that has not yet begun, and wake hastens it.
	next    atomic.Pointer[round]
	wake    chan struct{}
	stopped chan struct{}
	failing atomic.Bool
}

// round is one read of the store, which any number of callers wait for.
type round struct {
	done chan struct{}
	err  error
}

func newRound() *round { return &round{done: make(chan struct{})} }

// New returns a Follower, which does nothing until Run.
func New(config Config) *Follower {
	f := &Follower{config: config, wake: make(chan struct{}, 1), stopped: make(chan struct{})}
	f.next.Store(newRound())
	return f
}

// Run keeps the copy and the store in step until ctx ends. Call it at most once.
func (f *Follower) Run(ctx context.Context) {
	defer close(f.stopped)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-f.wake:
		}
		current := f.next.Swap(newRound())
		err := f.config.Read(ctx)
		current.err = err
		close(current.done)
		if err == nil {
			err = f.config.Save(ctx)
		}
		if ctx.Err() == nil {
			f.report(err)
		}
		time.Sleep(restInterval)
	}
}

func (f *Follower) report(err error) {
	switch wasFailing := f.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		f.config.Logger.Error(f.config.What+" are out of step with the store; those known here keep working", "error", err)
	case err == nil && wasFailing:
		f.config.Logger.Info(f.config.What + " are in step with the store again")
	}
}

// Failing reports whether the last attempt to keep in step with the store failed.
func (f *Follower) Failing() bool { return f.failing.Load() }

// AwaitRead waits for a read of the store that begins after this call. The store's own timeout bounds it.
func (f *Follower) AwaitRead(ctx context.Context) error {
	next := f.next.Load()
	select {
	case f.wake <- struct{}{}:
	default:
	}
	select {
	case <-next.done:
		return next.err
	case <-ctx.Done():
		return store.Unavailable(ctx.Err())
	case <-f.stopped:
		return store.Unavailable(errors.New("the server is stopping"))
	}
}
