package detect

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unsafe"
)

// screen has an anchor inside everything that masked finds in a string with no escapes.
// Ordinary JSON has few of them, punctuation included, so it is scanned whole.
var screen = sync.OnceValue(func() *lanes {
	const separators, inSeparators = " -.\xc2\xe2", " -\x80\x89\x91\x93\xa0\xaf"
	return newLanes(
		slices.Repeat(anchor{base64s}, 20), // AWS, GitHub and Toolgate keys
		anchor{digits, digits, digits, digits + " -", digits + separators, digits + inSeparators, digits + inSeparators, digits, digits},
		either(literal("sk-"), literal("b_p"), literal("k.c")),
		either(anchor{"x", "oa", "xp"}, literal("eyJ")),
		either(anchor{"bB", "eE", "aA", "rR"}, literal("E KE")),
		either(literal(":/"), literal("--")),
		anchor{except(`"`), ":="},
	)
})

// shortString is the bytes of a string under 16 bytes, filled up with zeros, which JSON has nowhere else.
type shortString struct{ low, high uint64 }

// plainKeys remembers keys that name no credential, since the same few come in call after call.
type plainKeys [512]shortString

func (k *plainKeys) slot(key shortString) *shortString {
	return &k[(key.low^bits.RotateLeft64(key.high, 31))*0x9e3779b97f4a7c15>>55]
}

// readShort reads a string from text[i] to the next quote, if that is under 16 bytes away.
func readShort(text string, i int) (s shortString, size int) {
	const ones, quotes, highs = 0x0101010101010101, 0x2222222222222222, 0x8080808080808080
	if i+16 > len(text) {
		return s, -1
	}
	data := unsafe.Slice(unsafe.StringData(text[i:]), 16)
	s.low = binary.LittleEndian.Uint64(data)
	if found := (s.low ^ quotes - ones) &^ (s.low ^ quotes) & highs; found != 0 {
		s.low &= (found&-found)>>7 - 1
		return s, bits.TrailingZeros64(found) >> 3
	}
	s.high = binary.LittleEndian.Uint64(data[8:])
	if found := (s.high ^ quotes - ones) &^ (s.high ^ quotes) & highs; found != 0 {
		s.high &= (found&-found)>>7 - 1
		return s, 8 + bits.TrailingZeros64(found)>>3
	}
	return s, -1
}

// leavesAlone reports whether Mask, with no finders, would change nothing in
// the first limit bytes. It is several times faster, and most calls need no more.
func (s *search) leavesAlone(json string, limit int) bool {
	// What begins before the limit is known for a find by the first space this far past it.
	const lookAhead = 256
	if len(json)-lookAhead > limit {
		if space := strings.IndexByte(json[limit+lookAhead:], ' '); space >= 0 {
			json = json[:limit+lookAhead+space]
		}
	}
	scanner, screened := screen(), json[:min(len(json), limit)]
	// The strings that end before both of these have nothing to find.
	anchor, escape := -1, -1
	scanned, state := 0, uint64(0)
	previous, key := "", ""
	for from := 0; from <= limit; {
		open := from
		for open < len(json) && json[open] != '"' {
			open++
		}
		if open-from >= shortestCard && s.hasCardNumber(json, from, open) {
			return false
		} else if open == len(json) {
			break
		}
		start := open + 1
		for anchor < start && scanned < len(screened) {
			scanned, state = scanner.advance(screened, scanned, state)
			if anchor = scanned - 1; state == 0 { // Otherwise one has ended in the last stride.
				anchor = limit
			}
		}
		if escape < start {
			if escape = start + strings.IndexByte(json[start:], '\\'); escape < start {
				escape = len(json)
			}
		}
		short, size := readShort(json, start)
		end := start + size
		isShort := size >= 0 && end < escape
		if !isShort {
			end = closingQuote(json, start, 0)
		}
		text, gap := json[start:end], from
		if from = min(end+1, len(json)); from < len(json) && json[from] <= ' ' {
			if colon := blank.end(json, from); byteAt(json, colon) == ':' {
				from = colon
			}
		}
		isKey := byteAt(json, from) == ':'
		if isKey {
			key = ""
		}
		if (end > min(anchor, limit)-stride+1 || end > escape) && len(s.find(text, key, masked())) > 0 {
			return false
		}
		if !isKey {
			if (gap < open || len(key) == len("value")) && announcesCredential(previous, key, json[:open], gap) {
				return false
			}
			previous = text
			continue
		}
		if slot := s.plainKeys.slot(short); !isShort || *slot != short {
			if namesCredential(text) {
				return false
			} else if isShort {
				*slot = short
			}
		}
		key, from = text, blank.end(json, from+1)
	}
	return true
}

func (s *search) hasCardNumber(json string, from, to int) bool {
	out := editor{source: json}
	maskNumbers(&out, s, from, to)
	return out.copied > 0
}
