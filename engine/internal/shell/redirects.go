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
	// echoed is plain text piped from echo or cat <<EOF.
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
	// name stands for each of a list of file names.
	name string
	// finder is one more than the index of the find that a pipeline starts from, or 0.
	finder int
}

// names stands for all of a list of file names.
func (in input) names() []string {
	if in.name == envWord {
		return fromEnvList
	}
	return []string{in.name}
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
		if r.captured {
			r.noteDevices(in.texts)
		}
		if rd.N == nil || strings.Trim(rd.N.Value, "0") == "" {
			r.stdin = in
		}
	}
}

func (r *reader) document(rd *syntax.Redirect) []string {
	if r.endsElsewhere(rd) {
		r.giveUp(causeFeature)
	}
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

// endsElsewhere reports whether the shell could end a here-document before the parser does: at a
// delimiter written as $'...', or at one that is split over lines or lies within a substitution.
func (r *reader) endsElsewhere(rd *syntax.Redirect) bool {
	for _, part := range rd.Word.Parts {
		switch part := part.(type) {
		case *syntax.SglQuoted:
			if part.Dollar {
				return true
			}
		case *syntax.DblQuoted:
			if part.Dollar {
				return true
			}
		}
	}
	delimiter := rd.Word.Lit()
	if rd.Hdoc == nil || delimiter == "" {
		return false
	}
	end := uint(len(r.source))
	if rd.ClosePos.IsValid() {
		end = min(end, rd.ClosePos.Offset())
	}
	start := min(rd.Hdoc.Pos().Offset(), end)
	if !r.spend(int(end-start) / bytesPerScan) {
		return false
	}
	for line := range strings.Lines(strings.ReplaceAll(r.source[start:end], "\\\n", "")) {
		if rd.Op == syntax.DashHdoc {
			line = strings.TrimLeft(line, "\t")
		}
		if strings.TrimRight(line, "\r\n") == delimiter {
			return true
		}
	}
	return false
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
			if mayBeStdin := rd.N != nil || rd.Op == syntax.RdrIn || rd.Op == syntax.RdrInOut; mayBeStdin && isDescriptor(r.resolve(target)) {
				in.kind = stream
			}
			if rd.Op != syntax.RdrIn && target != "/dev/null" && target != "/dev/stdout" && target != "/dev/stderr" {
				r.inherited |= altered | r.deviceTraits(target)
			}
		}
	}
	return in
}
