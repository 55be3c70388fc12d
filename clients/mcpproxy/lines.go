package mcpproxy

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/toolgate/toolgate/internal/strictjson"
)

const byteOrderMark = "\uFEFF"

// readLines passes on each line that is not blank, until the input or use ends.
// A line over maxMessage is not kept: only its outline is given.
func readLines(input io.Reader, use func(line []byte, tooLong *outline) bool) {
	reader := bufio.NewReaderSize(input, 64<<10)
	for {
		line, tooLong, err := readLine(reader)
		line = bytes.Trim(bytes.TrimPrefix(line, []byte(byteOrderMark)), " \t\r\n")
		if (len(line) > 0 || tooLong != nil) && !use(line, tooLong) || err != nil {
			return
		}
	}
}

// gatherers hold the parts of a line. Growing each line by append would make five times its size in garbage.
var gatherers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func readLine(reader *bufio.Reader) (line []byte, tooLong *outline, err error) {
	part, err := reader.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return bytes.Clone(part), nil, err
	}
	gathered := gatherers.Get().(*bytes.Buffer)
	defer gatherers.Put(gathered)
	gathered.Reset()
	for gathered.Write(part); errors.Is(err, bufio.ErrBufferFull); {
		part, err = reader.ReadSlice('\n')
		if tooLong == nil && gathered.Len()+len(part) > maxMessage {
			tooLong = outlineOf(gathered.Bytes())
			gathered.Reset()
		}
		if tooLong != nil {
			tooLong.add(part)
		} else {
			gathered.Write(part)
		}
	}
	return bytes.Clone(gathered.Bytes()), tooLong, err
}

// oneLine respells valid JSON so that no reader can take it for several lines.
// Python ends a line at a bare CR, and Java at the three Unicode separators too.
func oneLine(text []byte) []byte {
	for _, swap := range [...][2]string{{"\r", " "}, {"\n", " "}, {"\u0085", `\u0085`}, {"\u2028", `\u2028`}, {"\u2029", `\u2029`}} {
		if bytes.Contains(text, []byte(swap[0])) {
			text = bytes.ReplaceAll(text, []byte(swap[0]), []byte(swap[1]))
		}
	}
	return text
}

// edit puts text in the place of a value.
type edit struct {
	value strictjson.Value
	text  []byte
}

// splice returns a copy of the text that the values were read from, with the edits made.
func splice(text []byte, edits ...edit) []byte {
	start := func(e edit) int { start, _ := e.value.Span(); return start }
	slices.SortFunc(edits, func(a, b edit) int { return start(a) - start(b) })
	var out []byte
	copied := 0
	for _, e := range edits {
		out = append(append(out, text[copied:start(e)]...), e.text...)
		_, copied = e.value.Span()
	}
	return append(out, text[copied:]...)
}

// outline is the top level of a message that cannot be read whole, with nested
// values emptied and long strings cut. It only says whom to answer: nothing is
// decided or passed on at its word.
type outline struct {
	text             []byte
	depth, stringLen int
	quoted, escaped  bool
}

const maxOutline, maxOutlineString = 64 << 10, 1 << 10

func outlineOf(text []byte) *outline {
	o := new(outline)
	o.add(text)
	return o
}

func (o *outline) add(part []byte) {
	for _, c := range part {
		keep := o.depth <= 1
		switch {
		case o.quoted:
			// An escape is kept or dropped whole, or else the closing quote could be lost.
			if !o.escaped {
				o.stringLen++
			}
			o.quoted = o.escaped || c != '"'
			o.escaped = !o.escaped && c == '\\'
			keep = keep && (!o.quoted || o.stringLen <= maxOutlineString)
		case c == '"':
			o.quoted, o.stringLen = true, 0
		case c == '{' || c == '[':
			o.depth++
		case c == '}' || c == ']':
			o.depth--
			keep = o.depth <= 1
		case c <= ' ':
			keep = false
		}
		if keep && len(o.text) < maxOutline {
			o.text = append(o.text, c)
		}
	}
}

// identify returns the message's id, or nil, and whether it is a response.
func (o *outline) identify() (id []byte, isResponse bool) {
	envelope := strictjson.Read(o.text).Root().Object()
	return asID(envelope.Get("id")), envelope.Get("result").Raw() != nil || envelope.Get("error").Present()
}

// asID returns a string or a number as it was written, and nil for any other value.
func asID(value strictjson.Value) []byte {
	if value.Kind() != '"' && value.Kind() != '0' {
		return nil
	}
	return value.Raw()
}
