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
	name   string
	lane   lane
	anchor anchor
	match  matcher
}

// A lane is shared by anchors of one length, so that all fit one word. Ordinary text
// should seldom be a mix of them, since the scanner stops there to tell them apart.
type lane uint8

const (
	longRuns lane = iota
	numerals
	capitals
	fourLetters
	threeLetters
	joints
	twoSigns
	oneSign
	laneCount
)

const maxPatterns = 24

// scanner looks for the anchors of all its patterns in one pass.
type scanner struct {
	*lanes
	patterns []pattern
	members  [][]member // by lane
}

// member is a pattern in a lane, with the places at which its anchor allows less than the lane.
type member struct {
	pattern int
	places  []narrowing
}

type narrowing struct {
	offset  int
	allowed *class
}

func newScanner(patterns []pattern) *scanner {
	s := &scanner{patterns: patterns}
	var joined [laneCount]anchor
	for _, p := range patterns {
		joined[p.lane] = either(p.anchor, joined[p.lane])
	}
	var anchors []anchor
	for l, shared := range joined {
		var members []member
		for n, p := range patterns {
			if int(p.lane) == l {
				members = append(members, member{n, narrowings(p.anchor, shared)})
			}
		}
		if members != nil {
			anchors, s.members = append(anchors, shared), append(s.members, members)
		}
	}
	s.lanes = newLanes(anchors...)
	return s
}

func narrowings(own, shared anchor) (places []narrowing) {
	for offset := range own {
		if allowed := newClass(own[offset]); allowed.end(shared[offset], 0) < len(shared[offset]) {
			places = append(places, narrowing{offset, allowed})
		}
	}
	return places
}

func (m *member) fits(text string, at int) bool {
	for _, place := range m.places {
		if i := at + place.offset; i < 0 && !place.allowed[' '] || i >= 0 && !place.allowed[text[i]] {
			return false
		}
	}
	return true
}

// scan appends the finds in text to spans.
func (s *scanner) scan(spans []span, text, key string) []span {
	i, state := s.advance(text, 0, s.initial)
	if state == 0 {
		return spans
	}
	var resume [maxPatterns]int32
	for ; state != 0; i, state = s.advance(text, i, state) {
		for ended := state & s.ends; ended != 0; {
			bit := bits.Len64(ended) - 1 // Of those in one lane, the earliest.
			ended &^= 1 << bit
			at := i - int(s.endings[bit].back)
			for _, m := range s.members[s.endings[bit].lane] {
				if at+1 < int(resume[m.pattern]) || !m.fits(text, at) {
					continue
				}
				p := &s.patterns[m.pattern]
				start, end := p.match(text, at, key)
				resume[m.pattern] = int32(end)
				if start < end {
					spans = append(spans, span{start, end, p.name})
				}
			}
		}
	}
	return spans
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
