package selector

import "github.com/theory/jsonpath/spec"

// Items returns the query for the values from each of which p takes one, as $.items[*]
// for $.items[*].price. It is nil if p does not end in plain names or indexes after several values.
func (p *Path) Items() *Path {
	n := len(p.segments)
	for n > 0 && spec.Query(true, p.segments[n-1]).Singular() != nil {
		n--
	}
	if n == 0 || n == len(p.segments) {
		return nil
	}
	items := *p
	items.segments = p.segments[:n]
	return &items
}
