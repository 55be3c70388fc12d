// Package fold compares text without regard to letter case.
package fold

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Append appends a form of text that is the same for all strings that
// strings.EqualFold holds equal.
func Append(dst []byte, text string) []byte {
	for _, r := range text {
		least := r
		if 'a' <= r && r <= 'z' {
			least -= 'a' - 'A'
		} else if r >= utf8.RuneSelf {
			for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
				least = min(least, other)
			}
		}
		dst = utf8.AppendRune(dst, least)
	}
	return dst
}

// Simple folding leaves these letters alone, but Python's casefold, or Java's
// and .NET's comparisons, turn them into ASCII.
const irregular = "ßẞİıﬀﬁﬂﬃﬄﬅﬆ"

var regular = strings.NewReplacer("ß", "ss", "ẞ", "ss", "İ", "i", "ı", "i",
	"ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

// Confusable reports whether a tool that ignores letter case might take one key
// for the other.
func Confusable(a, b string) bool {
	for i := range min(len(a), len(b)) {
		x, y := a[i], b[i]
		if x|y >= utf8.RuneSelf {
			return confusableUnicode(a, b)
		}
		if lower := x | 0x20; x != y && (lower != y|0x20 || lower < 'a' || lower > 'z') {
			return false
		}
	}
	return len(a) == len(b)
}

// Key returns a text that is the same for keys that are Confusable, and only for those.
func Key(text string) string { return string(Append(nil, regular.Replace(text))) }

func confusableUnicode(a, b string) bool {
	if strings.ContainsAny(a, irregular) || strings.ContainsAny(b, irregular) {
		a, b = regular.Replace(a), regular.Replace(b)
	}
	return strings.EqualFold(a, b)
}

// IsASCII reports whether text has only characters that no locale or normal form changes.
func IsASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
