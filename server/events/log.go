package events

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// flushInterval is the longest that an event waits for a working writer.
	flushInterval = 200 * time.Millisecond
	// batchBytes is how much is gathered for one write.
	batchBytes = 128 << 10
	// maxQueueBytes is how much may wait for a slow writer before events are lost.
	maxQueueBytes = 16 << 20
	// maxUnmaskedBytes is how much of that may still need masking.
	maxUnmaskedBytes = maxQueueBytes / 4
)

// Log writes events as JSON lines. It never makes a decision wait: what cannot
// be queued or written is counted, and marked in the log by a line of type "loss".
type Log struct {
	mu          sync.Mutex
	queue       []Event
	queuedBytes int

	lost atomic.Uint64

	wake, stop, done chan struct{}

	// The rest belongs to the writing goroutine.
	out     io.Writer
	logger  *slog.Logger
	marked  uint64 // how much of lost the log already shows
	torn    bool   // the output ends in the middle of a line
	failing bool
	lines   []byte
}

// NewLog starts a log on out. Close stops it.
func NewLog(out io.Writer, logger *slog.Logger) *Log {
	l := &Log{
		out: out, logger: logger,
		wake: make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	go l.run()
	return l
}

// Record queues a copy of the event. Its arguments are masked by the writer,
// unless that is falling behind: then the caller masks, and so cuts, them.
func (l *Log) Record(event *Event) {
	size := event.size()
	l.mu.Lock()
	if l.queuedBytes+size > maxUnmaskedBytes {
		l.mu.Unlock()
		event.Arguments.Masked()
		size = event.size()
		l.mu.Lock()
	}
	before := l.queuedBytes
	if before+size > maxQueueBytes {
		l.mu.Unlock()
		l.lost.Add(1)
		return
	}
	l.queue = append(l.queue, *event)
	l.queuedBytes += size
	l.mu.Unlock()

	if before < batchBytes && before+size >= batchBytes {
		select {
		case l.wake <- struct{}{}:
		default:
		}
	}
}

// Lost is the number of events that were dropped or could not be written.
func (l *Log) Lost() uint64 { return l.lost.Load() }

// Close writes what is queued, and waits for that until ctx ends.
func (l *Log) Close(ctx context.Context) error {
	close(l.stop)
	select {
	case <-l.done:
	case <-ctx.Done():
		return fmt.Errorf("the decision log is not taking writes, so its last decisions are lost: %w", ctx.Err())
	}
	if unmarked := l.lost.Load() - l.marked; unmarked > 0 {
		return fmt.Errorf("the decision log cannot be written: its last %d decisions are lost", unmarked)
	}
	return nil
}

func (l *Log) run() {
	defer close(l.done)
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	var batch []Event
	for stopping := false; !stopping; {
		select {
		case <-ticker.C:
		case <-l.wake:
		case <-l.stop:
			stopping = true
		}
		l.mu.Lock()
		batch, l.queue, l.queuedBytes = l.queue, batch[:0], 0
		l.mu.Unlock()

		l.writeEvents(batch)
		l.markLoss()
		clear(batch)
	}
}

func (l *Log) writeEvents(batch []Event) {
	for i := range batch {
		l.lines = batch[i].appendLine(l.lines)
		if len(l.lines) >= batchBytes || i == len(batch)-1 {
			l.lost.Add(l.flush())
		}
	}
}

func (l *Log) markLoss() {
	unmarked := l.lost.Load() - l.marked
	if unmarked == 0 {
		return
	}
	l.lines = append(appendStart(l.lines, "loss", time.Now()), `,"lost":`...)
	l.lines = append(strconv.AppendUint(l.lines, unmarked, 10), "}\n"...)
	if l.flush() == 0 {
		l.marked += unmarked
		l.logger.Warn("the decision log has lost decisions", "lost", unmarked)
	}
}

// flush writes l.lines and returns how many of them did not get out whole.
func (l *Log) flush() (unwritten uint64) {
	lines := l.lines
	l.lines = lines[:0]

	var n int
	var err error
	if l.torn {
		_, err = io.WriteString(l.out, "\n")
	}
	if err == nil {
		n, err = l.out.Write(lines)
		l.torn = n > 0 && lines[n-1] != '\n'
	}
	if err != nil && !l.failing {
		l.logger.Error("cannot write the decision log", "error", err)
	}
	l.failing = err != nil
	return uint64(bytes.Count(lines[n:], []byte("\n")))
}
