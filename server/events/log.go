package events

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"sync"
	"time"
	"unsafe"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// The defaults and bounds of Limits.
const (
	DefaultMaxAge   = 7 * 24 * time.Hour
	DefaultMaxBytes = 1 << 30
	LowestMaxBytes  = 1e6
	HighestMaxBytes = 16 << 30
)

const (
	// flushInterval is the longest that an event waits for a destination that works.
	flushInterval = 250 * time.Millisecond
	// packBytes is how much of the queue is packed at a time: little enough to be still in the processor's cache.
	packBytes = 256 << 10
	// maxQueueBytes is where a caller of Record does the packing, which waits for no destination.
	maxQueueBytes = 4 << 20
)

// Limits caps the events in the store, over all replicas. A zero is the default.
type Limits struct {
	MaxAge   time.Duration
	MaxBytes int64
}

// Config is what a Log stands on.
type Config struct {
	Store store.Store
	Limits
	// Lines takes each event as a line of JSON. It and Metrics may be nil.
	Lines   io.Writer
	Metrics prometheus.Registerer
	Logger  *slog.Logger
}

// Log records events and reads them back. No decision waits for the store or
// the decision log: what one of them cannot take is counted, and marked there.
type Log struct {
	mu          sync.Mutex
	queue       []queued
	queuedBytes int
	wake        chan struct{}

	packing sync.Mutex
	spare   []queued
	packer  *packer

	writer *writer
	lines  *lineWriter // may be nil
	shelf  *shelf
	feed   *feed

	stop    context.CancelFunc
	stopped chan struct{}
}

type queued struct {
	Event
	policy *engine.Policy
}

// Open starts a log. Close stops it.
func Open(config Config) *Log {
	config.MaxAge, config.MaxBytes = cmp.Or(config.MaxAge, DefaultMaxAge), cmp.Or(config.MaxBytes, DefaultMaxBytes)
	l := &Log{wake: make(chan struct{}, 1), stopped: make(chan struct{}), shelf: newShelf(config.Store)}
	l.feed = newFeed(l.shelf)
	l.writer = startWriter(config, l.feed.wake)
	if config.Lines != nil {
		l.lines = startLineWriter(config.Lines, config.Logger)
	}
	l.packer = newPacker(cleanText, func(b block) {
		if l.writer.backlog.push(b); l.lines != nil {
			l.lines.backlog.push(b)
		}
	})
	l.register(config.Metrics)
	ctx, stop := context.WithCancel(context.Background())
	l.stop = stop
	go l.run(ctx)
	return l
}

func (l *Log) register(metrics prometheus.Registerer) {
	factory := promauto.With(metrics)
	losses := func(name, help string, b *backlog) {
		factory.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help}, func() float64 {
			lost, _ := b.state()
			return float64(lost)
		})
	}
	losses("toolgate_events_lost_total", "Decisions that are missing from the stored events.", l.writer.backlog)
	if l.lines != nil {
		losses("toolgate_decision_log_lost_total", "Decisions that are missing from the decision log.", l.lines.backlog)
	}
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "toolgate_events_stored_total", Help: "Decisions that this server has stored as events."},
		func() float64 { return float64(l.writer.storedEvents.Load()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "toolgate_events_bytes", Help: "The size of the stored events of all replicas, with their summaries."},
		func() float64 { return float64(l.writer.storedBytes.Load()) })
}

// Record queues a copy of an event, to be masked. The policy, which may be nil,
// also masks what its sanitize rules find.
func (l *Log) Record(e *Event, policy *engine.Policy) {
	if max(len(e.Tool), len(e.AgentID), len(e.RunID)) > maxNameBytes {
		e.Tool, e.AgentID, e.RunID = ClipName(e.Tool), ClipName(e.AgentID), ClipName(e.RunID)
	}
	size := int(unsafe.Sizeof(*e)) + len(e.Arguments)
	l.mu.Lock()
	if len(l.queue) == cap(l.queue) {
		l.queue = append(l.queue, queued{})[:len(l.queue)]
	}
	l.queue = l.queue[:len(l.queue)+1]
	slot := &l.queue[len(l.queue)-1]
	slot.Event, slot.policy = *e, policy
	l.queuedBytes += size
	total := l.queuedBytes
	l.mu.Unlock()

	if total > maxQueueBytes {
		l.pack(false)
	} else if total >= packBytes && total-size < packBytes {
		signal(l.wake)
	}
}

func (l *Log) run(ctx context.Context) {
	defer close(l.stopped)
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-l.wake:
			l.pack(false)
		case <-ticker.C:
			if l.pack(true); l.lines != nil {
				signal(l.lines.backlog.wake)
			}
			signal(l.writer.backlog.wake)
		case <-ctx.Done():
			return
		}
	}
}

// pack masks and packs the queue. With flush it also sends off a block that is not full.
func (l *Log) pack(flush bool) {
	l.packing.Lock()
	defer l.packing.Unlock()
	l.mu.Lock()
	batch := l.queue
	l.queue, l.queuedBytes = l.spare, 0
	l.mu.Unlock()

	for i := range batch {
		e := &batch[i]
		e.maskArguments(e.policy)
		l.packer.add(&e.Event)
	}
	clear(batch)
	if l.spare = batch[:0]; flush {
		l.packer.flush()
	}
}

// Flush returns once what was recorded before it is stored, or the store has failed to take it.
func (l *Log) Flush(ctx context.Context) {
	l.pack(true)
	if _, waiting := l.writer.backlog.state(); waiting > 0 {
		l.writer.flush(ctx)
	}
}

// Close writes what is queued, and tries that until ctx ends. It fails if the decision log
// has lost events unmarked. A store that is down is an outage like any other, and its loss is logged.
func (l *Log) Close(ctx context.Context) error {
	l.stop()
	<-l.stopped
	l.feed.close()
	l.pack(true)
	var linesErr error
	var closing sync.WaitGroup
	if l.lines != nil {
		closing.Go(func() { linesErr = l.lines.close(ctx) })
	}
	l.writer.close(ctx)
	closing.Wait()
	return linesErr
}
