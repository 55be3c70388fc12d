package host

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Set is the hosts and networks that a rule lists. The zero value is empty.
type Set struct {
	names    map[string]bool
	suffixes []string // ".example.com" for "*.example.com"
	networks []netip.Prefix
}

// AddCIDR adds a network, or a single address.
// An error says what to write instead.
func (s *Set) AddCIDR(text string) error {
	network, err := netip.ParsePrefix(text)
	if addr, addrErr := netip.ParseAddr(text); addrErr == nil && addr.Zone() == "" {
		network, err = netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	if err != nil {
		if name := Read(text).Host.Name; strings.Contains(name, ".") && strings.ContainsAny(name, "abcdefghijklmnopqrstuvwxyz") {
			return errors.New("names are never resolved, so use host_match for them")
		}
		return errors.New("write it like 10.0.0.0/8 (at most /32) or fc00::/7 (at most /128)")
	}
	if network.Addr().Is4In6() && network.Bits() >= 96 {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-96)
	}
	s.networks = append(s.networks, network.Masked())
	return nil
}

// AddHost adds a name, an address, or with a leading "*." every subdomain of a name.
// An error says what to write instead.
func (s *Set) AddHost(text string) error {
	bare, wild := strings.CutPrefix(text, "*.")
	h, doubt := parseName(bare)
	if strings.Contains(bare, ":") {
		h, doubt = parseIPv6(strings.TrimSuffix(strings.TrimPrefix(bare, "["), "]"))
	}
	switch {
	case doubt != "" || wild && h.Name == "":
		return errors.New(hostAdvice(text))
	case wild:
		s.suffixes = append(s.suffixes, "."+h.Name)
	case h.Name == "":
		s.networks = append(s.networks, netip.PrefixFrom(h.Addr, h.Addr.BitLen()))
	case s.names == nil:
		s.names = map[string]bool{h.Name: true}
	default:
		s.names[h.Name] = true
	}
	return nil
}

func hostAdvice(text string) string {
	if _, err := netip.ParsePrefix(text); err == nil {
		return "use cidr_match for a network"
	}
	if strings.Contains(text, "*") || strings.HasPrefix(text, ".") {
		return `the one wildcard is a leading "*." before a name, as in "*.example.com", with no scheme, port or path`
	}
	switch h := Read(strings.TrimPrefix(text, "@")).Host; {
	case h.Name != "":
		return fmt.Sprintf("write only %q", h.Name)
	case h.Addr.IsValid():
		return fmt.Sprintf("write only %q", h.Addr)
	}
	return "write one name such as example.com, or one address such as 192.0.2.1"
}

// Match reports whether the host is in the set. With a doubt, the answer means
// nothing. With a dispute, a tool that reads the text otherwise would give the other answer.
func (s *Set) Match(r *Reading) (found bool, doubt, dispute string) {
	if r.Doubt != "" {
		return false, r.Doubt, ""
	}
	found = s.has(r.Host)
	differs := func(h Host) bool {
		inner, ok := tunnelled(h.Addr)
		return s.has(h) != found || ok && s.has(Host{Addr: inner}) != found
	}
	if r.Host.Addr.Is6() && differs(r.Host) {
		return found, "", embeddedIPv4
	}
	if slices.ContainsFunc(r.Others, differs) {
		return found, "", ambiguous
	}
	return found, "", ""
}

func (s *Set) has(h Host) bool {
	if h.Addr.IsValid() {
		for _, network := range s.networks {
			if network.Contains(h.Addr) {
				return true
			}
		}
	}
	for _, suffix := range s.suffixes {
		if strings.HasSuffix(h.Name, suffix) {
			return true
		}
	}
	return s.names[h.Name]
}
