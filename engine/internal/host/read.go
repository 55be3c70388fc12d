package host

import (
	"net/url"
	"strings"
	"unicode"
)

// Reading is what a text says of its host.
type Reading struct {
	// Host is the host as a browser or a mail program reads it, if there is one.
	Host Host
	// Others are hosts that a tool could take from the text instead. They
	// matter only to a rule that tells them from Host.
	Others []Host
	// Doubt is set when no rule can judge the text.
	Doubt string
}

// maxOthers bounds Reading.Others.
const maxOthers = 64

var (
	// lineBreaks are dropped by a browser wherever they stand.
	lineBreaks = strings.NewReplacer("\t", "", "\n", "", "\r", "")
	// deviations are read this way by IDNA 2003, which Python and Java follow.
	deviations = strings.NewReplacer("ß", "ss", "ẞ", "ss", "ς", "σ", "\u200c", "", "\u200d", "")
)

// Read finds the host of a URL, a host with an optional port and path, or an e-mail address.
func Read(text string) Reading {
	text = strings.TrimFunc(text, isBlank)
	r := read(text)
	if r.Host == (Host{}) && r.Doubt == "" && strings.ContainsAny(text, "\t\n\r") {
		r.also(read(lineBreaks.Replace(text)))
	}
	return r
}

func read(text string) Reading {
	scheme, rest := cutScheme(text)
	switch {
	case scheme == "file" || scheme == "data":
		return Reading{}
	case scheme == "mailto":
		return readMailto(rest)
	case strings.HasPrefix(rest, "//"):
		return readURL(rest[2:], scheme == "" || isWebScheme(scheme))
	case isWebScheme(scheme):
		return Reading{Doubt: ambiguous}
	case len(text) > 1 && isSlash(text[0]) && isSlash(text[1]):
		return Reading{Doubt: ambiguous} // A browser takes a backslash for a slash.
	}
	return readBare(text)
}

// readURL reads what follows "//". Outside the web's schemes that is often no
// host at all (note://42, sqlite:///app.db), which is not a doubt in itself.
func readURL(rest string, web bool) Reading {
	authority, path := cutAuthority(rest)
	if hasSecondURL(path) {
		return Reading{Doubt: several}
	}
	user, hostPort := cutUser(authority)
	if strings.ContainsAny(user, "@[]") || strings.ContainsFunc(authority, splitsAuthority) {
		return Reading{Doubt: ambiguous}
	}
	if !web && isSmallNumber(hostPort) {
		return Reading{}
	}
	r := readHostPort(hostPort)
	if !web && r.Doubt == malformed {
		r = Reading{}
		if authority == "" {
			hostPort, _ = cutAuthority(strings.TrimLeft(path, "/")) // curl and gRPC find a host there.
		}
		r.mentionHosts(decode(hostPort), true)
	}
	if !web {
		r.mentionQueryHosts(path)
	}
	return r
}

// mentionQueryHosts notes ?host=…, which database drivers prefer to a URL's own host.
func (r *Reading) mentionQueryHosts(path string) {
	_, query, _ := strings.Cut(path, "?")
	for field := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(field, "=")
		if name = decode(name); name == "host" || name == "hostaddr" {
			r.mentionHosts(decode(value), true)
		}
	}
}

// readBare reads text that has no "scheme://": an address, a path or words.
func readBare(text string) Reading {
	authority, path := cutAuthority(text)
	if address, ok := cutDisplayName(text); ok {
		authority, path = address, ""
	}
	user, hostPort := cutUser(authority)
	if strings.Contains(user, "@") {
		return Reading{Doubt: several}
	}
	if before, _, ok := strings.Cut(authority, `\`); ok && strings.Contains(strings.Trim(before, "."), ".") && !strings.ContainsFunc(before, isBlank) {
		return Reading{Doubt: ambiguous}
	}
	name, port, _ := strings.Cut(hostPort, ":")
	var r Reading
	switch {
	case authority == "" || isSmallNumber(authority) && strings.HasPrefix(path, "/"): // A path, as in 2024/report.
	case strings.ContainsFunc(user, splitsWords) || strings.ContainsAny(user, `\[]`):
		return readWords(text)
	case strings.HasSuffix(authority, ":") && strings.HasPrefix(path, "//"):
		return readWords(text) // One scheme inside another.
	case len(authority) == 2 && authority[1] == ':' && name != "0" && name != "": // A drive letter.
	case strings.Contains(port, ":") && !strings.HasPrefix(name, "["):
		r.Host, r.Doubt = parseIPv6(hostPort)
	case user != "" && path != "" && isPlainName(strings.ToLower(port)):
		r = readHostPort(name) // git@host:owner/repo
	default:
		r = readHostPort(hostPort)
	}
	if r.Doubt == malformed {
		return readWords(text)
	}
	if r.Host != (Host{}) && hasSecondURL(path) {
		return Reading{Doubt: several}
	}
	if strings.HasSuffix(authority, ":") && strings.HasPrefix(path, "/") && !strings.Contains(name, ".") {
		first, _ := cutAuthority(path[1:]) // curl takes "gopher:/host" for a URL.
		r.mentionHosts(decode(first), true)
	}
	if first, _, ok := strings.Cut(user, ":"); ok {
		r.mentionHosts(first, true) // To git and scp, the host ends at the first colon.
	}
	// To a mail program, all before the last '@' is the mailbox.
	if at := strings.LastIndexByte(path, '@'); at >= 0 {
		if _, domain := cutUser(path[at:]); !strings.Contains(domain, "/") {
			r.mentionHosts(domain, false)
		}
		if user != "" {
			r.Doubt = several
		}
	}
	return r
}

func readHostPort(text string) Reading {
	var r Reading
	r.Host, r.Doubt = parseHostPort(text)
	if strings.Contains(r.Host.Name, "xn--") {
		decoded, _ := url.PathUnescape(text) // It has parsed, so it decodes.
		if old := deviations.Replace(decoded); old != decoded {
			h, doubt := parseHostPort(old)
			r.also(Reading{Host: h, Doubt: doubt})
		}
	}
	return r
}

// readMailto reads what follows "mailto:".
func readMailto(rest string) Reading {
	to, query, _ := strings.Cut(rest, "?")
	for field := range strings.SplitSeq(query, "&") {
		name, _, _ := strings.Cut(field, "=")
		switch strings.TrimFunc(strings.ToLower(decode(name)), isBlank) {
		case "to", "cc", "bcc":
			return Reading{Doubt: several}
		}
	}
	return readBare(decode(strings.TrimPrefix(to, "//")))
}

// also records another way to read the same text.
func (r *Reading) also(other Reading) {
	if other.Host != (Host{}) {
		r.Others = append(r.Others, other.Host)
	}
	r.Others = append(r.Others, other.Others...)
	switch {
	case r.Doubt != "":
	case len(r.Others) > maxOthers:
		r.Doubt = several
	default:
		r.Doubt = other.Doubt
	}
}

// cutScheme returns the scheme in lower case and what follows its colon, or "" and all of text.
func cutScheme(text string) (scheme, rest string) {
	for i := range len(text) {
		switch c := text[i]; {
		case c == ':' && i > 0:
			return strings.ToLower(text[:i]), text[i+1:]
		case (c|0x20)-'a' < 26, i > 0 && (c-'0' < 10 || c == '+' || c == '-' || c == '.'):
		default:
			return "", text
		}
	}
	return "", text
}

func cutAuthority(text string) (authority, path string) {
	for i := range len(text) {
		if c := text[i]; c == '/' || c == '?' || c == '#' {
			return text[:i], text[i:]
		}
	}
	return text, ""
}

func cutUser(authority string) (user, hostPort string) {
	at := strings.LastIndexByte(authority, '@')
	return authority[:max(at, 0)], authority[at+1:]
}

// cutDisplayName returns the address of `Name <address>`.
func cutDisplayName(text string) (address string, ok bool) {
	text, ok = strings.CutSuffix(text, ">")
	if !ok {
		return "", false
	}
	name, address, _ := strings.Cut(text, "<")
	return address, strings.Contains(address, "@") && !strings.ContainsAny(text, "/?#\\\r\n") && !strings.Contains(name, "@")
}

// hasSecondURL reports whether another URL follows white space in a path.
func hasSecondURL(path string) bool {
	if !strings.Contains(path, "//") {
		return false
	}
	blank := strings.IndexFunc(path, isBlank)
	return blank >= 0 && (strings.Contains(path[blank:], "://") || strings.Contains(path[blank:], " //"))
}

// isWebScheme reports whether a browser finds a host after the scheme, slashes or not.
func isWebScheme(scheme string) bool {
	switch scheme {
	case "http", "https", "ws", "wss", "ftp":
		return true
	}
	return false
}

func isSlash(c byte) bool { return c == '/' || c == '\\' }

func isBlank(r rune) bool { return r <= ' ' || r >= 0x7f && (unicode.IsSpace(r) || r == '\ufeff') }

func splitsAuthority(r rune) bool { return r == '\\' || isBlank(r) }
