package detect

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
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

// unescape reads the escape that text begins with. A backslash that begins none stands for itself.
func unescape(text string) (r rune, size int) {
	switch c := byteAt(text, 1); c {
	case '"', '\\', '/':
		return rune(c), 2
	case 'n':
		return '\n', 2
	case 't':
		return '\t', 2
	case 'r':
		return '\r', 2
	case 'b':
		return '\b', 2
	case 'f':
		return '\f', 2
	}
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

// appendUnescaped also reports whether the unescaped text has a backslash.
func appendUnescaped(out []byte, text string) (_ []byte, nested bool) {
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			return append(out, text...), nested
		}
		r, size := unescape(text[i:])
		out = utf8.AppendRune(append(out, text[:i]...), r)
		text, nested = text[i+size:], nested || r == '\\'
	}
}

// hidesText reports whether text has an escape that can stand inside a find.
func hidesText(text string) bool {
	return strings.Contains(text, `\u`) || strings.Contains(text, `\/`)
}

// moveToEscaped turns ordered offsets in the unescaped text into offsets in text.
func moveToEscaped(spans []span, text string) {
	plain, escaped := 0, 0
	move := func(to int) int {
		for plain < to {
			n := strings.IndexByte(text[escaped:min(len(text), escaped+to-plain)], '\\')
			if n < 0 {
				escaped, plain = escaped+to-plain, to
				break
			}
			r, size := unescape(text[escaped+n:])
			escaped, plain = escaped+n+size, plain+n+utf8.RuneLen(r)
		}
		return escaped
	}
	for i := range spans {
		spans[i].start = move(spans[i].start)
		spans[i].end = move(spans[i].end)
	}
}
