// Package number compares JSON numbers by their exact value, in time that is
// linear in their spelling whatever their magnitude.
package number

import (
	"cmp"
	"strconv"
	"strings"
)

// Exponents saturate here. Comparisons are exact while one side is Moderate.
const (
	saturatedExponent = 1e15
	moderateExponent  = 1e9
)

// Number is sign × 0.digits × 10^exponent. Its digits, which have no leading or
// trailing zero, are head followed by tail: the two sides of the decimal point
// in the text, which is not copied.
type Number struct {
	head, tail string
	exponent   int64
	sign       int
}

// Parse reads text that spells a JSON number and nothing else.
func Parse(text string) (n Number, ok bool) {
	rest, negative := strings.CutPrefix(text, "-")
	whole, rest := cutDigits(rest)
	if whole == "" || (whole[0] == '0' && len(whole) > 1) {
		return n, false
	}
	var fraction string
	if after, dotted := strings.CutPrefix(rest, "."); dotted {
		if fraction, rest = cutDigits(after); fraction == "" {
			return n, false
		}
	}
	if rest != "" {
		if n.exponent, ok = parseExponent(rest); !ok {
			return n, false
		}
	}

	n.head, n.tail = whole, strings.TrimRight(fraction, "0")
	n.exponent += int64(len(whole))
	if whole == "0" {
		significant := strings.TrimLeft(n.tail, "0")
		if significant == "" {
			return Number{}, true
		}
		n.exponent -= int64(1 + len(n.tail) - len(significant))
		n.head, n.tail = significant, ""
	} else if n.tail == "" {
		n.head = strings.TrimRight(whole, "0")
	}
	n.sign = 1
	if negative {
		n.sign = -1
	}
	return n, true
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func parseExponent(text string) (exponent int64, ok bool) {
	if text[0] != 'e' && text[0] != 'E' {
		return 0, false
	}
	rest, negative := strings.CutPrefix(text[1:], "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	digits, rest := cutDigits(rest)
	for i := range len(digits) {
		exponent = min(exponent*10+int64(digits[i]-'0'), saturatedExponent)
	}
	if negative {
		exponent = -exponent
	}
	return exponent, digits != "" && rest == ""
}

// Moderate reports whether the number's exponent is within a billion of zero.
func (n Number) Moderate() bool {
	return -moderateExponent <= n.exponent && n.exponent <= moderateExponent
}

func (n Number) length() int { return len(n.head) + len(n.tail) }

func (n Number) digit(i int) byte {
	if i < len(n.head) {
		return n.head[i]
	}
	return n.tail[i-len(n.head)]
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func Compare(a, b Number) int {
	if a.sign != b.sign {
		return cmp.Compare(a.sign, b.sign)
	}
	if a.exponent != b.exponent {
		return a.sign * cmp.Compare(a.exponent, b.exponent)
	}
	for i := range min(a.length(), b.length()) {
		if order := cmp.Compare(a.digit(i), b.digit(i)); order != 0 {
			return a.sign * order
		}
	}
	return a.sign * cmp.Compare(a.length(), b.length())
}

// Hash is the same for equal numbers, however they are spelled.
func (n Number) Hash() uint64 {
	const fnvPrime = 1099511628211
	hash := uint64(n.exponent*3 + int64(n.sign))
	for i := range n.length() {
		hash = hash*fnvPrime ^ uint64(n.digit(i))
	}
	return hash
}

// String spells equal numbers alike, as in "-0.125e3".
func (n Number) String() string {
	if n.sign == 0 {
		return "0"
	}
	text := "0." + n.head + n.tail + "e" + strconv.FormatInt(n.exponent, 10)
	if n.sign < 0 {
		return "-" + text
	}
	return text
}
