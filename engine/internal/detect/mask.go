package detect

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	credential   = "credential"
	shortestCard = 13
)

// masked is built on first use, since every start of the hook would pay for it.
var masked = sync.OnceValue(func() *Finder {
	return &Finder{scanner: newScanner(slices.Concat(secrets, identityNumbers, []pattern{
		{credential, oneSign, anchor{":="}, assignedCredential},
		{credential, twoSigns, literal("--"), optionCredential},
		toolgateSecrets,
	}))}
})

// maskedInText leaves out what only follows a word such as password, since tools and rules are named so.
var maskedInText = sync.OnceValue(func() *Finder {
	return &Finder{scanner: newScanner(slices.Concat(secrets, identityNumbers, []pattern{toolgateSecrets}))}
})

var toolgateSecrets = pattern{credential, capitals, anchor{"t", "g", "kt", "_"}, toolgateSecret}

// MaskText returns plain text without its secrets, card and social security numbers.
func MaskText(text string) string {
	s := newSearch()
	defer s.release()
	spans := s.find(text, "", maskedInText()) // It may quote JSON, escapes and all.
	if len(spans) == 0 {
		return text
	}
	out := editor{source: text, expected: len(text)}
	out.redact(0, spans)
	return out.finish(len(text))
}

var (
	plainByte  = newClass(lowers + "_")
	numberByte = newClass(digits + "+-.eE")
)

// Mask returns valid JSON without its secrets, card and social security
// numbers, the values of keys such as password, and what the finders find.
// A result over limit bytes is cut to fit, and is then no longer JSON.
func Mask(json string, limit int, finders ...*Finder) (text string, changed, cut bool) {
	s := newSearch()
	defer s.release()
	if text = json; len(finders) > 0 || !s.leavesAlone(json, limit) {
		text, changed = s.mask(json, limit, finders)
	}
	if len(text) <= limit {
		return text, changed, false
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return strings.Clone(text[:limit]), changed, true // A copy lets the rest be collected.
}

// mask stops soon after its result has passed the limit.
func (s *search) mask(json string, limit int, finders []*Finder) (text string, changed bool) {
	var buffer [4]*Finder
	finders = append(append(buffer[:0], masked()), finders...)
	out := editor{source: json, expected: min(len(json), limit)}

	var t token
	previous := "" // the latest string value
	for out.size(t.end) <= limit {
		from := t.end
		if !t.next(json) {
			maskNumbers(&out, s, from, len(json))
			t.end = len(json)
			break
		}
		maskNumbers(&out, s, from, t.start)
		if !t.isKey && t.text != "" && announcesCredential(previous, t.key, json[:t.start-1], from) {
			out.redact(t.start, []span{{0, len(t.text), credential}})
			previous = ""
			continue
		}
		var spans []span
		if len(finders) > 1 || !isPlainWords(t.text) {
			spans = s.find(t.text, t.key, finders...)
			out.redact(t.start, spans)
		}
		if !t.isKey {
			previous = t.text
			continue
		}
		if len(spans) > 0 { // Two keys must not become the same.
			closing := t.start + len(t.text)
			out.cut(closing, closing, "#", strconv.Itoa(t.start))
		}
		if namesCredential(t.text) {
			t.end = maskValue(&out, t.end)
		}
	}
	return out.finish(t.end), out.copied > 0
}

// isPlainWords reports whether text is too short and plain for masked to find
// anything in it, as most keys and many values are.
func isPlainWords(text string) bool {
	const shortestWithoutDigits = len("ghp_") + 20
	return len(text) < shortestWithoutDigits && plainByte.end(text, 0) == len(text)
}

// announcesCredential reports whether one string value names the next as a
// credential: ["--password", …], ["Cookie", …] or {"name": "password", "value": …}.
// The next follows before, in which the latest string or key ends at from.
func announcesCredential(previous, key, before string, from int) bool {
	between := before[from:]
	if between == "" {
		return strings.EqualFold(key, "value") && (isCredentialLabel(previous) || isCredentialLabel(nameMember(before)))
	}
	return between[0] == ',' && blank.end(between, 1) == len(between) && nameByte.end(previous, 0) == len(previous) &&
		(strings.HasPrefix(previous, "-") || upper.has(previous, 0)) && isCredentialLabel(previous)
}

func isCredentialLabel(text string) bool {
	const longestName = 40
	return len(text) <= longestName && namesCredential(text)
}

// nameMember returns the "name" of the object that is open at the end of json, if that is near.
func nameMember(json string) string {
	const reach = 128
	json = json[max(0, len(json)-reach):]
	json = json[max(strings.LastIndexByte(json, '{'), strings.LastIndexByte(json, '}'))+1:]
	_, rest, _ := strings.Cut(json, `"name":`)
	name, _, _ := strings.Cut(strings.TrimPrefix(rest[blank.end(rest, 0):], `"`), `"`)
	return name
}

// maskValue replaces the whole value at i, unless it can hide nothing, and returns its end.
func maskValue(out *editor, i int) (end int) {
	switch json := out.source; json[i] {
	case 't', 'f', 'n':
		return i
	case '"':
		if end = closingQuote(json, i+1, 0) + 1; end == i+2 {
			return end
		}
	case '{', '[':
		end = closingBracket(json, i)
	default:
		end = numberByte.end(json, i)
	}
	out.cut(i, end, `"[redacted:`+credential+`]"`)
	return end
}

// maskNumbers replaces the card numbers in a stretch of JSON that has no strings.
func maskNumbers(out *editor, s *search, from, to int) {
	json := out.source
	for i := from; i+shortestCard <= to; i++ {
		if !digit[json[i]] && json[i] != '-' {
			continue
		}
		end := numberByte.end(json, i)
		if number := strings.TrimSuffix(json[i:end], ".0"); len(number) >= shortestCard {
			if spans := s.find(number, "", masked()); len(spans) > 0 {
				out.cut(i, end, `"[redacted:`, spans[0].name, `]"`)
			}
		}
		i = end
	}
}
