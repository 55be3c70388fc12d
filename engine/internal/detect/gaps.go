package detect

import "strings"

// These functions read the separators around a find, which in nested JSON and in URLs are still escaped.

// separatorEnd returns the end of the separator at i: \n, %20, %2520 or one byte.
func separatorEnd(text string, i int) int {
	switch byteAt(text, i) {
	case '\\':
		if c := shortEscapes[byteAt(text, i+1)]; c != 0 && c < ' ' {
			return i + 2
		}
	case '%':
		if strings.HasPrefix(text[i:], "%25") && hexDigit.has(text, i+3) && hexDigit.has(text, i+4) {
			return i + 5
		} else if hexDigit.has(text, i+1) && hexDigit.has(text, i+2) {
			return i + 3
		}
	}
	return i + 1
}

// startsWord reports whether a token may begin at i: after no letter or digit,
// unless that ends an escape such as \n, \x1b, %20, %2520 or a terminal's color.
func startsWord(text string, i int) bool {
	return !alnum.has(text, i-1) || byteAt(text, i-2) == '\\' || byteAt(text, i-3) == '%' ||
		i >= 4 && text[i-4:i-2] == `\x` || i >= 5 && text[i-5:i-2] == "%25" ||
		text[i-1] == 'm' && byteAt(text, colorCode.start(text, i-1)-1) == '['
}

var colorCode = newClass(digits + ";")

// gapEnd is blanks.end, and also passes blanks that are written as \t, at any depth.
func gapEnd(text string, i int, blanks *class) int {
	for {
		i = blanks.end(text, i)
		code := backslash.end(text, i)
		if code == i || !blanks[shortEscapes[byteAt(text, code)]] {
			return i
		}
		i = code + 1
	}
}

// gapStart is gapEnd backwards.
func gapStart(text string, i int, blanks *class) int {
	for {
		if i = blanks.start(text, i); byteAt(text, i-2) != '\\' || !blanks[shortEscapes[text[i-1]]] {
			return i
		}
		i = backslash.start(text, i-1)
	}
}

// urlGapEnd passes the blanks of a URL, such as %20 and %09.
func urlGapEnd(text string, i int) int {
	for byteAt(text, i) == '%' {
		size := len("%20")
		if strings.HasPrefix(text[i:], "%25") {
			size = len("%2520")
		}
		switch end := min(i+size, len(text)); text[max(i, end-2):end] {
		case "20", "09", "0A", "0a", "0D", "0d":
			i = end
		default:
			return i
		}
	}
	return i
}
