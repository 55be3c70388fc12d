// Package strictjson reads the envelopes that carry tool calls, so that a guard
// and the program behind it cannot see two different calls in the same bytes.
//
// A key that is asked for must be spelled exactly and appear once. What is never
// asked for, such as the inside of a call's arguments, only has to be JSON.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Document is one JSON text. It keeps the first fault that a reader meets, after
// which values read as absent: take what you need, then check Err.
type Document struct {
	text []byte
	root Value
	// top holds the members of a root object, which most readers ask for more than once.
	top []Value
	err error
}

// Read checks that text is one JSON value in UTF-8 with nothing after it. Values
// share its memory. Errors give positions and never quote a value.
func Read(text []byte) *Document {
	d := &Document{text: text}
	switch {
	case !utf8.Valid(text):
		d.err = errors.New("the text is not valid UTF-8")
	case bytes.HasPrefix(text, []byte("\uFEFF")):
		d.err = errors.New("the text starts with a byte order mark, which JSON does not allow")
	default:
		d.readRoot()
	}
	return d
}

func (d *Document) readRoot() {
	start, end, err := check(d.text)
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok && !errors.Is(err, io.ErrUnexpectedEOF) {
		d.Fail("JSON syntax error at byte %d", syntactic.ByteOffset)
		return
	} else if err != nil {
		d.Fail("the JSON ends early")
		return
	}
	root := Value{doc: d, start: start, end: end}
	if root.Kind() == '{' {
		d.top = root.members()
	}
	if len(bytes.TrimLeft(d.text[end:], whitespace)) > 0 {
		d.Fail("more text follows the JSON value that ends at byte %d", end)
	}
	if d.err == nil {
		d.root = root
	}
}

const whitespace = " \t\r\n"

// Root is the value that was read. It is absent if the text is not JSON.
func (d *Document) Root() Value { return d.root }

// Err is the first fault so far.
func (d *Document) Err() error { return d.err }

// Fail records a fault, unless there is an earlier one.
func (d *Document) Fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

type checker struct {
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var checkers = sync.Pool{New: func() any { return new(checker) }}

// Repeated keys and half surrogate pairs are faults only in the parts that are read.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// check returns where the first value of text lies, if it is JSON.
func check(text []byte) (start, end int, err error) {
	c := checkers.Get().(*checker)
	defer checkers.Put(c)
	c.source = *bytes.NewBuffer(text[:len(text):len(text)]) // decoded in place, and never written to
	c.decoder.Reset(&c.source, lenient...)
	raw, err := c.decoder.ReadValue()
	end = int(c.decoder.InputOffset())
	c.source = bytes.Buffer{}
	c.decoder.Reset(&c.source)
	return end - len(raw), end, err
}
