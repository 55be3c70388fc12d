package events

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/store"
)

const (
	// backlogBytes is how much may wait for the store: some 250,000 ordinary events.
	backlogBytes = 64 << 20
	// A commit is begun at batchBytes. It has at most commitBytes, which bounds how long it makes a hold wait.
	batchBytes  = commitBytes - packBytes
	commitBytes = 2 << 20
	// upkeepInterval is how often the caps are looked at when there is nothing to write.
	upkeepInterval = time.Second
	retryPause     = 200 * time.Millisecond
	// lastRetries is how long a stop waits for a store that fails.
	lastRetries = time.Second
)

var errNoRoom = errors.New("the store has too little room left for events")

// writer puts blocks into the store, and keeps what is there within the caps.
type writer struct {
	backlog                   *backlog
	storedEvents, storedBytes atomic.Int64

	flushes chan chan struct{}
	closing chan struct{}
	abort   context.CancelFunc
	done    chan struct{}

	// The rest belongs to its goroutine.
	store   store.Store
	limits  Limits
	logger  *slog.Logger
	stored  chan struct{} // is signalled after each commit
	receipt receipt
	failing bool
	// room is MaxBytes, or less if the store is short of room, as of upkeepAt.
	room     int64
	upkeepAt time.Time
	editor   editor
}

func startWriter(config Config, stored chan struct{}) *writer {
	ctx, abort := context.WithCancel(context.Background())
	w := &writer{
		backlog: newBacklog(backlogBytes, batchBytes), flushes: make(chan chan struct{}),
		closing: make(chan struct{}), abort: abort, done: make(chan struct{}),
		store: config.Store, limits: config.Limits, logger: config.Logger, stored: stored,
		receipt: receipt{writer: rand.Int64()}, room: config.MaxBytes,
		editor: editor{store: config.Store, own: map[blockRef][]byte{}},
	}
	go w.run(ctx)
	return w
}

func (w *writer) run(ctx context.Context) {
	defer close(w.done)
	for {
		var retry <-chan time.Time
		wake := w.backlog.wake
		if w.failing {
			wake, retry = nil, time.After(retryPause)
		}
		select {
		case <-wake:
			w.writeWaiting(ctx)
		case <-retry:
			w.writeWaiting(ctx)
		case flushed := <-w.flushes:
			w.writeWaiting(ctx)
			close(flushed)
		case <-w.closing:
			w.finish(ctx)
			return
		}
	}
}

func (w *writer) finish(ctx context.Context) {
	giveUp := time.Now().Add(lastRetries)
	for _, waiting := w.backlog.state(); waiting > 0; _, waiting = w.backlog.state() {
		if ctx.Err() != nil || w.failing && time.Now().After(giveUp) {
			w.logger.Error("the last decisions are missing from the stored events, since the store did not take them", "lost", waiting)
			return
		}
		if w.writeWaiting(ctx); w.failing {
			time.Sleep(retryPause)
		}
	}
}

func (w *writer) flush(ctx context.Context) {
	flushed := make(chan struct{})
	select {
	case w.flushes <- flushed:
		select {
		case <-flushed:
		case <-ctx.Done():
		}
	case <-w.done:
	case <-ctx.Done():
	}
}

func (w *writer) close(ctx context.Context) {
	defer w.abort()
	defer context.AfterFunc(ctx, w.abort)()
	close(w.closing)
	<-w.done
}

func (w *writer) writeWaiting(ctx context.Context) {
	blocks, marked := w.backlog.waiting()
	if marked > 0 {
		w.logger.Warn("decisions are missing from the stored events, since the store did not take them in time, or lost them", "lost", marked)
	}
	if len(blocks) == 0 && time.Since(w.upkeepAt) < upkeepInterval {
		return
	}
	err := w.write(ctx, blocks)
	if len(blocks) == 0 && !w.failing { // Nothing waits, so nothing is at stake.
		return
	}
	if err != nil && !w.failing {
		w.logger.Error("cannot store events; they wait in memory", "error", err)
	} else if err == nil && w.failing {
		w.logger.Info("events are stored again")
	}
	w.failing = err != nil
}

// write commits until the blocks are stored and the caps hold.
func (w *writer) write(ctx context.Context, blocks []block) error {
	h, err := readHead(ctx, w.store)
	for err == nil {
		// The receipt alone says what is stored, whether or not a commit was answered.
		kept := h.receipt(w.receipt)
		if n := min(kept.blocks-w.receipt.blocks, int64(len(blocks))); n > 0 {
			w.storedEvents.Add(kept.events - w.receipt.events)
			w.backlog.remove(int(n))
			blocks = blocks[n:]
			signal(w.stored)
		} else if n < 0 { // The store has lost writes, as in a failover.
			w.backlog.lose(w.receipt.events - kept.events)
		}
		w.receipt = kept
		w.storedBytes.Store(h.bytes())
		if time.Since(w.upkeepAt) >= upkeepInterval {
			w.measureRoom(ctx)
		}
		var tx *store.Tx
		if tx, err = w.editor.edit(ctx, h, blocks, w.receipt, Limits{w.limits.MaxAge, w.room}); err != nil {
			break
		} else if tx == nil && len(blocks) > 0 {
			return errNoRoom
		} else if tx == nil {
			break
		}
		if h.version, err = w.store.Commit(ctx, tx); store.AsConflict(err) != nil {
			h, err = headOf(store.AsConflict(err).Records[0])
		}
	}
	return err
}

// measureRoom leaves events at most half of the room that all else in the store has left over.
func (w *writer) measureRoom(ctx context.Context) {
	w.upkeepAt = time.Now()
	space, err := w.store.Space(ctx)
	if err != nil {
		return // The commit will tell, if it matters.
	}
	room := w.limits.MaxBytes
	if space.Limit > 0 {
		room = min(room, (space.Limit-space.Used+w.storedBytes.Load())/2)
	}
	if room < w.limits.MaxBytes && w.room == w.limits.MaxBytes {
		w.logger.Info("fewer events are kept than --events-max-bytes allows, to leave room for holds", "bytes", max(room, 0))
	}
	w.room = room
}
