// Package terminal makes other people's text safe to print.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text with each control, bidirectional or invisible character,
// and each byte that is not UTF-8, written as its Go escape. The result is one line.
func Safe(text string) string {
	var out strings.Builder
	copied := 0
	for i := 0; i < len(text); {
		if ' ' <= text[i] && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if !visible(r) || r == utf8.RuneError && size == 1 {
			quoted := strconv.QuoteToASCII(text[i : i+size])
			out.WriteString(text[copied:i])
			out.WriteString(quoted[1 : len(quoted)-1])
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

func visible(r rune) bool {
	return unicode.IsPrint(r) &&
		(r < utf8.RuneSelf || !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector))
}
