package approvals

import (
	"context"
	"errors"
	"sync"
	"time"
	"weak"

	"github.com/toolgate/toolgate/store"
)

const (
	maxSubscribers = 100_000
	readBatch      = 256
	readWait       = time.Second // also how soon an idle reader notices a new epoch
	readRetry      = 100 * time.Millisecond
)

// A change wakes the subscribers of three topics, and no one else.
const everyTopic = ""

func idTopic(id string) string       { return "i" + id }
func ownerTopic(owner string) string { return "o" + owner }

// change is an entry of the log, shared by all who receive it.
type change struct {
	*hold
	cursor store.Cursor

	fetching sync.Mutex
	fetched  weak.Pointer[hold] // weak, or a slow watcher's queue would pin large arguments
}

func decodeChanges(entries []store.Entry) ([]*change, error) {
	changes := make([]*change, len(entries))
	for i, entry := range entries {
		h, err := decode(entry.Value)
		if err != nil {
			return nil, store.ErrGap
		}
		changes[i] = &change{hold: h, cursor: entry.Cursor}
	}
	return changes, nil
}

// subscriber is a queue of changes. It has no goroutine of its own.
type subscriber struct {
	topics []string
	wake   chan struct{}
	// The feed's lock guards these.
	queue []*change
	err   error
}

// feed reads the log once for the whole process, while anyone subscribes.
type feed struct {
	store    store.Store
	maxQueue int
	ctx      context.Context
	cancel   context.CancelFunc
	readers  sync.WaitGroup

	mu          sync.Mutex
	topics      map[string]map[*subscriber]struct{}
	subscribers int
	// position is the last change passed on, or nil with no reader. A reader
	// owns one pointer, and ends when it finds another here.
	position *store.Cursor
}

func newFeed(st store.Store, maxQueue int) *feed {
	f := &feed{store: st, maxQueue: maxQueue, topics: map[string]map[*subscriber]struct{}{}}
	f.ctx, f.cancel = context.WithCancel(context.Background())
	return f
}

func (f *feed) closed() bool { return f.ctx.Err() != nil }

func (f *feed) close() {
	f.cancel()
	f.mu.Lock()
	f.dropAll(ErrClosed)
	f.mu.Unlock()
	f.readers.Wait()
}

// subscribe queues every change to some topics after the returned cursor, and perhaps a few before it.
func (f *feed) subscribe(ctx context.Context, topics []string) (*subscriber, store.Cursor, error) {
	end, err := f.store.LogEnd(ctx, changeLog)
	if err != nil {
		return nil, end, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed():
		return nil, end, ErrClosed
	case f.subscribers >= maxSubscribers:
		return nil, end, ErrTooManyWatchers
	case f.position == nil || f.position.Epoch != end.Epoch:
		f.dropAll(ErrCursorTooOld)
		position := new(end)
		f.position = position
		f.readers.Go(func() { f.read(position) })
	}
	sub := &subscriber{topics: topics, wake: make(chan struct{}, 1)}
	for _, topic := range topics {
		if f.topics[topic] == nil {
			f.topics[topic] = map[*subscriber]struct{}{}
		}
		f.topics[topic][sub] = struct{}{}
	}
	f.subscribers++
	end.Seq = max(end.Seq, f.position.Seq)
	return sub, end, nil
}

func (f *feed) unsubscribe(sub *subscriber) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.drop(sub, ErrClosed)
}

// idle reports whether take would return nothing.
func (f *feed) idle(sub *subscriber) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(sub.queue) == 0 && sub.err == nil
}

// take returns the queued changes, and when there are no more, what ended the subscription.
func (f *feed) take(sub *subscriber) ([]*change, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	queue := sub.queue
	if sub.queue = nil; len(queue) > 0 {
		return queue, nil
	}
	return nil, sub.err
}

// read waits out an outage: the cursor shows afterwards whether anything was missed.
func (f *feed) read(position *store.Cursor) {
	for {
		entries, err := f.store.ReadLog(f.ctx, changeLog, *position, readBatch, readWait)
		var changes []*change
		if err == nil {
			changes, err = decodeChanges(entries)
		}
		if !f.publish(position, changes, errors.Is(err, store.ErrGap)) {
			return
		}
		if err != nil {
			select {
			case <-f.ctx.Done():
				return
			case <-time.After(readRetry):
			}
		}
	}
}

// publish reports whether the reader should go on.
func (f *feed) publish(position *store.Cursor, changes []*change, gap bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.position != position {
		return false
	}
	if gap || f.subscribers == 0 {
		f.dropAll(ErrCursorTooOld)
		return false
	}
	for _, c := range changes {
		for _, topic := range [...]string{idTopic(c.ID), ownerTopic(c.Owner), everyTopic} {
			for sub := range f.topics[topic] {
				if sub.queue = append(sub.queue, c); len(sub.queue) > f.maxQueue {
					sub.queue = nil
					f.drop(sub, ErrSlowReader)
				}
				sub.signal()
			}
		}
		*position = c.cursor
	}
	return true
}

func (f *feed) dropAll(cause error) {
	f.position = nil
	for _, subscribers := range f.topics {
		for sub := range subscribers {
			f.drop(sub, cause)
		}
	}
}

func (f *feed) drop(sub *subscriber, cause error) {
	if sub.err != nil {
		return
	}
	for _, topic := range sub.topics {
		if delete(f.topics[topic], sub); len(f.topics[topic]) == 0 {
			delete(f.topics, topic)
		}
	}
	f.subscribers--
	sub.err = cause
	sub.signal()
}

func (sub *subscriber) signal() {
	select {
	case sub.wake <- struct{}{}:
	default:
	}
}
