package selector

import (
	"strings"

	"github.com/theory/jsonpath/spec"
)

// Segments returns the parsed query. It is read-only.
func (p *Path) Segments() []*spec.Segment { return p.segments }

// Canonical spells alike the queries that differ only in notation, such as $.a and $['a'].
func (p *Path) Canonical() string {
	if p.filtered {
		return p.text // The library prints a filter's numbers rounded.
	}
	var text strings.Builder
	for _, segment := range p.segments {
		text.WriteString(segment.String())
	}
	return text.String()
}

// Sought returns the names that a query such as $..url or $..['url','uri'] selects at every depth.
func (p *Path) Sought() (names []string) {
	if len(p.segments) != 1 || !p.segments[0].IsDescendant() {
		return nil
	}
	for _, sel := range p.segments[0].Selectors() {
		if name, ok := sel.(spec.Name); ok {
			names = append(names, string(name))
		}
	}
	return names
}
