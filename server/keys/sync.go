package keys

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/toolgate/toolgate/store"
)

const (
	// pollInterval leaves most of the second within which a revocation must hold everywhere.
	pollInterval = 200 * time.Millisecond
	// restInterval follows each read, and so bounds the traffic that unknown keys can cause.
	restInterval = 20 * time.Millisecond
	// pageRecords bounds a page that restores keys.
	pageRecords = 500
)

// round is one read of the store, which any number of callers wait for.
type round struct {
	done chan struct{}
	err  error
}

func newRound() *round { return &round{done: make(chan struct{})} }

// Run keeps the ring and the store in step until ctx ends.
func (r *Ring) Run(ctx context.Context) {
	defer close(r.stopped)
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
		case <-r.wake:
		}
		current := r.next.Swap(newRound())
		err := r.refresh(ctx)
		current.err = err
		close(current.done)
		if err == nil {
			err = r.save(ctx)
		}
		if ctx.Err() == nil {
			r.report(err)
		}
		time.Sleep(restInterval)
	}
}

func (r *Ring) report(err error) {
	switch wasFailing := r.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		r.logger.Error("keys are out of step with the store; those known here keep working", "error", err)
	case err == nil && wasFailing:
		r.logger.Info("keys are in step with the store again")
	}
}

// Failing reports whether the last attempt to keep in step with the store failed.
func (r *Ring) Failing() bool { return r.failing.Load() }

// awaitRead waits for a read of the store that begins after this call. The store's own timeout bounds it.
func (r *Ring) awaitRead(ctx context.Context) error {
	next := r.next.Load()
	select {
	case r.wake <- struct{}{}:
	default:
	}
	select {
	case <-next.done:
		return next.err
	case <-ctx.Done():
		return store.Unavailable(ctx.Err())
	case <-r.stopped:
		return store.Unavailable(errors.New("the server is stopping"))
	}
}

// refresh learns what the store has.
func (r *Ring) refresh(ctx context.Context) error {
	r.journal.Lock()
	defer r.journal.Unlock()
	return r.journal.read(ctx, r.learn, r.doubtStore)
}

// doubtStore marks every key as unsaved, until the store shows that it has it.
func (r *Ring) doubtStore() {
	r.logger.Warn("the store has lost changes to keys; writing back those known here")
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range r.byAge {
		if known.ID != configuredID {
			r.unsaved[known] = struct{}{}
		}
	}
}

// save writes what only memory knows.
func (r *Ring) save(ctx context.Context) error {
	r.journal.Lock()
	defer r.journal.Unlock()
	for {
		records := r.unsavedRecords()
		if len(records) == 0 {
			return nil
		}
		if _, err := r.write(ctx, records); err != nil {
			return err
		}
	}
}

// unsavedRecords returns a page of the oldest, which a reader adds at the least cost.
func (r *Ring) unsavedRecords() (records []record) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	unsaved := slices.SortedFunc(maps.Keys(r.unsaved), compareAge)
	for _, known := range unsaved[:min(len(unsaved), pageRecords)] {
		records = append(records, known.record)
	}
	return records
}

// write appends records, or else reads what another replica wrote first. The journal must be locked.
func (r *Ring) write(ctx context.Context, records []record) (written bool, err error) {
	switch err := r.journal.append(ctx, records); {
	case store.AsConflict(err) != nil:
		return false, r.journal.read(ctx, r.learn, r.doubtStore)
	case err != nil:
		return false, err
	}
	r.learn(records)
	return true, nil
}
