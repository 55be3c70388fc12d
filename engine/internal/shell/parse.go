package shell

import (
	"errors"
	"runtime"
	"strings"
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
	if !r.spend(len(text) / 2) {
		return
	}
	if stmts := r.plain.parse(text); stmts != nil {
		r.statements(stmts)
		return
	}
	// The shell joins continued lines first, but the parser would take this dollar for plain text.
	if strings.Contains(text, "$\\\n") {
		r.giveUp(causeFeature)
	}
	text = strings.TrimPrefix(text, "\uFEFF")
	r.feed.Reset(text)
	file, err := r.parser.Parse(&r.feed, "")
	if errors.Is(err, errTooDeep) {
		r.exhaust()
	}
	if err != nil {
		r.giveUp(causeSyntax)
		return
	}
	outer := r.source
	r.source = text
	r.statements(file.Stmts)
	r.source = outer
}

var errTooDeep = errors.New("too deep")

// feed gives the parser its text. The parser's own limit on nesting lets the
// stack grow to many megabytes, so each time it asks for more, feed checks how deep it is.
type feed struct{ strings.Reader }

func (f *feed) Read(chunk []byte) (int, error) {
	const shortText, earlyChunk = 1024, 256
	if given := f.Size() - int64(f.Len()); f.Size() > shortText && f.Len() > 0 {
		var frame [1]uintptr
		if given > 0 && runtime.Callers(maxFrames, frame[:]) > 0 {
			return 0, errTooDeep
		}
		if given < shortText {
			chunk = chunk[:min(len(chunk), earlyChunk)]
		}
	}
	return f.Reader.Read(chunk)
}
