package engine

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

type position struct{ line, column int }

var fileStart = position{1, 1}

// node is a value in a policy file, whether that is JSON or YAML.
type node struct {
	position
	kind jsondoc.Kind
	// text is a string's content, or another scalar as JSON spells it.
	text string
	// items are a list's items, or an object's keys and values in turn.
	items []*node
}

// parse reads a policy's text. It returns nil after reporting why it cannot.
func (l *loader) parse(text []byte) *node {
	if !utf8.Valid(text) {
		cursor := cursor{text: text, position: fileStart}
		valid := 0
		for r, size := utf8.DecodeRune(text); r != utf8.RuneError || size > 1; r, size = utf8.DecodeRune(text[valid:]) {
			valid += size
		}
		l.fail(cursor.seek(valid), "syntax", "the file is not UTF-8 text", "save it as UTF-8")
		return nil
	}
	// JSON is tried first whatever the name: it is quicker, and YAML parsers misread some of it.
	parser := jsonParser{cursor: cursor{text: text, position: fileStart}}
	root, err := parser.document()
	if err == nil {
		return root
	}
	if !strings.EqualFold(filepath.Ext(l.file), ".json") || errors.Is(err, io.EOF) {
		return l.parseYAML(text)
	}
	offset := len(text)
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = int(syntactic.ByteOffset), syntactic.Err
	}
	l.fail(parser.seek(offset), "syntax", "invalid JSON: "+err.Error(),
		"check the commas, quotes and brackets here; JSON has no comments or trailing commas")
	return nil
}

// cursor turns ascending byte offsets into positions.
type cursor struct {
	position
	text   []byte
	offset int
}

func (c *cursor) seek(offset int) position {
	for ; c.offset < min(offset, len(c.text)); c.offset++ {
		if b := c.text[c.offset]; b == '\n' {
			c.position = position{c.line + 1, 1}
		} else if utf8.RuneStart(b) {
			c.column++
		}
	}
	return c.position
}

type jsonParser struct {
	cursor
	decoder *jsontext.Decoder
	spare   []node  // allocated in blocks
	pending []*node // the items of the containers being read
}

func (p *jsonParser) document() (*node, error) {
	// The loader reports repeated keys, along with every other mistake.
	p.decoder = jsontext.NewDecoder(bytes.NewBuffer(p.text), jsontext.AllowDuplicateNames(true))
	root, err := p.value()
	if err != nil {
		return nil, err
	}
	if rest := bytes.TrimLeft(p.decoder.UnreadBuffer(), jsondoc.Whitespace); len(rest) > 0 {
		return nil, &jsontext.SyntacticError{ByteOffset: int64(len(p.text) - len(rest)), Err: errors.New("more text follows the policy")}
	}
	return root, nil
}

var jsonKinds = [128]jsondoc.Kind{
	'n': jsondoc.Null, 't': jsondoc.Bool, 'f': jsondoc.Bool, '0': jsondoc.Number,
	'"': jsondoc.String, '[': jsondoc.Array, '{': jsondoc.Object,
}

func (p *jsonParser) value() (*node, error) {
	rest := bytes.TrimLeft(p.text[p.decoder.InputOffset():], jsondoc.Whitespace+":,")
	token, err := p.decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	if len(p.spare) == 0 {
		p.spare = make([]node, 256)
	}
	n := &p.spare[0]
	p.spare = p.spare[1:]
	n.position, n.kind = p.seek(len(p.text)-len(rest)), jsonKinds[token.Kind()]
	if n.kind < jsondoc.Array {
		n.text = token.String()
		return n, nil
	}
	base := len(p.pending)
	for kind := p.decoder.PeekKind(); kind != '}' && kind != ']'; kind = p.decoder.PeekKind() {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		p.pending = append(p.pending, item)
	}
	n.items = append(n.items, p.pending[base:]...)
	p.pending = p.pending[:base]
	_, err = p.decoder.ReadToken()
	return n, err
}

// appendJSON appends the value as compact JSON, with its numbers as written.
func (n *node) appendJSON(out []byte) []byte {
	switch n.kind {
	case jsondoc.String:
		out, _ = jsontext.AppendQuote(out, n.text) // invalid UTF-8 is replaced
		return out
	case jsondoc.Array, jsondoc.Object:
		brackets, separators := "[]", ",,"
		if n.kind == jsondoc.Object {
			brackets, separators = "{}", ",:"
		}
		out = append(out, brackets[0])
		for i, item := range n.items {
			if i > 0 {
				out = append(out, separators[i%2])
			}
			out = item.appendJSON(out)
		}
		return append(out, brackets[1])
	default:
		return append(out, n.text...)
	}
}
