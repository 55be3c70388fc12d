package detect

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"
)

// token is a string of a JSON text. The zero value stands before the first.
type token struct {
	// text is what lies between the quotes, escapes and all, from start.
	text  string
	start int
	// end is past the closing quote, and for a key past the colon and white space.
	end   int
	isKey bool
	// key is the latest key before a value.
	key string
}

// next moves to the next string of valid JSON.
func (t *token) next(json string) bool {
	open := t.end
	for open < len(json) && json[open] != '"' {
		open++
	}
	if open == len(json) {
		return false
	}
	if t.isKey {
		t.key = t.text
	}
	t.start = open + 1
	closing := closingQuote(json, t.start, 0)
	t.text, t.end = json[t.start:closing], closing+1
	colon := blank.end(json, t.end)
	if t.isKey = byteAt(json, colon) == ':'; t.isKey {
		t.end, t.key = blank.end(json, colon+1), ""
	}
	return true
}

var backslash = newClass(`\`)

// closingQuote returns where the string whose text begins at i is closed, or
// len(text). In nested JSON text, each quote follows a number of backslashes.
func closingQuote(text string, i, backslashes int) int {
	for {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		i += n
		if run := i - backslash.start(text, i); run == backslashes || run%(2*backslashes+2) == backslashes {
			return i - backslashes
		}
		i++
	}
}

// closingBracket returns the end of the object or list that opens at i, or len(text).
func closingBracket(text string, i int) int {
	for depth := 0; i < len(text); i++ {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		case '"':
			backslashes := i - backslash.start(text, i)
			i = closingQuote(text, i+1, backslashes) + backslashes
		}
	}
	return len(text)
}

// shortEscapes has what a backslash and one more byte stand for.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'n': '\n', 't': '\t', 'r': '\r', 'b': '\b', 'f': '\f'}

// longEscape reads the \u escape that text begins with. A backslash that begins none stands for itself.
func longEscape(text string) (r rune, size int) {
	r, ok := codeUnit(text)
	if !ok {
		return '\\', 1
	}
	if !utf16.IsSurrogate(r) {
		return r, 6
	}
	low, _ := codeUnit(text[6:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return r, 6
	}
	return r, 12
}

func codeUnit(text string) (rune, bool) {
	if len(text) < 6 || text[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(text[2:6], 16, 16)
	return rune(n), err == nil
}

// unescaped is text with one layer of escapes undone. It reuses its memory.
type unescaped struct {
	text []byte
	// ends are where each escape ends, here and in the source.
	ends []escapeEnd
}

type escapeEnd struct{ text, source int32 }

// read reports whether the unescaped text has a backslash.
func (u *unescaped) read(source string) (nested bool) {
	const line = 96 // Copying this much is faster than copying a varying length.
	text, ends := slices.Grow(u.text[:0], len(source))[:len(source)], u.ends[:0]
	data := unsafe.Slice(unsafe.StringData(source), len(source))
	for at, size := 0, 0; ; { // No escape grows, so size <= at.
		n := strings.IndexByte(source[at:], '\\')
		if n < 0 {
			size += copy(text[size:], source[at:])
			u.text, u.ends = text[:size], ends
			return nested
		}
		if n <= line && at+line <= len(source) {
			*(*[line]byte)(text[size:]) = [line]byte(data[at:])
		} else {
			copy(text[size:], source[at:at+n])
		}
		at, size = at+n, size+n
		if c := shortEscapes[byteAt(source, at+1)]; c != 0 {
			text[size] = c
			at, size, nested = at+2, size+1, nested || c == '\\'
		} else {
			r, n := longEscape(source[at:])
			at, size, nested = at+n, size+utf8.EncodeRune(text[size:], r), nested || r == '\\'
		}
		ends = append(ends, escapeEnd{int32(size), int32(at)})
	}
}

// moveToSource turns ordered offsets in the text into offsets in its source.
func (u *unescaped) moveToSource(spans []span) {
	ends, shift := u.ends, 0
	move := func(offset int) int {
		for ; len(ends) > 0 && int(ends[0].text) <= offset; ends = ends[1:] {
			shift = int(ends[0].source - ends[0].text)
		}
		return offset + shift
	}
	for i := range spans {
		spans[i].start = move(spans[i].start)
		spans[i].end = move(spans[i].end)
	}
}

// hidesText reports whether text has an escape that can stand inside a find.
func hidesText(text string) bool {
	return strings.Contains(text, `\u`) || strings.Contains(text, `\/`)
}
