package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxReadings is how many combinations of its variables' values a command is read with.
const maxReadings = 64

// effectsOnly is the limit on readings of a word whose text is not used.
const effectsOnly = 1

// quoting is the context in which a part of a word is expanded.
type quoting uint8

const (
	bare    quoting = iota // split into words and globbed
	unsplit                // unquoted but one word, as in an assignment
	doubleQuoted
	hereDocument
)

// choice is one of n possibilities, as taken in the present reading.
type choice struct {
	key      any
	n, taken int
}

type expansion struct {
	// buf and pending are stacks: the text of the words, and the words of the commands, being expanded.
	buf     []byte
	pending []string
	// kept backs the finished lists of words.
	kept    []string
	choices []choice
	// firstChoice and readingLimit belong to the innermost expansion.
	firstChoice, readingLimit int
	backquotes                int
	// takesFileLists: the words being expanded may hold a list of files as operands.
	takesFileLists bool
}

// choose picks one of n possibilities, the same for a key throughout a reading.
// It returns -1 if there would be too many readings.
func (r *reader) choose(key any, n int) int {
	if n == 1 {
		return 0
	}
	readings := n
	for _, c := range r.choices[r.firstChoice:] {
		if c.key == key && c.n == n {
			return c.taken
		}
		readings *= c.n
	}
	if readings > r.readingLimit {
		return -1
	}
	r.choices = append(r.choices, choice{key: key, n: n})
	return 0
}

// pick chooses one of the values, or summarizes them.
func (r *reader) pick(key any, values []string) string {
	if i := r.choose(key, len(values)); i >= 0 {
		return values[i]
	}
	return r.blur(values...)
}

// blur is summary for a part of a word. A word that is read only for its effects goes nowhere, and so hides nothing.
func (r *reader) blur(values ...string) string {
	if r.readingLimit == effectsOnly {
		return summarize(values...)
	}
	return r.summary(values...)
}

// eachReading calls read once for each combination of the choices that it makes.
func (r *reader) eachReading(limit int, read func()) {
	outerFirst, outerLimit := r.firstChoice, r.readingLimit
	r.firstChoice, r.readingLimit = len(r.choices), limit
	for more := true; more; {
		read()
		more = false
		for !more && len(r.choices) > r.firstChoice {
			last := &r.choices[len(r.choices)-1]
			last.taken++
			if more = last.taken < last.n && r.spend(1); !more {
				r.choices = r.choices[:len(r.choices)-1]
			}
		}
	}
	r.firstChoice, r.readingLimit = outerFirst, outerLimit
}

// keep moves the pending words from an index on into a list of their own.
func (r *reader) keep(from int) []string {
	start := len(r.kept)
	r.kept = append(r.kept, r.pending[from:]...)
	r.pending = r.pending[:from]
	return slices.Clip(r.kept[start:])
}

// concat joins two lists. No steps pay for the result, so it is kept only while there is little kept.
func (r *reader) concat(a, b []string) []string {
	const little = 2048
	start := len(r.kept)
	if start > little {
		return slices.Concat(a, b)
	}
	r.kept = append(append(r.kept, a...), b...)
	return slices.Clip(r.kept[start:])
}

// readings appends each list of arguments that the words may expand to.
func (r *reader) readings(lists [][]string, words []*syntax.Word) [][]string {
	from := len(r.pending)
	r.eachReading(maxReadings, func() {
		r.spend(len(words))
		for _, word := range words {
			if text, ok := literal(word); ok {
				r.pending = append(r.pending, text)
				r.spend(len(text) / bytesPerStep)
			} else {
				r.expandBraces(word)
			}
		}
		lists = append(lists, r.keep(from))
	})
	return lists
}

// texts returns each text that one word, which is not split, may expand to.
func (r *reader) texts(word *syntax.Word, q quoting, limit int) []string {
	if word == nil {
		return unset
	}
	from := len(r.pending)
	r.eachReading(limit, func() {
		text := r.text(word, q)
		r.pending = append(r.pending, text)
	})
	return r.keep(from)
}

// text expands a word that is not split, within the present reading.
func (r *reader) text(word *syntax.Word, q quoting) string {
	if word == nil {
		return ""
	}
	if text, ok := literal(word); ok && r.spend(len(text)/bytesPerStep) {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(r.expanded(word, q), emptyWord, ""), nextWord, " ")
}

// effects reads a word only for the commands in it.
func (r *reader) effects(word *syntax.Word) { r.texts(word, unsplit, effectsOnly) }

func (r *reader) expanded(word *syntax.Word, q quoting) string {
	start := len(r.buf)
	r.parts(word.Parts, q)
	text := string(r.buf[start:])
	r.buf = r.buf[:start]
	return text
}

func (r *reader) expandFields(word *syntax.Word) {
	list := r.expanded(word, bare)
	before := len(r.pending)
	r.pending = appendList(r.pending, list)
	r.spend(len(r.pending) - before)
}

var special = [256]bool{'\\': true, '*': true, '?': true, '[': true, '{': true, '~': true, '(': true}

// literal returns the text of a word that needs no work, as most do not.
func literal(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.Lit:
		for i := range len(part.Value) {
			if special[part.Value[i]] {
				return part.Value, part.Value == "[" || part.Value == "{}"
			}
		}
		return part.Value, true
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar && strings.IndexByte(part.Value, '`') < 0
	case *syntax.DblQuoted:
		if len(part.Parts) == 1 {
			if lit, ok := part.Parts[0].(*syntax.Lit); ok {
				return lit.Value, strings.IndexByte(lit.Value, '\\') < 0
			}
		}
	}
	return "", false
}
