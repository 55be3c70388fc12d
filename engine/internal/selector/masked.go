package selector

import (
	"slices"

	"github.com/theory/jsonpath/spec"

	"github.com/toolgate/toolgate/engine/internal/detect"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// SelectMasked is Select for masked arguments. It reports whether the query is
// sure to have selected the same places, with the same doubt, before masking.
func (s *Selection) SelectMasked(p *Path, root jsondoc.Value) (sure bool) {
	if p.filtered && p.readsRoot() {
		return false
	}
	way := *p
	for i, segment := range p.segments {
		way.segments = p.segments[:i]
		s.Select(&way, root)
		if slices.ContainsFunc(s.Values, func(v jsondoc.Value) bool { return meetsMask(segment, v) }) {
			return false
		}
	}
	s.Select(p, root)
	return s.Doubt != DoubtTooCostly
}

// meetsMask reports whether masking may have changed what one segment makes of a value.
func meetsMask(segment *spec.Segment, v jsondoc.Value) bool {
	raw := v.Raw()
	switch {
	case !detect.HasMark(raw):
		return false
	case v.Kind() == jsondoc.String && segment.IsDescendant():
		return detect.MayHideContainer(raw)
	case v.Kind() == jsondoc.String:
		return detect.MayHideNumber(raw)
	}
	for child := range v.Children() {
		for _, sel := range segment.Selectors() {
			switch sel := sel.(type) {
			case spec.Name:
				if detect.MayHideName(child.Key(), string(sel)) {
					return true
				}
			case *spec.FilterSelector:
				if detect.HasMark(child.Raw()) {
					return true
				}
			}
		}
		if segment.IsDescendant() && meetsMask(segment, child) {
			return true
		}
	}
	return false
}
