package shell

import (
	"errors"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// hasControl reports whether text has a NUL, which shells drop or stop at, or a byte that serves as a mark.
func hasControl(text string) bool {
	for i := range len(text) {
		if c := text[i]; c <= markEmpty && (c == 0 || c >= markEnv) {
			return true
		}
	}
	return false
}

// code reads text as a script in the present shell.
func (r *reader) code(text string) {
	returns := strings.Count(text, "\r")
	if returns == 0 || returns == strings.Count(text, "\r\n") && returns == strings.Count(text, "\n") && !strings.Contains(text, "\\\r") {
		r.parse(text)
		return
	}
	// A stray carriage return ends a line on a terminal and is plain text elsewhere.
	r.either(
		func() { r.parse(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")) },
		func() { r.parse(strings.ReplaceAll(text, "\r", string(rune(inert)))) },
	)
}

func (r *reader) parse(text string) {
	// Code within code is parsed again at each level.
	if r.enclosing+len(text) > reparsesPerByte*r.bytes+reparsesAlways {
		r.exhaust()
	}
	if !r.spend(len(text) / 2) {
		return
	}
	plain, rest, err := r.plain.parse(strings.TrimPrefix(text, "\uFEFF"))
	var others []*syntax.Stmt
	if rest != "" {
		others, err = r.parseFully(rest)
	}
	if errors.Is(err, errTooDeep) {
		r.exhaust()
	}
	if err != nil {
		r.giveUp(causeSyntax)
		return
	}
	source, enclosing := r.source, r.enclosing
	r.source, r.enclosing = rest, enclosing+len(text)
	r.statements(plain)
	r.statements(others)
	r.source, r.enclosing = source, enclosing
}

func (r *reader) parseFully(text string) ([]*syntax.Stmt, error) {
	// The shell joins continued lines first, but the parser would take this dollar for plain text.
	if strings.Contains(text, "$\\\n") {
		r.giveUp(causeFeature)
	}
	r.feed.reset(text)
	file, err := r.parser.Parse(&r.feed, "")
	if err != nil {
		return nil, err
	}
	return file.Stmts, nil
}

var errTooDeep = errors.New("too deep")

// feed gives the parser its text. The parser's own limit on nesting lets the stack
// grow to many megabytes, so when it asks for more, feed checks how deep it is:
// often at first, and then, since a check is not cheap, once in lateGap bytes.
type feed struct {
	strings.Reader
	checkAt int
}

const earlyGap, lateGap = 128, 4096

func (f *feed) reset(text string) {
	const shortText = 256
	f.Reset(text)
	if f.checkAt = earlyGap; len(text) <= shortText {
		f.checkAt = len(text)
	}
}

func (f *feed) Read(chunk []byte) (int, error) {
	given := int(f.Size()) - f.Len()
	if given >= f.checkAt {
		var frame [1]uintptr
		if f.Len() > 0 && runtime.Callers(maxFrames, frame[:]) > 0 {
			return 0, errTooDeep
		}
		f.checkAt = given + min(max(3*given, earlyGap), lateGap)
	}
	return f.Reader.Read(chunk[:min(len(chunk), f.checkAt-given)])
}
