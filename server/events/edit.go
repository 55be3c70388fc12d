package events

import (
	"context"
	"maps"

	"github.com/toolgate/toolgate/store"
)

const (
	// A segment ends at segmentBlocks, and sooner where that would be more than a share of either cap.
	segmentBlocks = 128
	shareOfBytes  = 8
	shareOfAge    = 64
	// leastRoom is the cap under which no events are added.
	leastRoom = 256 << 10
	// maxTrimmed bounds the segments that one commit removes.
	maxTrimmed = 4
)

// editor works out the next commit.
type editor struct {
	store store.Store
	// own has the open blocks that this process wrote, so that it need not read them back to summarize them.
	own        map[blockRef][]byte
	merger     *packer
	merged     []block
	summarizer summarizer
}

// edit changes h, and returns the commit that does the same to the store, or
// nil if there is nothing that it can do. It takes as many blocks as fit.
func (e *editor) edit(ctx context.Context, h *head, blocks []block, r receipt, limits Limits) (*store.Tx, error) {
	tx, now := new(store.Tx), e.store.Now().Time.UnixNano()
	segmentBytes := min(segmentBlocks*(blockBytes+recordOverhead), limits.MaxBytes/shareOfBytes)
	// Removals come first: a full Redis takes a commit that begins with one.
	fits := trim(tx, h, limits.MaxBytes, 2*segmentBytes, now-int64(limits.MaxAge)) && limits.MaxBytes >= leastRoom

	open, taken := h.openSegment(), 0
	if open.blocks == 0 {
		h.openedAt = now
	}
	isDue := func() bool {
		return open.blocks >= segmentBlocks || open.bytes >= segmentBytes || h.openedAt < now-int64(limits.MaxAge)/shareOfAge
	}
	for size := 0; fits && !isDue() && taken < len(blocks) && size < commitBytes; {
		open.bytes -= h.tailBytes()
		n := e.merge(h, blocks[taken:])
		if n == 0 {
			open.bytes += h.tailBytes()
			e.endTail(tx, h)
			h.tail, n = blocks[taken], 1
			open.blocks++
		}
		taken, size, open.bytes = taken+n, size+len(h.tail.data), open.bytes+h.tailBytes()
	}
	if taken > 0 {
		h.setReceipt(r.with(blocks[:taken]))
		h.storedAt = now
	}
	if fits && isDue() {
		if err := e.endSegment(ctx, tx, h); err != nil {
			return nil, err
		}
	}
	if taken == 0 && len(tx.Writes) == 0 {
		return nil, nil //nolint:nilnil // See above.
	}
	tx.Check(headKey, h.version)
	tx.Put(headKey, encode(h), 0)
	return tx, nil
}

// trim removes what is too old, and what must go for reserve more bytes to fit. It reports whether that is all done.
func trim(tx *store.Tx, h *head, maxBytes, reserve, oldest int64) bool {
	open := h.openSegment()
	excess := h.bytes() - open.bytes + max(reserve, open.bytes) - maxBytes
	for trimmed := 0; len(h.segments) > 0 && (excess > 0 || h.segments[0].storedAt < oldest); trimmed++ {
		if trimmed == maxTrimmed {
			return false
		}
		s := h.segments[0]
		h.segments, excess = h.segments[1:], excess-s.bytes
		for n := range s.blocks {
			tx.Delete(key(blockRecord, s.start+n))
		}
		for _, record := range summaryRecords {
			tx.Delete(key(record, s.start))
		}
	}
	if len(h.segments) == 0 && open.blocks > 0 && (open.bytes > maxBytes || h.storedAt < oldest) {
		for n := range open.blocks {
			tx.Delete(key(blockRecord, open.start+n))
		}
		h.open, h.tail, h.next = nil, block{}, open.start+open.blocks
	}
	return true
}

// merge adds to the tail the events of the first few blocks that fit, and returns their number.
func (e *editor) merge(h *head, blocks []block) (n int) {
	for size := len(h.tail.data); size > 0 && n < len(blocks) && size+len(blocks[n].data) <= blockBytes; n++ {
		size += len(blocks[n].data)
	}
	if n == 0 {
		return 0
	}
	if e.merger == nil {
		e.merger = newPacker(nil, func(b block) { e.merged = append(e.merged, b) })
	}
	e.merged = e.merged[:0]
	var event Event
	u := &e.summarizer.block
	for _, b := range append([]block{h.tail}, blocks[:n]...) {
		_ = u.read(b.data) // A damaged tail has nothing to keep.
		for i := range u.rows {
			u.fill(&event, &u.rows[i])
			e.merger.add(&event)
		}
	}
	if e.merger.flush(); len(e.merged) != 1 {
		return 0
	}
	h.tail = e.merged[0]
	return n
}

// endTail makes the tail a record of its own.
func (e *editor) endTail(tx *store.Tx, h *head) {
	if len(h.tail.data) == 0 {
		return
	}
	ref := h.tailRef()
	tx.Put(key(blockRecord, ref.number), h.tail.data, 0)
	if e.own[ref] = h.tail.data; len(e.own) > 2*segmentBlocks { // Other replicas have ended the segments.
		maps.DeleteFunc(e.own, func(old blockRef, _ []byte) bool { return old != ref && !h.isOpen(old) })
	}
	h.open, h.tail, h.next = append(h.open, ref), block{}, h.next+1
}

// endSegment summarizes the open blocks.
func (e *editor) endSegment(ctx context.Context, tx *store.Tx, h *head) error {
	s := h.openSegment()
	s.storedAt = h.storedAt
	e.endTail(tx, h)
	data, err := readBlocks(ctx, e.store, h.open, func(ref blockRef) []byte { return e.own[ref] })
	if err != nil {
		return err
	}
	sum := e.summarizer.summarize(h.open, data, everySummary)
	for _, record := range summaryRecords {
		value := encode(sum.part(record))
		tx.Put(key(record, s.start), value, 0)
		s.bytes += int64(len(value)) + recordOverhead
	}
	h.segments, h.open = append(h.segments, s), nil
	clear(e.own)
	return nil
}
