package strictjson

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/fold"
)

// Value is one value of a Document. The zero Value is absent.
type Value struct {
	doc        *Document
	key        string
	start, end int
}

// Kind is the value's type, or zero if it is absent.
func (v Value) Kind() jsontext.Kind {
	if v.doc == nil {
		return 0
	}
	return jsontext.Value(v.Raw()).Kind()
}

// Present reports whether the value is there and is not null.
func (v Value) Present() bool { return v.doc != nil && v.doc.text[v.start] != 'n' }

// Raw is the value as it was written, or nil if it is absent.
func (v Value) Raw() []byte {
	if v.doc == nil {
		return nil
	}
	return v.doc.text[v.start:v.end:v.end]
}

// Span is where the value lies in the document's text.
func (v Value) Span() (start, end int) { return v.start, v.end }

// String says where the value is, for a message.
func (v Value) String() string {
	if v.key == "" {
		return fmt.Sprintf("the value at byte %d", v.start)
	}
	return fmt.Sprintf("%.40q at byte %d", v.key, v.start)
}

// is reports whether the value can be read as the kind. Any other kind but null is a fault.
func (v Value) is(kind jsontext.Kind, name string) bool {
	if v.Present() && v.Kind() != kind {
		v.doc.Fail("%s is not %s", v, name)
	}
	return v.Present() && v.doc.err == nil
}

// Text is a string's content, or "" if the value is absent or null.
func (v Value) Text() string {
	if !v.is('"', "a string") {
		return ""
	}
	raw := v.Raw()
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	text, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		v.doc.Fail("%s is not valid Unicode", v)
		return ""
	}
	return string(text)
}

// Items yields the items of a list. An absent or null value has none.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.is('[', "a list") {
			return
		}
		for item, ok := v.childAfter(v.start + 1); ok && v.doc.err == nil && yield(item); {
			item, ok = v.childAfter(item.end)
		}
	}
}

// Object is an object whose members have been located.
type Object struct {
	Value
	members []Value
}

// Object locates an object's members. An absent or null value has none.
func (v Value) Object() Object {
	if !v.is('{', "an object") {
		return Object{}
	}
	if v == v.doc.root {
		return Object{v, v.doc.top}
	}
	return Object{v, v.members()}
}

// MaxMembers is the most keys that an object which is read may have.
const MaxMembers = 1000

func (v Value) members() []Value {
	members := make([]Value, 0, 4)
	for key, ok := v.childAfter(v.start + 1); ok && v.doc.err == nil; {
		if len(members) == MaxMembers {
			v.doc.Fail("the object at byte %d has more than %d keys", v.start, MaxMembers)
			return nil
		}
		member, _ := v.childAfter(key.end)
		member.key = key.Text()
		members = append(members, member)
		key, ok = v.childAfter(member.end)
	}
	return members
}

// Members yields each key and its value, repeated keys included.
func (o Object) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for _, member := range o.members {
			if !yield(member.key, member) {
				return
			}
		}
	}
}

// Get returns the member with the given key. It is a fault if the key is
// repeated, or if another key could be taken for it.
func (o Object) Get(key string) Value {
	var found Value
	for i := range o.members {
		switch member := &o.members[i]; {
		case member.key == key && found.doc == nil:
			found = *member
		case member.key == key:
			o.doc.Fail("the key %q is repeated at byte %d", key, member.start)
			return Value{}
		case Confusable(member.key, key):
			o.doc.Fail("the key %s could be taken for %q", member, key)
			return Value{}
		}
	}
	return found
}

// Confusable reports whether a reader that ignores letter case, or ends strings
// at a NUL, would take text for word.
func Confusable(text, word string) bool {
	text, _, _ = strings.Cut(text, "\x00")
	return fold.Confusable(text, word)
}
