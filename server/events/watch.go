package events

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// pollInterval is how soon a watcher hears of what another replica has stored.
	pollInterval = 250 * time.Millisecond
	// watchBlocks is how far a watcher may fall behind: 8 MiB at most, which all watchers share.
	watchBlocks = 256
	maxWatchers = 1000
)

// The errors that end a watch.
var (
	ErrSlowReader      = errors.New("the watcher has fallen too far behind: narrow its filters, or list the events")
	ErrTooManyWatchers = errors.New("this server has too many watchers of events")
	ErrClosed          = errors.New("the server is stopping")
	ErrRewound         = errors.New("the store has lost its latest events, so the watch must start again")
)

// feed is the one reader of the store for all watchers. It runs only while there are some.
type feed struct {
	shelf *shelf
	wake  chan struct{}

	mu       sync.Mutex
	watchers map[*Watcher]struct{}
	stop     context.CancelFunc // of the running reader
	closed   bool
	running  sync.WaitGroup
}

// delivery is a block, of which the rows from an index on are news.
type delivery struct {
	from position
	data []byte
}

// Watcher gives events as they are stored.
type Watcher struct {
	feed       *feed
	sieve      *sieve
	deliveries chan delivery
	// from is where the watch began.
	from position
	// err is set before deliveries is closed.
	err error
}

func newFeed(s *shelf) *feed {
	return &feed{shelf: s, wake: make(chan struct{}, 1), watchers: map[*Watcher]struct{}{}}
}

// end is the place of the next event, with no time.
func (v view) end() (position, error) {
	var u unpacked
	err := u.read(v.tail.data)
	return position{block: v.next, index: int64(len(u.rows))}, err
}

// Watch gives the events that are stored from now on, and the marks of losses. Close must follow.
func (l *Log) Watch(ctx context.Context, filter Filter) (*Watcher, error) {
	l.Flush(ctx)
	filter.Losses = true
	f := l.feed
	w := &Watcher{feed: f, sieve: filter.sieve(), deliveries: make(chan delivery, watchBlocks)}
	// The reader waits meanwhile, so that it is not past the watcher's start when that joins.
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil, ErrClosed
	} else if len(f.watchers) >= maxWatchers {
		return nil, ErrTooManyWatchers
	}
	v, err := f.shelf.view(ctx)
	if err == nil {
		w.from, err = v.end()
	}
	if err != nil {
		return nil, err
	}
	if f.watchers[w] = struct{}{}; len(f.watchers) == 1 {
		reading, stop := context.WithCancel(context.WithoutCancel(ctx))
		f.stop = stop
		f.running.Go(func() { f.run(reading, w.from) })
	}
	return w, nil
}

// Each calls visit for each event, as Scan does, until that fails, the watch ends or ctx does.
func (w *Watcher) Each(ctx context.Context, visit func(*Event) error) error {
	var u unpacked
	var e Event
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case d, open := <-w.deliveries:
			if !open {
				return w.err
			}
			if err := u.read(d.data); err != nil {
				return err
			}
			for i := int(d.from.index); i < len(u.rows); i++ {
				if r := &u.rows[i]; w.from.compare(position{block: d.from.block, index: int64(i)}) <= 0 && w.sieve.passes(&u, r) {
					u.fill(&e, r)
					if err := visit(&e); err != nil {
						return err
					}
				}
			}
		}
	}
}

// Close ends the watch.
func (w *Watcher) Close() {
	w.feed.mu.Lock()
	defer w.feed.mu.Unlock()
	w.feed.end(w, ErrClosed)
}

// end needs f.mu.
func (f *feed) end(w *Watcher, why error) {
	if _, watching := f.watchers[w]; !watching {
		return
	}
	delete(f.watchers, w)
	w.err = why
	if close(w.deliveries); len(f.watchers) == 0 {
		f.stop()
	}
}

func (f *feed) close() {
	f.mu.Lock()
	f.closed = true
	for w := range f.watchers {
		f.end(w, ErrClosed)
	}
	f.mu.Unlock()
	f.running.Wait()
}

// each changes the watchers for a reader, unless that has been stopped.
func (f *feed) each(ctx context.Context, change func(*Watcher)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for w := range f.watchers {
		if ctx.Err() == nil {
			change(w)
		}
	}
}

// run outlasts an outage of the store, and then goes on where it was.
func (f *feed) run(ctx context.Context, at position) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-f.wake:
		}
		v, err := f.shelf.view(ctx)
		if err != nil {
			continue
		}
		end, _ := v.end()
		if end.compare(at) < 0 {
			f.each(ctx, func(w *Watcher) { f.end(w, ErrRewound) })
		}
		for err == nil && at.compare(end) < 0 {
			at, err = f.deliver(ctx, v, at, end)
		}
	}
}

// deliver hands out some blocks, and returns how far it has come.
func (f *feed) deliver(ctx context.Context, v view, at, end position) (position, error) {
	var refs []blockRef
	for number := at.block; number <= end.block && len(refs) < readBatch; number++ {
		refs = append(refs, blockRef{number: number})
	}
	blocks, err := v.blocks(ctx, refs)
	for _, data := range blocks {
		d := delivery{at, data}
		isTrimmed := len(data) == 0 && at.block < end.block && at.index == 0
		f.each(ctx, func(w *Watcher) {
			if isTrimmed || len(w.deliveries) == watchBlocks {
				f.end(w, ErrSlowReader)
			} else {
				w.deliveries <- d
			}
		})
		if at = (position{block: at.block + 1}); at.block > end.block {
			at = end
		}
	}
	return at, err
}
