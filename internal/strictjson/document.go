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
	// top holds the members of a root object, noted while the text was checked.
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
	s := d.scan(0, len(d.text))
	defer s.close()
	start := len(d.text) - len(bytes.TrimLeft(d.text, whitespace))
	if s.decoder.PeekKind() == '{' {
		d.top = s.members()
	} else {
		s.next()
	}
	if d.err != nil {
		return
	}
	end := s.offset()
	if len(bytes.TrimLeft(d.text[end:], whitespace)) > 0 {
		d.Fail("more text follows the JSON value that ends at byte %d", end)
		return
	}
	d.root = Value{doc: d, start: start, end: end}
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

// scanner walks one part of a document.
type scanner struct {
	doc     *Document
	base    int
	source  bytes.Buffer
	decoder jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// Repeated keys and half surrogate pairs are faults only in the parts that are read.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func (d *Document) scan(start, end int) *scanner {
	s := scanners.Get().(*scanner)
	s.doc, s.base = d, start
	s.source = *bytes.NewBuffer(d.text[start:end:end]) // decoded in place, and never written to
	s.decoder.Reset(&s.source, lenient...)
	return s
}

func (s *scanner) close() {
	s.doc, s.source = nil, bytes.Buffer{}
	s.decoder.Reset(&s.source)
	scanners.Put(s)
}

func (s *scanner) offset() int { return s.base + int(s.decoder.InputOffset()) }

func (s *scanner) next() Value {
	raw, err := s.decoder.ReadValue()
	if err != nil {
		s.fail(err)
		return Value{}
	}
	end := s.offset()
	return Value{doc: s.doc, start: end - len(raw), end: end}
}

func (s *scanner) skipBracket() {
	if _, err := s.decoder.ReadToken(); err != nil {
		s.fail(err)
	}
}

func (s *scanner) fail(err error) {
	syntactic, _ := errors.AsType[*jsontext.SyntacticError](err)
	if syntactic == nil || errors.Is(err, io.ErrUnexpectedEOF) {
		s.doc.Fail("the JSON ends early")
		return
	}
	s.doc.Fail("JSON syntax error at byte %d", s.base+int(syntactic.ByteOffset))
}

// MaxMembers is the most keys that an object which is read may have.
const MaxMembers = 1000

func (s *scanner) members() []Value {
	members := make([]Value, 0, 4)
	s.skipBracket()
	for s.doc.err == nil && s.decoder.PeekKind() != '}' {
		if len(members) == MaxMembers {
			s.doc.Fail("the object at byte %d has more than %d keys", s.base, MaxMembers)
			return nil
		}
		key := s.next().Text()
		member := s.next()
		member.key = key
		members = append(members, member)
	}
	s.skipBracket()
	return members
}
