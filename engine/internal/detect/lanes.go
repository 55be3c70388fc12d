package detect

import "strings"

// An anchor gives the bytes allowed at each of a few places in a row.
type anchor []string

func literal(text string) anchor { return strings.Split(text, "") }

// either returns an anchor that fits wherever one of these does, and in some more places. They are of one length, or nil.
func either(anchors ...anchor) anchor {
	joined := make(anchor, len(anchors[0]))
	for _, a := range anchors {
		for place := range a {
			joined[place] += a[place]
		}
	}
	return joined
}

const stride = 4 // bytes at a step

// lanes looks for several anchors in one pass (shift-and), with one word of state. An anchor's lane has
// a bit for each place, and stride-1 more, to which a match that ends within a step has moved by its end.
type lanes struct {
	// allowed has, for each byte of a step, the bits that the byte leaves standing.
	allowed [stride][256]uint64
	// fresh are the first stride bits of each lane, and ends the last.
	fresh, ends uint64
	initial     uint64 // the state after a blank, so that text may begin with a find
	endings     [64]ending
}

// ending is what a bit of lanes.ends says: which anchor began how far back.
type ending struct{ lane, back uint8 }

var everyByte = except("")

// newLanes panics if the anchors do not fit the word.
func newLanes(anchors ...anchor) *lanes {
	l, used := new(lanes), 0
	for lane, a := range anchors {
		if strings.Contains(a[0], " ") {
			l.initial |= 1 << used
		}
		for bit := range len(a) + stride - 1 {
			mask := uint64(1) << used
			for offset := range stride {
				members := everyByte
				if place := bit - (stride - 1 - offset); 0 <= place && place < len(a) {
					members = a[place]
				}
				for i := range len(members) {
					l.allowed[offset][members[i]] |= mask
				}
			}
			if bit < stride {
				l.fresh |= mask
			}
			if bit >= len(a)-1 {
				l.ends |= mask
				l.endings[used] = ending{uint8(lane), uint8(bit + 1)}
			}
			used++
		}
	}
	return l
}

func (l *lanes) allows(a, b, c, d byte) uint64 {
	return l.allowed[0][a] & l.allowed[1][b] & l.allowed[2][c] & l.allowed[3][d]
}

// advance steps from text[i] until an anchor has ended, or else returns the state 0.
// The last step is filled up with zeros, in which no anchor ends.
func (l *lanes) advance(text string, i int, state uint64) (int, uint64) {
	fresh, ends := l.fresh, l.ends
	for last := len(text) - 2*stride; i >= 0 && i <= last; i += 2 * stride {
		if state = (state<<stride | fresh) & l.allows(text[i], text[i+1], text[i+2], text[i+3]); state&ends != 0 {
			return i + stride, state
		}
		if state = (state<<stride | fresh) & l.allows(text[i+4], text[i+5], text[i+6], text[i+7]); state&ends != 0 {
			return i + 2*stride, state
		}
	}
	for ; i < len(text); i += stride {
		if state = (state<<stride | fresh) & l.allows(text[i], byteAt(text, i+1), byteAt(text, i+2), byteAt(text, i+3)); state&ends != 0 {
			return i + stride, state
		}
	}
	return i, 0
}
