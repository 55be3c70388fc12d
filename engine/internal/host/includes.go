package host

import (
	"net/netip"
	"slices"
	"strings"
)

// Includes reports whether each entry of other lies within one entry of s.
func (s *Set) Includes(other *Set) bool {
	for name := range other.names {
		if h, _ := parseName(name); !s.has(h) {
			return false
		}
	}
	for _, inner := range other.suffixes {
		if !slices.ContainsFunc(s.suffixes, func(outer string) bool { return strings.HasSuffix(inner, outer) }) {
			return false
		}
	}
	for _, inner := range other.networks {
		if !slices.ContainsFunc(s.networks, func(outer netip.Prefix) bool { return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr()) }) {
			return false
		}
	}
	return true
}
