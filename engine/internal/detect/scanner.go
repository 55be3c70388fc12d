// Package detect finds secrets and personal data in text and in JSON, and redacts them.
package detect

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
)

// span is a find: text[start:end], and the name that replaces it.
type span struct {
	start, end int
	name       string
}

// A matcher looks at a place where its anchor begins. The key is that of the
// JSON member whose value is text, or "". A find is text[start:end] with start
// < end. Either way the matcher is not asked again before end, which is how it
// stays linear: one that has read a long run in vain returns miss(end of run).
type matcher func(text string, at int, key string) (start, end int)

func miss(resume int) (start, end int) { return resume, resume }

// A pattern is one form that a detector finds.
type pattern struct {
	name string
	// anchor gives the bytes allowed at each of a few places in a row. The lanes
	// of all patterns together must fit a scanner's two words.
	anchor []string
	match  matcher
}

// scanner looks for the anchors of all its patterns in one pass (shift-and),
// with two words of state.
type scanner struct {
	low, high lanes
	patterns  []pattern
}

const (
	maxPatterns = 24
	stride      = 4 // bytes at a step
)

// lanes lays out one word of state. An anchor's lane has a bit for each place,
// and stride-1 more, to which a match that ends within a step has moved by its end.
type lanes struct {
	// allowed has, for each byte of a step, the bits that the byte leaves standing.
	allowed [stride][256]uint64
	// fresh are the first stride bits of each lane, and ends the last.
	fresh, ends uint64
	initial     uint64 // the state after a blank, so that text may begin with a find
	endings     [64]ending
	used        int
}

// ending is what a bit of lanes.ends says: whose anchor began how far back.
type ending struct{ pattern, back uint8 }

func newScanner(patterns []pattern) *scanner {
	s := &scanner{patterns: patterns}
	for n, p := range patterns {
		if s.low.used+len(p.anchor)+stride-1 <= len(s.low.endings) {
			s.low.add(n, p.anchor)
		} else {
			s.high.add(n, p.anchor)
		}
	}
	return s
}

var everyByte = except("")

func (l *lanes) add(pattern int, anchor []string) {
	if strings.Contains(anchor[0], " ") {
		l.initial |= 1 << l.used
	}
	for bit := range len(anchor) + stride - 1 {
		mask := uint64(1) << l.used
		for offset := range stride {
			members := everyByte
			if place := bit - (stride - 1 - offset); 0 <= place && place < len(anchor) {
				members = anchor[place]
			}
			for i := range len(members) {
				l.allowed[offset][members[i]] |= mask
			}
		}
		if bit < stride {
			l.fresh |= mask
		}
		if bit >= len(anchor)-1 {
			l.ends |= mask
			l.endings[l.used] = ending{uint8(pattern), uint8(bit + 1)}
		}
		l.used++
	}
}

func (l *lanes) step(state uint64, a, b, c, d byte) uint64 {
	return (state<<stride | l.fresh) & (l.allowed[0][a] & l.allowed[1][b] & l.allowed[2][c] & l.allowed[3][d])
}

// advance steps from text[i] until an anchor has ended, or the text. The last
// step is filled up with zeros, in which no anchor ends.
func (s *scanner) advance(text string, i int, low, high uint64) (_ int, _, _ uint64) {
	lowEnds, highEnds := s.low.ends, s.high.ends
	for last := len(text) - stride; i >= 0 && i <= last; i += stride {
		a, b, c, d := text[i], text[i+1], text[i+2], text[i+3]
		low, high = s.low.step(low, a, b, c, d), s.high.step(high, a, b, c, d)
		if low&lowEnds != 0 || high&highEnds != 0 {
			return i + stride, low, high
		}
	}
	if i >= len(text) {
		return i, 0, 0
	}
	a, b, c := text[i], byteAt(text, i+1), byteAt(text, i+2)
	return i + stride, s.low.step(low, a, b, c, 0), s.high.step(high, a, b, c, 0)
}

func (s *scanner) ended(low, high uint64) bool { return low&s.low.ends|high&s.high.ends != 0 }

// scan appends the finds in text to spans.
func (s *scanner) scan(spans []span, text, key string) []span {
	i, low, high := s.advance(text, 0, s.low.initial, s.high.initial)
	if !s.ended(low, high) {
		return spans
	}
	var resume [maxPatterns]int32
	for ; s.ended(low, high); i, low, high = s.advance(text, i, low, high) {
		for s.ended(low, high) {
			var e ending
			if low&s.low.ends != 0 {
				e, low = s.low.take(low)
			} else {
				e, high = s.high.take(high)
			}
			p, at := &s.patterns[e.pattern], i-int(e.back)
			if at+1 < int(resume[e.pattern]) {
				continue
			}
			start, end := p.match(text, at, key)
			resume[e.pattern] = int32(end)
			if start < end {
				spans = append(spans, span{start, end, p.name})
			}
		}
	}
	return spans
}

// take removes an ending from the state: of those in one lane, the earliest.
func (l *lanes) take(state uint64) (ending, uint64) {
	bit := bits.Len64(state&l.ends) - 1
	return l.endings[bit], state &^ (1 << bit)
}

// merge sorts spans and joins those that overlap, so that no part of any find
// is left. The name is that of the earliest, then the longest, then the most specific.
func merge(spans []span) []span {
	if len(spans) < 2 {
		return spans
	}
	slices.SortFunc(spans, func(a, b span) int {
		if c := cmp.Or(a.start-b.start, b.end-a.end); c != 0 {
			return c
		}
		return rank(a.name) - rank(b.name)
	})
	out := spans[:1]
	for _, s := range spans[1:] {
		if prev := &out[len(out)-1]; s.start < prev.end {
			prev.end = max(prev.end, s.end)
		} else {
			out = append(out, s)
		}
	}
	return out
}
