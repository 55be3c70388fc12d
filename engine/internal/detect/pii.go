package detect

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	mailbox = newClass(alnums + "._%+-'")
	domain  = newClass(alnums + ".-")
)

func email(text string, at int, _ string) (start, end int) {
	if start = extend(text, at, -1, mailbox); start == at {
		return miss(at)
	}
	if byteAt(text, start-1) == '\\' && strings.IndexByte("nrt", text[start]) >= 0 {
		start++
	}
	for text[start] == '.' || text[start] == '\'' {
		start++
	}
	name := text[at+1 : extend(text, at+1, 1, domain)]
	name, _, _ = strings.Cut(name, "..")
	for name != "" && !endsInTopLevel(name) {
		name = name[:max(0, strings.LastIndexAny(name, ".-"))]
	}
	end = at + 1 + len(name)
	switch {
	case name == "" || name[0] == '.':
	case strings.Trim(text[start:at], "+-") == "": // A decorator, maybe in a diff.
	case byteAt(text, start-1) == '$' && upper[text[start]] && lower.count(text[start:at]) == 0: // A variable.
	case text[start:at] == "git" && byteAt(text, end) == ':':
	case isURLUser(text, start):
	default:
		return start, end
	}
	return miss(at)
}

// extend returns how far members and letters run from i, forwards or backwards.
// Scripts that put no space between words count only when the run begins in one.
func extend(text string, i, direction int, members *class) int {
	const endOfSpacedScripts = 0x2000
	unspaced := false
	for from := i; ; {
		if direction < 0 {
			i = members.start(text, i)
		} else {
			i = members.end(text, i)
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if direction < 0 {
			r, size = utf8.DecodeLastRuneInString(text[:i])
		}
		unspaced = unspaced || i == from && r >= endOfSpacedScripts
		if r < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M) || r >= endOfSpacedScripts && !unspaced {
			return i
		}
		i += size * direction
	}
}

// endsInTopLevel tells a domain from a version (react@18.2.0) or an image (logo@2x.png).
func endsInTopLevel(name string) bool {
	dot := strings.LastIndexAny(name, ".-")
	if dot < 1 {
		return false
	}
	top := name[dot+1:]
	if name[dot] == '-' {
		return strings.HasSuffix(name[:dot], ".xn-")
	}
	switch top {
	case "png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz":
		return false
	}
	return len(top) >= 2 && digit.count(top) == 0
}

// isURLUser reports whether start begins the user or the password of a URL.
func isURLUser(text string, start int) bool {
	if byteAt(text, start-1) == ':' {
		start = mailbox.start(text, start-1)
	}
	return strings.HasSuffix(text[:start], "://")
}

// socialSecurityNumber finds 123-45-6789 and 123 45 6789, and nine bare digits after a label.
func socialSecurityNumber(text string, at int, key string) (start, end int) {
	start = at + 1
	end = digit.end(text, start)
	var area, group, serial string
	switch separator := byteAt(text, end); {
	case end-start == 9 && labelled(text, start, key, "ssn", "social security", "social_security", "socialsecurity"):
		area, group, serial = text[start:start+3], text[start+3:start+5], text[start+5:end]
	case end-start == 3 && digit.end(text, end+1) == end+3 && byteAt(text, end+3) == separator && digit.end(text, end+4) == end+8:
		end += 8
		area, group, serial = text[start:start+3], text[start+4:start+6], text[start+7:end]
	default:
		return miss(at)
	}
	isTaxpayerID := group >= "50" // Those who cannot have an SSN get one of these, in the areas from 900.
	if area == "000" || area == "666" || area[0] == '9' && !isTaxpayerID || group == "00" || serial == "0000" || !standsAlone(text, start, end) {
		return miss(at)
	}
	return start, end
}

// standsAlone reports whether digits are not part of an id, a decimal or a phone number.
func standsAlone(text string, start, end int) bool {
	joins := func(i, beyond int) bool {
		return (byteAt(text, i) == '-' || byteAt(text, i) == '.') && digit.has(text, beyond)
	}
	return startsWord(text, start) && !alnum.has(text, end) && !joins(start-1, start-2) && !joins(end, end+1) &&
		(byteAt(text, start-1) != '+' || alnum.has(text, start-2))
}

// creditCard finds a number, whole or in groups, that an issuer could have
// given out, or that is written as only cards are, in four groups of four.
func creditCard(text string, at int, _ string) (start, end int) {
	start = at + 1
	if !digit.has(text, start+7) && !digit.has(text, start+8) || byteAt(text, start+7) == '-' && digit.has(text, start+6) {
		return miss(at) // A year or a date, as most are.
	}
	var buffer [19]byte
	number := buffer[:0]
	for i, inFours := start, true; ; {
		groupEnd := digit.end(text, i)
		size := groupEnd - i
		if size == 0 || len(number)+size > len(buffer) || len(number) > 0 && size > 6 {
			break
		}
		number = append(number, text[i:groupEnd]...)
		inFours = inFours && size == 4
		if len(number) >= 13 && (isIssued(number) || inFours && len(number) == 16 && !isYear(number)) && passesLuhn(number) && standsAlone(text, start, groupEnd) {
			return start, groupEnd
		}
		if size < 4 || size > 6 {
			break
		}
		i = groupEnd + separatorSize(text[groupEnd:])
	}
	return miss(at)
}

// isYear tells a row of years from a card by its first group.
func isYear(number []byte) bool { return string(number[:2]) == "19" || string(number[:2]) == "20" }

func separatorSize(text string) int {
	for _, separator := range []string{" - ", "  ", " ", "-", ".", "\u00a0", "\u2009", "\u202f", "\u2011", "\u2013"} {
		if strings.HasPrefix(text, separator) {
			return len(separator)
		}
	}
	return 0
}

// isIssued checks the first digits and the length against the card networks.
func isIssued(number []byte) bool {
	prefix := 0
	for _, c := range number[:4] {
		prefix = prefix*10 + int(c-'0')
	}
	switch size := len(number); {
	case prefix/1000 == 4: // Visa
		return size == 13 || size == 16 || size == 19
	case prefix/100 == 34, prefix/100 == 37: // American Express
		return size == 15
	case prefix/10 >= 300 && prefix/10 <= 305, prefix/100 == 36, prefix/100 == 38, prefix/100 == 39: // Diners Club
		return size == 14 || size == 16
	case prefix/100 == 35, prefix == 6011, prefix/100 == 62, prefix/100 == 65: // JCB, Discover, UnionPay
		return size == 16 || size == 19
	default: // Mastercard, Maestro, Mir, RuPay
		return size == 16 && (prefix >= 5000 && prefix < 7000 || prefix >= 2200 && prefix <= 2720)
	}
}

func passesLuhn(number []byte) bool {
	sum := 0
	for i, c := range number {
		n := int(c - '0')
		if (len(number)-i)%2 == 0 {
			n = n*2%10 + n/5
		}
		sum += n
	}
	return sum%10 == 0
}
