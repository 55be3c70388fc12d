package events

import (
	"slices"
	"sync"
	"time"
)

// backlog is the blocks that wait for one destination. What does not fit is counted, and marked in its place.
type backlog struct {
	limit, batch int // in bytes: the most that may wait, and how much is worth a write
	wake         chan struct{}

	mu       sync.Mutex
	blocks   []block
	bytes    int
	lost     int64
	unmarked int64 // the part of lost that no block marks yet
	lostAt   int64
	marking  bool // a mark is among the blocks
}

func newBacklog(limit, batch int) *backlog {
	return &backlog{limit: limit, batch: batch, wake: make(chan struct{}, 1)}
}

func signal(wake chan struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (b *backlog) push(next block) {
	b.mu.Lock()
	fits := b.bytes+len(next.data) <= b.limit
	if fits {
		b.blocks, b.bytes = append(b.blocks, next), b.bytes+len(next.data)
	}
	due := b.bytes >= b.batch
	b.mu.Unlock()
	if !fits {
		b.lose(next.events)
	} else if due {
		signal(b.wake)
	}
}

func (b *backlog) lose(events int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.lost, b.unmarked, b.lostAt = b.lost+events, b.unmarked+events, time.Now().UnixNano()
}

// unmark takes back a mark that could not be written.
func (b *backlog) unmark(events int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unmarked += events
}

// waiting returns the blocks, and the number of losses that it has just added
// a mark for. There is one mark at a time, so that an outage cannot pile them up.
func (b *backlog) waiting() (blocks []block, marked int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.unmarked > 0 && !b.marking {
		mark := lossBlock(b.lostAt, b.unmarked)
		b.blocks, b.bytes = append(b.blocks, mark), b.bytes+len(mark.data)
		marked, b.unmarked, b.marking = b.unmarked, 0, true
	}
	return slices.Clone(b.blocks), marked
}

// remove drops the first n blocks, which are written.
func (b *backlog) remove(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, done := range b.blocks[:n] {
		b.bytes, b.marking = b.bytes-len(done.data), b.marking && done.lost == 0
	}
	b.blocks = slices.Delete(b.blocks, 0, n)
}

// state returns the decisions lost so far, and those that are neither written nor marked where they were to go.
func (b *backlog) state() (lost, unaccounted int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	unaccounted = b.unmarked
	for _, waiting := range b.blocks {
		unaccounted += waiting.events + waiting.lost
	}
	return b.lost, unaccounted
}
