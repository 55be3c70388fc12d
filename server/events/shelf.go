package events

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/toolgate/toolgate/store"
)

const (
	// readBatch bounds the blocks, or the summaries, of one read, and so how long it makes others wait.
	readBatch = 32
	// maxShelfBytes bounds the summaries in memory, by their stored size.
	maxShelfBytes = 128 << 20
)

// shelf reads stored events. It keeps the summaries that it has read, since they never change.
type shelf struct {
	store store.Store

	mu    sync.Mutex
	parts map[partKey]shelved
	bytes int
	// oldest is the first segment of the last head that was read.
	oldest segment
	// open is the summary that was last made of the open blocks.
	open struct {
		segment
		summary
	}
}

// partKey has all of the segment, since a store that has lost writes uses its numbers again.
type partKey struct {
	record string
	segment
}

type shelved struct {
	part  stored
	bytes int
}

func newShelf(s store.Store) *shelf { return &shelf{store: s, parts: map[partKey]shelved{}} }

// view is the stored events at one instant, less what is trimmed while they are read.
type view struct {
	*head
	shelf *shelf
	// segments has the open blocks as one more, whose summary is made when it is needed. Only the tail is in none.
	segments []segment
}

func (s *shelf) view(ctx context.Context) (view, error) {
	h, err := readHead(ctx, s.store)
	if err != nil {
		return view{}, err
	}
	oldest := segment{start: h.next}
	if len(h.segments) > 0 {
		oldest = h.segments[0]
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if oldest != s.oldest {
		s.oldest = oldest
		maps.DeleteFunc(s.parts, func(k partKey, v shelved) bool {
			gone := k.start < oldest.start || k.start >= h.next
			if gone {
				s.bytes -= v.bytes
			}
			return gone
		})
	}
	v := view{h, s, h.segments}
	if len(h.open) > 0 {
		v.segments = append(v.segments, segmentOf(h.open[0].number, h.open))
	}
	return v, nil
}

// view first stores what this process has recorded, so that a caller finds its own decisions.
func (l *Log) view(ctx context.Context) (view, error) {
	l.Flush(ctx)
	return l.shelf.view(ctx)
}

// readParts returns one part of the summary of each segment. That of a trimmed segment is empty.
func readParts[Part stored](ctx context.Context, v view, record string, segments []segment) ([]Part, error) {
	s, parts, open := v.shelf, make([]Part, len(segments)), -1
	var missing []int
	s.mu.Lock()
	for i, segment := range segments {
		if len(v.open) > 0 && segment.start == v.open[0].number {
			open = i
		} else if found, ok := s.parts[partKey{record, segment}]; ok {
			parts[i] = found.part.(Part)
		} else {
			missing = append(missing, i)
		}
	}
	s.mu.Unlock()

	if open >= 0 {
		made, err := v.summarizeOpen(ctx, segments[open])
		if err != nil {
			return nil, err
		}
		parts[open] = made.part(record).(Part)
	}
	for some := range slices.Chunk(missing, readBatch/4) {
		keys := make([]string, len(some))
		for n, i := range some {
			keys[n] = key(record, segments[i].start)
		}
		found, err := s.store.Get(ctx, keys...)
		if err != nil {
			return nil, err
		}
		for n, i := range some {
			parts[i] = newPart(record).(Part)
			if value := found.Records[n].Value; value != nil {
				if err := decode(value, parts[i]); err != nil {
					return nil, err
				}
				s.keep(partKey{record, segments[i]}, shelved{parts[i], len(value)})
			}
		}
	}
	return parts, nil
}

func (s *shelf) keep(k partKey, v shelved) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.parts[k]; !known && s.bytes+v.bytes <= maxShelfBytes {
		s.parts[k], s.bytes = v, s.bytes+v.bytes
	}
}

// readBlocks reads the blocks that atHand does not give. A trimmed one is nil.
func readBlocks(ctx context.Context, s store.Store, refs []blockRef, atHand func(blockRef) []byte) ([][]byte, error) {
	blocks := make([][]byte, len(refs))
	var missing []int
	for i, ref := range refs {
		if blocks[i] = atHand(ref); blocks[i] == nil {
			missing = append(missing, i)
		}
	}
	for some := range slices.Chunk(missing, readBatch) {
		keys := make([]string, len(some))
		for n, i := range some {
			keys[n] = key(blockRecord, refs[i].number)
		}
		found, err := s.Get(ctx, keys...)
		if err != nil {
			return nil, err
		}
		for n, i := range some {
			blocks[i] = found.Records[n].Value
		}
	}
	return blocks, nil
}

func (v view) blocks(ctx context.Context, refs []blockRef) ([][]byte, error) {
	return readBlocks(ctx, v.shelf.store, refs, func(ref blockRef) []byte {
		switch {
		case ref.number != v.next:
			return nil
		case len(v.tail.data) == 0:
			return []byte{} // The store may by now have a block with this number.
		}
		return v.tail.data
	})
}

var summarizers = sync.Pool{New: func() any { return new(summarizer) }}

func summarize(refs []blockRef, blocks [][]byte, want wanted) summary {
	s := summarizers.Get().(*summarizer)
	defer summarizers.Put(s)
	return s.summarize(refs, blocks, want)
}

func (v view) summarizeOpen(ctx context.Context, open segment) (summary, error) {
	s := v.shelf
	s.mu.Lock()
	known := s.open
	s.mu.Unlock()
	if known.segment == open {
		return known.summary, nil
	}
	blocks, err := v.blocks(ctx, v.open)
	if err != nil {
		return summary{}, err
	}
	made := summarize(v.open, blocks, everySummary)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open.segment, s.open.summary = open, made
	return made, nil
}

func (v view) summarizeTail(want wanted) summary {
	return summarize([]blockRef{v.tailRef()}, [][]byte{v.tail.data}, want)
}

func (v view) segmentsWithin(within span) []segment {
	return slices.DeleteFunc(slices.Clone(v.segments), func(s segment) bool { return !s.overlaps(within) })
}
