// Package host finds the host that a URL, an address or an e-mail address
// names, and says when parsers would disagree. It never resolves a name.
package host

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/toolgate/toolgate/internal/fold"
)

// Host is a name, an address, or both for localhost. The zero value is no host.
type Host struct {
	// Name is in lower-case ASCII, without a final dot.
	Name string
	Addr netip.Addr
}

// Why text has no one reading. These never quote it.
const (
	oddIPv4      = "it has an IPv4 address that is not four plain decimal numbers up to 255"
	embeddedIPv4 = "it has an IPv6 address that stands for an IPv4 address"
	ambiguous    = "it has a host that two parsers could read differently"
	several      = "it holds more than one address"
	malformed    = "it has a host or port that is not well formed"
)

// maxUnicodeBytes bounds the work of Punycode, which is quadratic.
const maxUnicodeBytes = 1024

var (
	loopback = netip.AddrFrom4([4]byte{127, 0, 0, 1})

	// browser maps names as the URL Standard does.
	browser = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false), idna.Transitional(false))

	// carriers are the IPv6 ranges that a gateway may turn into IPv4.
	carriers = []netip.Prefix{
		netip.MustParsePrefix("64:ff9b::/32"),    // NAT64
		netip.MustParsePrefix("2002::/16"),       // 6to4
		netip.MustParsePrefix("::ffff:0:0:0/96"), // IPv4-translated
	}
	teredo     = netip.MustParsePrefix("2001::/32")
	compatible = netip.MustParsePrefix("::/96")
)

// parseName reads a name or an IPv4 address that has no port.
func parseName(text string) (Host, string) {
	if !isPlainName(text) {
		decoded, err := url.PathUnescape(text)
		if err != nil || !utf8.ValidString(decoded) {
			return Host{}, malformed
		}
		if text = decoded; fold.IsASCII(text) {
			text = strings.ToLower(text)
		} else if len(text) > maxUnicodeBytes {
			return Host{}, ambiguous
		} else if text, err = browser.ToASCII(text); err != nil {
			return Host{}, malformed
		}
		if !isPlainName(text) {
			return Host{}, malformed
		}
	}
	name := strings.TrimSuffix(text, ".")
	switch {
	case isNumeric(name):
		addr, err := netip.ParseAddr(name)
		if err != nil {
			return Host{}, oddIPv4
		}
		return Host{Addr: addr}, ""
	case name == "localhost" || strings.HasSuffix(name, ".localhost"):
		return Host{Name: name, Addr: loopback}, ""
	}
	return Host{Name: name}, ""
}

// parseIPv6 reads an address without brackets.
func parseIPv6(text string) (Host, string) {
	text, zone, zoned := strings.Cut(text, "%")
	addr, err := netip.ParseAddr(text)
	if err != nil || !addr.Is6() || zoned && !isPlainName(strings.ToLower(zone)) {
		return Host{}, malformed
	}
	addr = addr.Unmap()
	if slices.ContainsFunc(carriers, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return Host{}, embeddedIPv4
	}
	return Host{Addr: addr}, ""
}

// tunnelled returns the IPv4 address in a Teredo or IPv4-compatible one, which old systems still reach.
func tunnelled(addr netip.Addr) (inner netip.Addr, ok bool) {
	bytes := addr.As16()
	last := [4]byte(bytes[12:])
	if teredo.Contains(addr) {
		return netip.AddrFrom4([4]byte{^last[0], ^last[1], ^last[2], ^last[3]}), true
	}
	return netip.AddrFrom4(last), compatible.Contains(addr) && !addr.IsLoopback() && !addr.IsUnspecified()
}

// parseHostPort reads a host with an optional port.
func parseHostPort(text string) (Host, string) {
	if inner, ok := strings.CutPrefix(text, "["); ok {
		addr, port, closed := strings.Cut(inner, "]")
		if !closed || port != "" && (port[0] != ':' || !isDigits(port[1:])) {
			return Host{}, malformed
		}
		return parseIPv6(addr)
	}
	name, port, _ := strings.Cut(text, ":")
	if !isDigits(port) {
		return Host{}, malformed
	}
	return parseName(name)
}

// isPlainName reports whether text is lower-case labels, none empty, with an optional final dot.
func isPlainName(text string) bool {
	last := byte('.')
	for i := range len(text) {
		c := text[i]
		if c-'a' >= 26 && c-'0' >= 10 && c != '-' && c != '_' && (c != '.' || last == '.') {
			return false
		}
		last = c
	}
	return text != ""
}

// isNumeric reports whether every label is a decimal, octal or hex number.
func isNumeric(name string) bool {
	if name[0]-'0' >= 10 {
		return false
	}
	for label := range strings.SplitSeq(name, ".") {
		hex, isHex := strings.CutPrefix(label, "0x")
		if !isDigits(label) && (!isHex || strings.Trim(hex, "0123456789abcdef") != "") {
			return false
		}
	}
	return true
}

// legacyIPv4 reads the integer, hex, octal and short spellings as inet_aton does.
func legacyIPv4(text string) (addr netip.Addr, ok bool) {
	var value uint64
	for bits := 32; bits > 0; bits -= 8 {
		label, rest, more := strings.Cut(text, ".")
		if !more {
			n, err := strconv.ParseUint(label, 0, bits)
			value |= n
			return netip.AddrFrom4([4]byte{byte(value >> 24), byte(value >> 16), byte(value >> 8), byte(value)}), err == nil
		}
		n, err := strconv.ParseUint(label, 0, 8)
		if err != nil {
			break
		}
		value, text = value|n<<(bits-8), rest
	}
	return addr, false
}

// isSmallNumber reports whether text is a number such as an id or a year. As
// an address it would lie in 0.0.0.0/8, where only zero reaches a machine.
func isSmallNumber(text string) bool {
	return text != "" && len(text) <= 7 && isDigits(text) && strings.Trim(text, "0") != ""
}

// isDigits is true of the empty string too.
func isDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' >= 10 {
			return false
		}
	}
	return true
}
