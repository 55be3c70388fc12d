package events

import (
	"context"
	"slices"
	"strconv"

	"github.com/toolgate/toolgate/store"
)

// The records of the store. A number has ten digits, so that the embedded store adds each at its end.
const (
	headKey = "events/head"

	blockRecord    = "block"
	overviewRecord = "overview"
	timelineRecord = "timeline"
	runsRecord     = "runs"
	agentsRecord   = "agents"

	// recordOverhead is about what a record takes besides its value.
	recordOverhead = 128
)

var summaryRecords = []string{overviewRecord, timelineRecord, runsRecord, agentsRecord}

func key(record string, number int64) string {
	const base = 1e10
	return "events/" + record + "/" + strconv.FormatInt(base+number, 10)[1:]
}

// head is the one record that changes. Every commit is on condition that it has
// not, so blocks have one order over all replicas, and sizes are exact.
type head struct {
	// segments have summaries. The oldest goes, whole, to keep within the caps.
	segments []segment
	// open are the blocks after the last segment.
	open []blockRef
	// tail is the block that will have the number next. It lies here while it
	// grows, so that events which trickle in are stored as those of a flood are.
	tail block
	next int64
	// openedAt and storedAt are when the first and the latest of these were stored. Age goes
	// by the store's clock alone, so that a replica's wrong clock neither removes events nor keeps them.
	openedAt, storedAt int64
	// receipts tell a writer whether a commit that gave no answer was applied.
	receipts []receipt

	version store.Version
}

// segment is a stretch of blocks from the number start, under which its summaries are stored.
type segment struct {
	span
	start, blocks, bytes, storedAt int64
}

type blockRef struct {
	span
	number, bytes int64
}

// receipt counts the blocks that a writer has handed over since it started, and their decisions.
type receipt struct{ writer, blocks, events int64 }

func (r receipt) with(blocks []block) receipt {
	for _, b := range blocks {
		r.blocks, r.events = r.blocks+1, r.events+b.events
	}
	return r
}

// maxReceipts is how many other writers may commit before a writer's receipt is forgotten.
const maxReceipts = 256

func (h *head) code(c *codec) {
	list(c, &h.segments)
	list(c, &h.open)
	list(c, &h.receipts)
	c.numbers(&h.next, &h.openedAt, &h.storedAt, &h.tail.first, &h.tail.last)
	if c.reading {
		h.tail.data = bytesOf(c.in.text())
	} else {
		c.out = appendText(c.out, readerOf(h.tail.data).rest)
	}
}

func (s *segment) code(c *codec) {
	c.numbers(&s.first, &s.last, &s.start, &s.blocks, &s.bytes, &s.storedAt)
}
func (b *blockRef) code(c *codec) { c.numbers(&b.first, &b.last, &b.number, &b.bytes) }
func (r *receipt) code(c *codec)  { c.numbers(&r.writer, &r.blocks, &r.events) }

func readHead(ctx context.Context, s store.Store) (*head, error) {
	found, err := s.Get(ctx, headKey)
	if err != nil {
		return nil, err
	}
	return headOf(found.Records[0])
}

func headOf(record store.Record) (*head, error) {
	h := &head{version: record.Version}
	if record.Version == store.Absent {
		return h, nil
	}
	return h, decode(record.Value, h)
}

func (h *head) tailRef() blockRef { return blockRef{h.tail.span, h.next, h.tailBytes()} }

func (h *head) tailBytes() int64 {
	if len(h.tail.data) == 0 {
		return 0
	}
	return int64(len(h.tail.data)) + recordOverhead
}

func (h *head) isOpen(ref blockRef) bool { return slices.Contains(h.open, ref) }

// unsummarized lists the open blocks and the tail.
func (h *head) unsummarized() []blockRef {
	if len(h.tail.data) == 0 {
		return h.open
	}
	return append(slices.Clip(h.open), h.tailRef())
}

// openSegment is what the blocks without summaries would be as a segment.
func (h *head) openSegment() segment { return segmentOf(h.next-int64(len(h.open)), h.unsummarized()) }

func segmentOf(start int64, blocks []blockRef) segment {
	s := segment{span: emptySpan, start: start}
	for _, b := range blocks {
		s.include(b.span)
		s.blocks, s.bytes = s.blocks+1, s.bytes+b.bytes
	}
	return s
}

func (h *head) bytes() int64 {
	total := h.openSegment().bytes
	for _, s := range h.segments {
		total += s.bytes
	}
	return total
}

// receipt returns what the store has of a writer, or its last known receipt if the store may have forgotten that.
func (h *head) receipt(known receipt) receipt {
	if i := slices.IndexFunc(h.receipts, func(r receipt) bool { return r.writer == known.writer }); i >= 0 {
		return h.receipts[i]
	} else if len(h.receipts) == maxReceipts {
		return known
	}
	return receipt{writer: known.writer}
}

func (h *head) setReceipt(latest receipt) {
	h.receipts = append(slices.DeleteFunc(h.receipts, func(r receipt) bool { return r.writer == latest.writer }), latest)
	h.receipts = h.receipts[max(0, len(h.receipts)-maxReceipts):]
}
