// Package selector runs RFC 9535 JSONPath queries over a call's arguments, and
// notices where a tool might read them otherwise. theory/jsonpath parses every
// query and evaluates filters; the other selectors walk the text in place.
package selector

import (
	"strings"

	"github.com/theory/jsonpath/spec"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// Why a part of a selection is in doubt.
const (
	DoubtLetterCase = "a key on the path is present in another letter case"
	DoubtNestedText = "the path meets a string where it expects an object or a list"
	DoubtTooCostly  = "the path takes too many steps through arguments of this size"
)

// Path is a compiled query. It is safe for concurrent use.
type Path struct {
	text     string
	segments []*spec.Segment
	singular bool
	filtered bool
	// A filter may search all of each value that it tests if descends is set,
	// and the whole document each time if rescans is.
	descends, rescans bool
}

// Compile parses a query.
func Compile(text string) (*Path, error) {
	parsed, err := parser.Parse(text)
	if err != nil {
		return nil, err
	}
	p := &Path{text: text, segments: parsed.Query().Segments(), singular: parsed.Query().Singular() != nil}
	for _, segment := range p.segments {
		for _, sel := range segment.Selectors() {
			if filter, ok := sel.(*spec.FilterSelector); ok {
				p.filtered = true
				p.descends = p.descends || strings.Contains(filter.String(), "..")
				p.rescans = p.rescans || searchesRoot().MatchString(filter.String())
			}
		}
	}
	return p, nil
}

// String returns the query as it was written.
func (p *Path) String() string { return p.text }

// Singular reports whether the query selects one value at most.
func (p *Path) Singular() bool { return p.singular }

// Filtered reports whether the query has a filter.
func (p *Path) Filtered() bool { return p.filtered }

// Alternatives returns the names of a query that is just a choice of plain names, like $..['url','uri'].
func (p *Path) Alternatives() (names []string) {
	if len(p.segments) != 1 || len(p.segments[0].Selectors()) < 2 {
		return nil
	}
	for _, sel := range p.segments[0].Selectors() {
		name, _ := sel.(spec.Name)
		if name == "" || strings.Trim(strings.ToLower(string(name)), "abcdefghijklmnopqrstuvwxyz_") != "" {
			return nil
		}
		names = append(names, string(name))
	}
	return names
}

// Selection is the result of a query. It reuses its memory.
type Selection struct {
	// Values are what the query surely selects, in the RFC's order.
	Values []jsondoc.Value
	// Doubt, if set, says why a tool might see further values on this path.
	Doubt string

	path  *Path
	root  jsondoc.Value
	steps int             // how many more values may be visited
	items []jsondoc.Value // a stack of the lists being sliced
	trees trees
	wide  map[jsondoc.Value]*wideObject
}

// Forget drops what was learnt of a document. It must be called before another is read.
func (s *Selection) Forget() { s.wide = nil }

// Select runs the query, in a number of steps that is linear in the document's size.
func (s *Selection) Select(p *Path, root jsondoc.Value) {
	const stepsPerByte, stepsAlways = 8, 1 << 20
	s.Values, s.Doubt, s.path, s.root = s.Values[:0], "", p, root
	s.steps = stepsAlways + stepsPerByte*len(root.Raw())
	s.walk(root, p.segments)
	s.trees = nil
}

func (s *Selection) spend(steps int) bool {
	if s.steps -= steps; s.steps < 0 {
		s.Doubt = DoubtTooCostly
	}
	return s.steps >= 0
}

func (s *Selection) walk(v jsondoc.Value, segments []*spec.Segment) {
	if !s.spend(1) {
		return
	}
	if len(segments) == 0 {
		// A selected value may be read whole, and nested ones overlap.
		if s.spend(len(v.Raw()) / 8) {
			s.Values = append(s.Values, v)
		}
		return
	}
	segment, kind := segments[0], v.Kind()
	if kind < jsondoc.Array {
		if kind == jsondoc.String && !segment.IsDescendant() {
			s.Doubt = DoubtNestedText
		}
		return
	}
	for _, sel := range segment.Selectors() {
		s.apply(sel, v, kind, segments[1:])
	}
	if segment.IsDescendant() {
		for child := range v.Children() {
			s.walk(child, segments)
		}
	}
}

func (s *Selection) apply(sel spec.Selector, v jsondoc.Value, kind jsondoc.Kind, rest []*spec.Segment) {
	switch sel := sel.(type) {
	case spec.Name:
		if kind == jsondoc.Object {
			s.member(v, string(sel), rest)
		}
	case spec.Index:
		if kind == jsondoc.Array {
			s.item(v, int(sel), rest)
		}
	case spec.SliceSelector:
		if kind == jsondoc.Array {
			s.slice(v, sel, rest)
		}
	case spec.WildcardSelector:
		for child := range v.Children() {
			s.walk(child, rest)
		}
	case *spec.FilterSelector:
		for child := range v.Children() {
			if s.passes(sel, child) {
				s.walk(child, rest)
			}
		}
	}
}

func (s *Selection) item(list jsondoc.Value, index int, rest []*spec.Segment) {
	if index < 0 {
		for range list.Children() {
			s.steps--
			index++
		}
	}
	for child := range list.Children() {
		s.steps--
		if index == 0 {
			s.walk(child, rest)
		}
		if index--; index < 0 {
			return
		}
	}
}

func (s *Selection) slice(list jsondoc.Value, sel spec.SliceSelector, rest []*spec.Segment) {
	base := len(s.items)
	for child := range list.Children() {
		s.steps--
		s.items = append(s.items, child)
	}
	lower, upper := sel.Bounds(len(s.items) - base)
	for i := lower; sel.Step() > 0 && i < upper; i += sel.Step() {
		s.walk(s.items[base+i], rest)
	}
	for i := upper; sel.Step() < 0 && i > lower; i += sel.Step() {
		s.walk(s.items[base+i], rest)
	}
	s.items = s.items[:base]
}
