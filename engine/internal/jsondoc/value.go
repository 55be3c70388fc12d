package jsondoc

import (
	"iter"
	"strings"
)

// Kind is the type of a JSON value.
type Kind uint8

// The JSON types.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

var kindNames = [...]string{"null", "a boolean", "a number", "a string", "a list", "an object"}

// String names the type for a message: "a list".
func (k Kind) String() string { return kindNames[k] }

// Value is one value in a Document. Values are comparable.
type Value struct {
	doc *Document
	at  int32
}

// Root is the value that was read.
func (d *Document) Root() Value { return Value{doc: d} }

// Text is all that was read, with any white space around the value.
func (d *Document) Text() string { return d.text }

// Kind returns the value's type.
func (v Value) Kind() Kind {
	switch v.doc.text[v.doc.nodes[v.at].value.start] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return Array
	case 'n':
		return Null
	case 't', 'f':
		return Bool
	default:
		return Number
	}
}

// Span is where the value lies in the document's text.
func (v Value) Span() (start, end int) {
	value := v.doc.nodes[v.at].value
	return int(value.start), int(value.end)
}

// Raw is the value as it was written.
func (v Value) Raw() string {
	start, end := v.Span()
	return v.doc.text[start:end]
}

// Text is a string's content, with its escapes decoded. Of any other value it is Raw.
func (v Value) Text() string {
	d, raw := v.doc, v.Raw()
	if raw[0] != '"' {
		return raw
	}
	n := &d.nodes[v.at]
	if n.first == 0 {
		if !d.escaped || !strings.Contains(raw, `\`) {
			return raw[1 : len(raw)-1]
		}
		d.decoded = append(d.decoded, d.unquote(raw))
		n.first = int32(len(d.decoded))
	}
	return d.scratchText(d.decoded[n.first-1])
}

// Key is the name under which an object holds the value, or "".
func (v Value) Key() string {
	d := v.doc
	key := &d.nodes[v.at].key
	if key.end == 0 {
		return ""
	}
	if key.end > 0 {
		raw := d.text[key.start:key.end]
		if !d.escaped || !strings.Contains(raw, `\`) {
			return raw[1 : len(raw)-1]
		}
		decoded := d.unquote(raw)
		*key = span{-decoded.start, -decoded.end}
	}
	return d.scratchText(span{-key.start, -key.end})
}

// Children yields the members of an object or the items of a list, in order.
// Other values have none.
func (v Value) Children() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at := v.firstChild(); at > 0 && yield(Value{v.doc, at}); {
			at = v.doc.nodes[at].next
		}
	}
}

func (v Value) firstChild() int32 {
	if v.Kind() < Array {
		return noChild
	}
	if v.doc.nodes[v.at].first == 0 {
		v.doc.expand(v.at)
	}
	return v.doc.nodes[v.at].first
}
