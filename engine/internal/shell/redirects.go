package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxDocumentReadings keeps a long here-document from being expanded many times over.
const maxDocumentReadings = 4

type inputKind uint8

const (
	// terminal is the script's own standard input.
	terminal inputKind = iota
	file
	// document is a here-document or here-string.
	document
	// echoed is plain text piped from echo.
	echoed
	// fileNames is a piped list of files, as from find.
	fileNames
	// stream is any other output of a command.
	stream
)

// input is what a command's standard input holds.
type input struct {
	kind inputKind
	// texts are the possible contents of a document or of echoed text.
	texts []string
	// finder is one more than the index of the find that a pipeline starts from, or 0.
	finder int
}

// redirect applies redirects to the scope. The caller restores it.
func (r *reader) redirect(redirects []*syntax.Redirect) {
	for _, rd := range redirects {
		if rd.N != nil && strings.HasPrefix(rd.N.Value, "{") {
			r.setNamed(strings.Trim(rd.N.Value, "{}"), fromEnv)
		}
		in := input{kind: document}
		switch rd.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			in.texts = r.document(rd)
		case syntax.WordHdoc:
			in.texts = r.texts(rd.Word, unsplit, maxReadings)
		default:
			if in = r.redirectFile(rd); rd.Op != syntax.RdrIn && rd.Op != syntax.DplIn && rd.Op != syntax.RdrInOut {
				if rd.N == nil || rd.N.Value != "0" {
					continue
				}
			}
		}
		if rd.N == nil || strings.Trim(rd.N.Value, "0") == "" {
			r.stdin = in
		}
	}
}

func (r *reader) document(rd *syntax.Redirect) []string {
	var texts []string
	if delimiter := rd.Word.Lit(); rd.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) && rd.Hdoc.Lit() != "" {
		texts = []string{rd.Hdoc.Lit()}
	} else {
		texts = r.texts(rd.Hdoc, hereDocument, maxDocumentReadings)
	}
	if rd.Op != syntax.DashHdoc {
		return texts
	}
	stripped := make([]string, len(texts))
	for i, text := range texts {
		var lines strings.Builder
		for line := range strings.Lines(text) {
			lines.WriteString(strings.TrimLeft(line, "\t"))
		}
		stripped[i] = lines.String()
		r.spend(len(text) / bytesPerStep)
	}
	return stripped
}

// redirectFile notes what a redirect writes to, and returns what could be read through it.
func (r *reader) redirectFile(rd *syntax.Redirect) input {
	in := input{kind: file}
	var room [1][]string
	for _, targets := range r.readings(room[:0], []*syntax.Word{rd.Word}) {
		for _, target := range targets {
			if rd.Op == syntax.DplIn || rd.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "" {
				in.kind = stream
				continue
			}
			if target != "/dev/null" && isDescriptor(r.resolve(target)) {
				in.kind = stream
			}
			if rd.Op != syntax.RdrIn && target != "/dev/null" && target != "/dev/stdout" && target != "/dev/stderr" {
				r.inherited |= altered | r.deviceTraits(target)
			}
		}
	}
	return in
}
