// Package detect finds secrets and personal data in text and in JSON, and redacts them.
package detect

import (
	"cmp"
	"math/bits"
	"slices"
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
	// anchor gives the bytes allowed at each of a few places in a row. The
	// anchors of all patterns together may have 64 places.
	anchor []string
	match  matcher
}

// scanner looks for the anchors of all its patterns in one pass, with a bit of
// state for each place in each anchor (shift-and).
type scanner struct {
	allowed     [256]uint64 // the places at which a byte may stand
	leads       [256]uint64 // the places that may follow it
	first, last uint64
	initial     uint64 // the state after a blank, so that text may begin with a find
	patterns    []pattern
	patternAt   [64]uint8 // by the bit of its last place
}

const maxPatterns = 24

func newScanner(patterns []pattern) *scanner {
	s := &scanner{patterns: patterns}
	bit := 0
	for n, p := range patterns {
		s.first |= 1 << bit
		for _, class := range p.anchor {
			for i := range len(class) {
				s.allowed[class[i]] |= 1 << bit
			}
			bit++
		}
		s.last |= 1 << (bit - 1)
		s.patternAt[bit-1] = uint8(n)
	}
	for c, places := range s.allowed {
		s.leads[c] = places<<1 | s.first
	}
	s.initial = s.first & s.allowed[' '] &^ s.last
	return s
}

// scan appends the finds in text to spans.
func (s *scanner) scan(spans []span, text, key string) []span {
	i, state := s.advance(text, 0, s.initial)
	if state&s.last == 0 {
		return spans
	}
	var resume [maxPatterns]int32
	for ; state&s.last != 0; i, state = s.advance(text, i, state&^s.last) {
		for hits := state & s.last; hits != 0; hits &= hits - 1 {
			n := s.patternAt[bits.TrailingZeros64(hits)]
			p := &s.patterns[n]
			at := i - len(p.anchor)
			if at+1 < int(resume[n]) {
				continue
			}
			start, end := p.match(text, at, key)
			resume[n] = int32(end)
			if start < end {
				spans = append(spans, span{start, end, p.name})
			}
		}
	}
	return spans
}

// advance reads from text[i] to the end of the next anchor, or of the text.
// Each state waits for the one before, so it is carried two bytes at a step,
// and those between are worked out on the side.
func (s *scanner) advance(text string, i int, state uint64) (int, uint64) {
	first, firstTwo, last := s.first, s.first|s.first<<1, s.last
	for ; i >= 0 && i < len(text)-3; i += 4 {
		a := (state*2 + first) & s.allowed[text[i]]
		b := (state<<2 | firstTwo) & (s.leads[text[i]] & s.allowed[text[i+1]])
		c := (b*2 + first) & s.allowed[text[i+2]]
		state = (b<<2 | firstTwo) & (s.leads[text[i+2]] & s.allowed[text[i+3]])
		if (a|b|c|state)&last == 0 {
			continue
		}
		i += 4
		end := i
		if c&last != 0 {
			end, state = i-1, c
		}
		if b&last != 0 {
			end, state = i-2, b
		}
		if a&last != 0 {
			end, state = i-3, a
		}
		return end, state
	}
	for ; i < len(text) && state&last == 0; i++ {
		state = (state<<1 | first) & s.allowed[text[i]]
	}
	return i, state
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
