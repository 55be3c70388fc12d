package detect

import (
	"bytes"
	"slices"
)

// class is a set of bytes.
type class [256]bool

const (
	digits  = "0123456789"
	uppers  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	lowers  = "abcdefghijklmnopqrstuvwxyz"
	alnums  = digits + uppers + lowers
	base64s = alnums + "+/"
)

var (
	digit      = newClass(digits)
	upper      = newClass(uppers)
	lower      = newClass(lowers)
	letter     = newClass(uppers + lowers)
	alnum      = newClass(alnums)
	upperDigit = newClass(uppers + digits)
	base64Std  = newClass(base64s)
	base64URL  = newClass(alnums + "-_")
	blank      = newClass(" \t\r\n")
)

func newClass(members string) *class {
	var c class
	for i := range len(members) {
		c[members[i]] = true
	}
	return &c
}

// has reports whether text has a member at i, which may be out of range.
func (c *class) has(text string, i int) bool { return uint(i) < uint(len(text)) && c[text[i]] }

// end returns where the run of members from i ends.
func (c *class) end(text string, i int) int {
	for i < len(text) && c[text[i]] {
		i++
	}
	return i
}

// start returns where the run of members that ends before i begins.
func (c *class) start(text string, i int) int {
	for i > 0 && c[text[i-1]] {
		i--
	}
	return i
}

func (c *class) count(text string) int {
	n := 0
	for i := range len(text) {
		if c[text[i]] {
			n++
		}
	}
	return n
}

// except returns every byte that is not in members.
func except(members string) string {
	var out []byte
	for c, in := range newClass(members) {
		if !in {
			out = append(out, byte(c))
		}
	}
	return string(out)
}

// byteAt returns 0 out of range.
func byteAt(text string, i int) byte {
	if uint(i) < uint(len(text)) {
		return text[i]
	}
	return 0
}

// labelled reports whether the key, or the text shortly before i, has one of the lower-case words.
func labelled(text string, i int, key string, words ...string) bool {
	const reach = 40
	var buffer [2*reach + 1]byte
	near := append(append(append(buffer[:0], key[max(0, len(key)-reach):]...), ' '), text[max(0, i-reach):i]...)
	for n, c := range near {
		if upper[c] {
			near[n] = c | 0x20
		}
	}
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(near, []byte(word)) })
}
