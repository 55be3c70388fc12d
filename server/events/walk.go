package events

import (
	"cmp"
	"context"
	"slices"
)

// position orders events: by time, and then by where they are stored. That never changes.
type position struct{ time, block, index int64 }

func (p position) compare(other position) int {
	if p.time != other.time {
		return cmp.Compare(p.time, other.time)
	}
	return cmp.Or(cmp.Compare(p.block, other.block), cmp.Compare(p.index, other.index))
}

// The directions of a walk.
const (
	oldestFirst = 1
	newestFirst = -1
)

// walk gives events in order. The blocks of replicas overlap in time, so it
// merges them, and reads a summary or a block only when its turn has come.
type walk struct {
	view
	sieve     *sieve
	direction int

	// Each of these is in the order of the walk.
	segments []segment
	unread   []pendingBlock
	// The next read takes this many segments or blocks. They grow, so that a short walk reads little.
	segmentBatch, blockBatch int

	cursors, spare []*cursor
}

type pendingBlock struct {
	blockRef
	data    []byte
	fetched bool
}

// cursor is a block, and those of its rows that pass and are yet to be given.
type cursor struct {
	unpacked
	number int64
	left   []row
}

func (c *cursor) position(r *row) position { return position{r.time, c.number, int64(r.index)} }

// start is the time at which a walk reaches a span, as a number that rises along the walk.
func (w *walk) start(s span) int64 {
	if w.direction == newestFirst {
		return -s.last
	}
	return s.first
}

// walk calls visit until it returns false. The event is good only during the call, and its strings for good.
func (v view) walk(ctx context.Context, s *sieve, direction int, visit func(*Event, position) bool) error {
	unsummarized := v.unsummarized()
	if s.takesAny() { // A summary of the open blocks would rule none out.
		v.segments = v.head.segments
	} else {
		unsummarized = unsummarized[len(v.open):]
	}
	w := &walk{view: v, sieve: s, direction: direction, segments: v.segmentsWithin(s.within), segmentBatch: 1, blockBatch: 2}
	slices.SortFunc(w.segments, func(a, b segment) int { return cmp.Compare(w.start(a.span), w.start(b.span)) })
	w.expect(unsummarized)
	var e Event
	for {
		c, err := w.next(ctx)
		if c == nil {
			return err
		}
		// A block that no other overlaps is given whole.
		for limit := w.limit(c); ; {
			r := &c.left[0]
			if c.fill(&e, r); !visit(&e, c.position(r)) {
				return nil
			}
			if c.left = c.left[1:]; len(c.left) == 0 || w.key(&c.left[0]) >= limit {
				break
			}
		}
		if len(c.left) == 0 {
			w.cursors, w.spare = slices.DeleteFunc(w.cursors, func(other *cursor) bool { return other == c }), append(w.spare, c)
		}
	}
}

func (w *walk) key(r *row) int64 { return int64(w.direction) * r.time }

func (w *walk) expect(refs []blockRef) {
	for _, ref := range refs {
		if ref.overlaps(w.sieve.within) {
			w.unread = append(w.unread, pendingBlock{blockRef: ref})
		}
	}
	slices.SortFunc(w.unread, func(a, b pendingBlock) int { return cmp.Compare(w.start(a.span), w.start(b.span)) })
}

// ahead returns where the next segment and the next unread block start.
func (w *walk) ahead() (segment, block int64) {
	segment, block = allTime.last, allTime.last
	if len(w.segments) > 0 {
		segment = w.start(w.segments[0].span)
	}
	if len(w.unread) > 0 {
		block = w.start(w.unread[0].span)
	}
	return segment, block
}

// limit is the earliest that an event which is not from c can come.
func (w *walk) limit(c *cursor) int64 {
	segment, block := w.ahead()
	limit := min(segment, block)
	for _, other := range w.cursors {
		if other != c {
			limit = min(limit, w.key(&other.left[0]))
		}
	}
	return limit
}

// next returns the cursor with the next event, or nil at the end.
func (w *walk) next(ctx context.Context) (*cursor, error) {
	for {
		var best *cursor
		at := allTime.last
		for _, c := range w.cursors {
			if best == nil || w.direction*c.position(&c.left[0]).compare(best.position(&best.left[0])) < 0 {
				best, at = c, w.key(&c.left[0])
			}
		}
		var err error
		switch segment, block := w.ahead(); {
		case len(w.segments) > 0 && segment <= min(at, block):
			err = w.openSegments(ctx)
		case len(w.unread) > 0 && block <= at:
			err = w.openBlock(ctx)
		default:
			return best, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (w *walk) openSegments(ctx context.Context) error {
	n := min(w.segmentBatch, len(w.segments))
	refs, err := w.sieve.candidates(ctx, w.view, w.segments[:n])
	if w.segments = w.segments[n:]; len(refs) < readBatch {
		w.segmentBatch = min(2*w.segmentBatch, readBatch)
	}
	w.expect(refs)
	return err
}

func (w *walk) openBlock(ctx context.Context) error {
	if !w.unread[0].fetched {
		if err := w.fetch(ctx); err != nil {
			return err
		}
	}
	c := new(cursor)
	if last := len(w.spare) - 1; last >= 0 {
		c, w.spare = w.spare[last], w.spare[:last]
	}
	b := w.unread[0]
	w.unread[0], w.unread = pendingBlock{}, w.unread[1:]
	if err := c.read(b.data); err != nil {
		return err
	}
	c.number, c.left = b.number, c.rows[:0]
	ordered := true
	for i := range c.rows {
		if r := &c.rows[i]; w.sieve.passes(&c.unpacked, r) {
			ordered = ordered && (len(c.left) == 0 || c.left[len(c.left)-1].time <= r.time)
			c.left = append(c.left, *r)
		}
	}
	if !ordered {
		slices.SortStableFunc(c.left, func(a, b row) int { return cmp.Compare(a.time, b.time) })
	}
	if w.direction == newestFirst {
		slices.Reverse(c.left)
	}
	if len(c.left) > 0 {
		w.cursors = append(w.cursors, c)
	} else {
		w.spare = append(w.spare, c)
	}
	return nil
}

func (w *walk) fetch(ctx context.Context) error {
	some := w.unread[:min(w.blockBatch, len(w.unread))]
	w.blockBatch = min(2*w.blockBatch, readBatch)
	refs := make([]blockRef, len(some))
	for i := range some {
		refs[i] = some[i].blockRef
	}
	blocks, err := w.blocks(ctx, refs)
	for i, data := range blocks {
		some[i].data, some[i].fetched = data, true
	}
	return err
}
