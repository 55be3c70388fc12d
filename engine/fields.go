package engine

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// The readers in this file take a nil node for an absent field. Each reports a
// mistake and returns a harmless value, so that loading goes on to find the rest.

const maxProblems = 1000

func (l *loader) fail(at position, code, message, fix string) {
	if len(l.problems) > maxProblems {
		return
	}
	if len(l.problems) == maxProblems {
		code, message, fix = "too_many_errors", "too many errors; further ones are not listed", ""
	}
	l.problems = append(l.problems, l.problem(at, code, message, fix))
}

func (l *loader) problem(at position, code, message, fix string) Problem {
	return Problem{File: l.file, Line: at.line, Column: at.column, Code: code, Message: message, Fix: fix}
}

// members yields an object's keys and values.
func (n *node) members() iter.Seq2[*node, *node] {
	return func(yield func(key, value *node) bool) {
		for i := 0; n.kind == jsondoc.Object && i < len(n.items) && yield(n.items[i], n.items[i+1]); {
			i += 2
		}
	}
}

// field returns an object's member, or nil.
func (n *node) field(name string) *node {
	for key, value := range n.members() {
		if key.text == name {
			return value
		}
	}
	return nil
}

// shape lists the fields that one kind of object may and must have.
type shape struct {
	what             string
	fields, required []string
}

// object reports whether n is an object, and checks its keys against the shape.
func (l *loader) object(n *node, s *shape) bool {
	if !l.expect(n, s.what, jsondoc.Object) {
		return false
	}
	var seen, misspelt uint64
	for key := range n.members() {
		switch i := slices.Index(s.fields, key.text); {
		case len(l.problems) > maxProblems:
		case i < 0:
			l.fail(key.position, "unknown_field", fmt.Sprintf("unknown field %s in %s", quote(key.text), s.what), suggest(key.text, s.fields))
			if meant := slices.Index(s.fields, nearest(key.text, s.fields)); meant >= 0 {
				misspelt |= 1 << meant
			}
		case seen&(1<<i) != 0:
			l.failRepeated(key)
		default:
			seen |= 1 << i
		}
	}
	for _, name := range s.required {
		if (seen|misspelt)&(1<<slices.Index(s.fields, name)) == 0 {
			l.fail(n.position, "missing_field", fmt.Sprintf("%s needs %q", s.what, name), "add it")
		}
	}
	return true
}

func (l *loader) failRepeated(key *node) {
	l.fail(key.position, "repeated_field", "the field "+quote(key.text)+" is repeated", `keep one, or start a new list item with "-"`)
}

// expect reports whether n is present and of the kind.
func (l *loader) expect(n *node, what string, kind jsondoc.Kind) bool {
	if n == nil || n.kind == kind {
		return n != nil
	}
	fix := "write " + kind.String()
	switch {
	case n.kind == jsondoc.Null:
		fix = "give it a value, or remove it"
	case kind == jsondoc.String && n.kind < jsondoc.Array:
		fix = "put it in quotes"
	case kind == jsondoc.Bool:
		fix = "write true or false, without quotes"
	case kind == jsondoc.Number:
		fix = "write digits, without quotes or separators"
	case kind == jsondoc.Array:
		fix = "put it in [ ]"
	}
	l.fail(n.position, "wrong_type", fmt.Sprintf("%s must be %v, not %v", what, kind, n.kind), fix)
	return false
}

// prose reads free text, such as a label, for which any scalar will do.
func (l *loader) prose(n *node, what string) string {
	if n == nil || n.kind == jsondoc.Null || (n.kind >= jsondoc.Array && !l.expect(n, what, jsondoc.String)) {
		return ""
	}
	return n.text
}

func (l *loader) flag(n *node, what string) bool {
	return l.expect(n, what, jsondoc.Bool) && n.text == "true"
}

func (l *loader) list(n *node, what string) []*node {
	if !l.expect(n, what, jsondoc.Array) {
		return nil
	}
	return n.items
}

func oneOrMany(n *node) []*node {
	if n.kind == jsondoc.Array {
		return n.items
	}
	return []*node{n}
}

// texts reads a string, or a list of at least one, and returns their nodes.
func (l *loader) texts(n *node, what string) []*node {
	if n == nil {
		return nil
	}
	l.expectItems(n, what)
	var texts []*node
	for _, item := range oneOrMany(n) {
		if l.expect(item, what, jsondoc.String) {
			texts = append(texts, item)
		}
	}
	return texts
}

func (l *loader) expectItems(n *node, what string) {
	if n.kind == jsondoc.Array && len(n.items) == 0 {
		l.fail(n.position, "invalid_value", what+" is an empty list", "list at least one value")
	}
}

// choice returns which of the choices n names, in any letter case, or else -1.
func (l *loader) choice(n *node, what string, choices []string) int {
	if !l.expect(n, what, jsondoc.String) {
		return -1
	}
	i := slices.Index(choices, strings.ToLower(n.text))
	if i < 0 && len(l.problems) <= maxProblems {
		l.fail(n.position, "invalid_value", fmt.Sprintf("%s cannot be %s", what, quote(n.text)), suggest(n.text, choices))
	}
	return i
}
