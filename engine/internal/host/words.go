package host

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// readWords reads text that is not an address. It has no host, but a tool may
// split it, unwrap it or decode it, so the hosts that it mentions are noted.
func readWords(text string) Reading {
	var r Reading
	first := true
	for word := range strings.FieldsFuncSeq(decode(text), splitsWords) {
		head, path := cutAuthority(word)
		switch {
		case isPlainWord(word):
		case strings.HasPrefix(path, "//") && (head == "" || strings.HasSuffix(strings.TrimSuffix(head, "@"), ":")):
			r.mentionHosts(head, first)
			scheme := strings.ToLower(strings.TrimSuffix(head, ":"))
			scheme = scheme[strings.LastIndexAny(scheme, ":=[")+1:]
			if rest := strings.TrimRight(path[2:], ".!}"); scheme != "file" && rest != "" {
				r.also(readURL(rest, isWebScheme(scheme)))
			}
		case strings.Contains(strings.ToLower(head), "http:") || strings.Contains(strings.ToLower(head), "https:"):
			r.Doubt = ambiguous
		default:
			r.mentionHosts(head, first)
			if at := strings.LastIndexByte(path, '@'); at >= 0 {
				r.mentionHosts(path[at:], false)
			}
		}
		if r.Doubt != "" {
			break
		}
		first = false
	}
	return r
}

// mentionHosts notes each address and dotted name in a word. With leading set
// the word stands where a host would, so odd IPv4 spellings count as well.
func (r *Reading) mentionHosts(word string, leading bool) {
	for part := range strings.FieldsFuncSeq(word, splitsHosts) {
		if r.Doubt != "" {
			return
		}
		if strings.Count(part, ":") > 1 {
			if h, doubt := parseIPv6(strings.TrimPrefix(part, "IPv6:")); doubt != malformed {
				r.also(Reading{Host: h, Doubt: doubt})
				continue
			}
		}
		for name := range strings.SplitSeq(part, ":") {
			name = strings.Trim(name, ".")
			switch h, doubt := parseName(deviations.Replace(name)); {
			case r.Doubt != "":
				return
			case h.Addr.IsValid() || strings.Contains(h.Name, "."):
				r.also(Reading{Host: h})
			case doubt == oddIPv4 && leading:
				if addr, ok := legacyIPv4(name); ok && addr.As4()[0] != 0 {
					r.also(Reading{Host: Host{Addr: addr}})
				}
			}
			leading = leading && name != "" && !strings.Contains(part, ":")
		}
	}
}

// decode undoes percent-encoding, where it is well formed, and full-width forms.
func decode(text string) string {
	if strings.Contains(text, "%") {
		out := make([]byte, 0, len(text))
		for i := 0; i < len(text); i++ {
			c := text[i]
			if c == '%' && i+2 < len(text) {
				if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
					c, i = byte(n), i+2
				}
			}
			out = append(out, c)
		}
		text = string(out)
	}
	return norm.NFKC.String(text)
}

// isPlainWord reports whether a word is only letters, and so names no host that a rule cares for.
func isPlainWord(word string) bool {
	for i := range len(word) {
		if (word[i]|0x20)-'a' >= 26 {
			return false
		}
	}
	return !strings.EqualFold(word, "localhost")
}

func splitsWords(r rune) bool {
	switch r {
	case ',', ';', '<', '>', '"', '(', ')', '|', '`':
		return true
	}
	return isBlank(r)
}

func splitsHosts(r rune) bool {
	return r < 0x80 && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(".:-_", r)
}
