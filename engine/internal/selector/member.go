package selector

import (
	"github.com/theory/jsonpath/spec"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/internal/fold"
)

// An object of manyMembers is indexed once it has been searched manySearches
// times, so that many rules over many keys cost their sum, not their product.
const manyMembers, manySearches = 256, 16

type wideObject struct {
	searches int
	// byKey has the members by fold.Key, and the zero Value where several share one.
	byKey map[string]jsondoc.Value
}

func (s *Selection) member(object jsondoc.Value, name string, rest []*spec.Segment) {
	switch match, found, otherCase := s.find(object, name); {
	case otherCase:
		s.Doubt = DoubtLetterCase
	case found:
		s.walk(match, rest)
	}
}

func (s *Selection) find(object jsondoc.Value, name string) (match jsondoc.Value, found, otherCase bool) {
	if s.wide != nil {
		if wide := s.wide[object]; wide != nil && wide.byKey != nil {
			match, found = wide.byKey[fold.Key(name)]
			return match, found, found && (match == jsondoc.Value{} || match.Key() != name)
		}
	}
	members := 0
	for child := range object.Children() {
		members++
		if key := child.Key(); key == name {
			match, found = child, true
		} else if fold.Confusable(key, name) {
			otherCase = true
		}
	}
	if s.steps -= members; members >= manyMembers {
		s.noteSearch(object, members)
	}
	return match, found, otherCase
}

func (s *Selection) noteSearch(object jsondoc.Value, members int) {
	if s.wide == nil {
		s.wide = map[jsondoc.Value]*wideObject{}
	}
	wide := s.wide[object]
	if wide == nil {
		wide = new(wideObject)
		s.wide[object] = wide
	}
	if wide.searches++; wide.searches < manySearches {
		return
	}
	wide.byKey = make(map[string]jsondoc.Value, members)
	for child := range object.Children() {
		key := fold.Key(child.Key())
		if _, taken := wide.byKey[key]; taken {
			child = jsondoc.Value{}
		}
		wide.byKey[key] = child
	}
}
