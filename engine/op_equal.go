package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
	"github.com/toolgate/toolgate/internal/fold"
)

// valueSet is eq and in: the scalars that an argument may equal.
type valueSet struct {
	kinds      uint8 // a bit for each jsondoc.Kind among the members
	ignoreCase bool
	// texts and numbers are sorted. With ignoreCase, texts are folded.
	texts    []string
	numbers  []number.Number
	booleans []string
	longest  int // of texts
}

func compileEq(l *loader, value operand) operator {
	return l.valueSet([]*node{value.node}, value, `use "in" for several values`)
}

func compileIn(l *loader, value operand) operator {
	l.expectItems(value.node, value.what)
	return l.valueSet(l.list(value.node, value.what), value, "list strings, numbers, booleans or null")
}

func (l *loader) valueSet(members []*node, value operand, fix string) *valueSet {
	s := &valueSet{ignoreCase: value.ignoreCase}
	for _, member := range members {
		s.kinds |= 1 << member.kind
		switch member.kind {
		case jsondoc.String:
			text := member.text
			if s.ignoreCase {
				text = string(fold.Append(nil, text))
			}
			s.texts, s.longest = append(s.texts, text), max(s.longest, len(text))
		case jsondoc.Number:
			s.numbers = append(s.numbers, l.number(member, value.what))
		case jsondoc.Bool:
			s.booleans = append(s.booleans, member.text)
		case jsondoc.Null:
		case jsondoc.Array, jsondoc.Object:
			l.fail(member.position, "wrong_type", value.what+" cannot hold "+member.kind.String(), fix)
		}
	}
	slices.Sort(s.texts)
	slices.SortFunc(s.numbers, number.Compare)
	return s
}

func (s *valueSet) has(kind jsondoc.Kind) bool { return s.kinds&(1<<kind) != 0 }

func (s *valueSet) test(ev *evaluation, v jsondoc.Value, t *tally) {
	kind := v.Kind()
	fits, equal := s.has(kind), false
	switch {
	case !fits:
	case kind == jsondoc.String:
		text := v.Text()
		if s.ignoreCase && len(text) <= utf8.UTFMax*s.longest { // A longer one cannot fold to a member.
			text = ev.folded(text)
		}
		_, equal = slices.BinarySearch(s.texts, text)
	case kind == jsondoc.Bool:
		equal = slices.Contains(s.booleans, v.Raw())
	case kind == jsondoc.Null:
		equal = true
	}
	if !equal && len(s.numbers) > 0 {
		if n, ok := numberOf(v); ok {
			fits = true
			_, equal = slices.BinarySearchFunc(s.numbers, n, number.Compare)
		}
	}
	if fits {
		t.add(equal)
	} else if t.doubt == "" {
		t.wrongType(v, s.wanted())
	}
}

func (s *valueSet) wanted() string {
	var names []string
	for kind := range jsondoc.Array {
		if s.has(kind) {
			names = append(names, kind.String())
		}
	}
	return strings.Join(names, " or ")
}
