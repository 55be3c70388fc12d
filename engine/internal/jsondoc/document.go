// Package jsondoc reads a call's arguments. One strict pass checks the whole
// text and notes where the top-level members lie; what is inside a member is
// indexed only if a rule looks there.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// ErrTooDeep is returned for text that nests more levels than allowed.
var ErrTooDeep = errors.New("nested too deeply")

// Document is a JSON text that has been checked. The zero value is ready for
// Read, and reuses its memory: every Value, and every string that one returns,
// is valid only until the next Read.
type Document struct {
	text    string
	escaped bool // the text has a backslash somewhere
	nodes   []node
	decoded []span // the strings that had escapes, as spans of scratch
	scratch []byte

	source  bytes.Buffer
	decoder jsontext.Decoder
	base    int32 // where in text the decoder's input starts
}

type span struct{ start, end int32 }

type node struct {
	// Spans are of text, with any quotes. A key with escapes, once decoded, is
	// instead the negated span of scratch.
	key, value span
	// first is a container's first child (0 until it is indexed, or noChild),
	// or for a string, its place in decoded plus one.
	first int32
	next  int32 // the next sibling, or 0
}

const noChild = -1

// Read checks that text is one JSON value, in UTF-8, with no repeated key and
// at most maxDepth levels. The text must be under 2 GiB. Errors never quote it.
// With browse set it also notes the top-level members, which saves a second pass if they are looked at.
func (d *Document) Read(text string, maxDepth int, browse bool) error {
	d.text, d.escaped = text, strings.Contains(text, `\`)
	d.nodes, d.decoded, d.scratch = append(d.nodes[:0], node{}), d.decoded[:0], d.scratch[:0]
	d.open(span{0, int32(len(text))})

	// With too few brackets to be too deep, values are skipped whole, which is faster.
	var err error
	switch {
	case len(text) > 2*maxDepth && strings.Count(text, "{")+strings.Count(text, "[") > maxDepth:
		err = d.index(0, func(at int32) error { return d.skipTokens(at, maxDepth) })
	case browse:
		err = d.index(0, d.skipValue)
	default:
		err = d.skipValue(0)
	}
	if err != nil {
		return describe(err)
	}
	if end := d.nodes[0].value.end; int(end) < len(text) && strings.Trim(text[end:], Whitespace) != "" {
		return fmt.Errorf("more text follows the JSON value that ends at byte %d", end)
	}
	return nil
}

// Forget lets go of the text, so that a pooled Document does not keep it alive.
func (d *Document) Forget() { d.text = "" }

// Whitespace is the characters that JSON allows between tokens.
const Whitespace = " \t\r\n"

func describe(err error) error {
	syntactic, _ := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, ErrTooDeep):
		return err
	case syntactic == nil || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends early")
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("duplicate key at byte %d", syntactic.ByteOffset)
	case strings.Contains(syntactic.Err.Error(), "UTF-8"), strings.Contains(syntactic.Err.Error(), "surrogate"):
		return fmt.Errorf("invalid Unicode at byte %d", syntactic.ByteOffset)
	default:
		return fmt.Errorf("JSON syntax error at byte %d", syntactic.ByteOffset)
	}
}

func (d *Document) open(part span, options ...jsontext.Options) {
	d.base = part.start
	d.source.Reset()
	d.source.WriteString(d.text[part.start:part.end])
	d.decoder.Reset(&d.source, options...)
}

func (d *Document) offset() int32 { return d.base + int32(d.decoder.InputOffset()) }

func (d *Document) readValue() (span, error) {
	value, err := d.decoder.ReadValue()
	end := d.offset()
	return span{end - int32(len(value)), end}, err
}

func (d *Document) skipValue(at int32) (err error) {
	d.nodes[at].value, err = d.readValue()
	return err
}

func (d *Document) atContainer() bool {
	kind := d.decoder.PeekKind()
	return kind == '{' || kind == '['
}

func (d *Document) skipTokens(at int32, maxDepth int) error {
	if !d.atContainer() {
		return d.skipValue(at)
	}
	outer := d.decoder.StackDepth()
	_, err := d.decoder.ReadToken()
	start := d.offset() - 1
	for err == nil && d.decoder.StackDepth() > outer {
		if d.decoder.StackDepth() > maxDepth {
			return ErrTooDeep
		}
		_, err = d.decoder.ReadToken()
	}
	d.nodes[at].value = span{start, d.offset()}
	return err
}

// index reads the decoder's next value into the node at, and has each of its
// children read by child.
func (d *Document) index(at int32, child func(at int32) error) error {
	if !d.atContainer() {
		return d.skipValue(at)
	}
	opening, err := d.decoder.ReadToken()
	if err != nil {
		return err
	}
	isObject, start := opening.Kind() == '{', d.offset()-1
	d.nodes[at].first = noChild
	for last := at; ; {
		if kind := d.decoder.PeekKind(); kind == '}' || kind == ']' {
			break
		}
		var key span
		if isObject {
			if key, err = d.readValue(); err != nil {
				return err
			}
		}
		added := int32(len(d.nodes))
		d.nodes = append(d.nodes, node{key: key})
		if last == at {
			d.nodes[at].first = added
		} else {
			d.nodes[last].next = added
		}
		last = added
		if err := child(added); err != nil {
			return err
		}
	}
	_, err = d.decoder.ReadToken()
	d.nodes[at].value = span{start, d.offset()}
	return err
}

func (d *Document) indexAll(at int32) error { return d.index(at, d.indexAll) }

var alreadyChecked = []jsontext.Options{jsontext.AllowDuplicateNames(true)}

// expand indexes everything below a container at once, so that no byte is read
// more than twice however deep a path goes.
func (d *Document) expand(at int32) {
	d.open(d.nodes[at].value, alreadyChecked...)
	_ = d.indexAll(at) // Read has checked the text
}

// unquote decodes a checked JSON string into scratch.
func (d *Document) unquote(quoted string) span {
	start := len(d.scratch)
	d.scratch, _ = jsontext.AppendUnquote(d.scratch, quoted)
	return span{int32(start), int32(len(d.scratch))}
}

func (d *Document) scratchText(s span) string {
	return unsafe.String(&d.scratch[s.start], s.end-s.start)
}
