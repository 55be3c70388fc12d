package detect

import (
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/toolgate/toolgate/engine/internal/dfa"
)

// Finder is a set of detectors and custom patterns. It is safe for concurrent use.
type Finder struct {
	scanner *scanner
	custom  []*dfa.Matcher
}

// New returns a Finder for detectors and groups out of Names, and for custom patterns.
func New(names []string, custom ...*dfa.Matcher) *Finder {
	return &Finder{scannerFor(names), custom}
}

// Finds reports whether there is a find in any string or key of valid JSON,
// which is the value of the given key, if any.
func (f *Finder) Finds(json, key string) bool {
	if f.findsNothing(json) {
		return false
	}
	s := newSearch()
	defer s.release()
	for t := (token{key: key}); t.next(json); {
		if len(s.find(t.text, t.key, f)) > 0 {
			return true
		}
	}
	return false
}

// findsNothing rules out a short text in one pass, without telling its strings apart.
func (f *Finder) findsNothing(json string) bool {
	const short = 1 << 10
	if len(json) > short || len(f.custom) > 0 || strings.IndexByte(json, '\\') >= 0 {
		return false
	}
	_, state := f.scanner.advance(json, 0, f.scanner.initial)
	return state == 0
}

// Redact replaces each find in the string values of valid JSON, and keeps
// every other byte. It also returns the names of what it found, each once.
func Redact(json string, finders ...*Finder) (redacted string, found []string) {
	s := newSearch()
	defer s.release()
	out := editor{source: json, expected: len(json)}
	for t := (token{}); len(finders) > 0 && t.next(json); {
		if t.isKey {
			continue
		}
		spans := s.find(t.text, t.key, finders...)
		out.redact(t.start, spans)
		for _, find := range spans {
			if !slices.Contains(found, find.name) {
				found = append(found, find.name)
			}
		}
	}
	return out.finish(len(json)), found
}

// maxNesting is how many layers of JSON escapes are undone: those of the
// string itself, and of JSON text inside it.
const maxNesting = 4

// search holds the buffers of one pass over a document.
type search struct {
	spans     []span
	layers    [maxNesting]unescaped
	plainKeys plainKeys
}

var searches = sync.Pool{New: func() any { return new(search) }}

func newSearch() *search { return searches.Get().(*search) }

func (s *search) release() {
	const maxPooledBytes, maxPooledSpans = 512 << 10, 16 << 10 // a rare huge call must not pin its buffers
	if cap(s.layers[0].text) <= maxPooledBytes && cap(s.spans) <= maxPooledSpans {
		searches.Put(s)
	}
}

// find returns the finds in the text of a JSON string, in order and apart.
// They are valid until the next call.
func (s *search) find(text, key string, finders ...*Finder) []span {
	s.spans = s.spans[:0]
	s.findEscaped(text, key, finders, 0)
	return s.spans
}

func (s *search) findEscaped(text, key string, finders []*Finder, depth int) {
	plain, from, layer := text, len(s.spans), &s.layers[depth]
	escaped, nested := strings.IndexByte(text, '\\') >= 0, false
	if escaped {
		nested = layer.read(text)
		plain = unsafe.String(unsafe.SliceData(layer.text), len(layer.text)) // Only offsets outlive this call.
	}
	for _, f := range finders {
		s.spans = f.scanner.scan(s.spans, plain, key)
		for _, custom := range f.custom {
			custom.Each(plain, func(start, end int) { s.spans = append(s.spans, span{start, end, "custom"}) })
		}
	}
	if nested && depth+1 < maxNesting && hidesText(plain) {
		s.findEscaped(plain, key, finders, depth+1)
	}
	if len(s.spans) > from {
		s.spans = s.spans[:from+len(merge(s.spans[from:]))]
		if escaped {
			layer.moveToSource(s.spans[from:])
		}
	}
}

// editor copies a source with parts replaced. It allocates nothing until one is.
type editor struct {
	source   string
	expected int // about how long the result will be
	copied   int
	out      strings.Builder
}

// cut drops source[start:end], which lies after all earlier cuts, and writes parts in its place.
func (e *editor) cut(start, end int, parts ...string) {
	if e.copied == 0 {
		const roomForMarks = 64
		e.out.Grow(e.expected + e.expected/16 + roomForMarks)
	}
	e.out.WriteString(e.source[e.copied:start])
	for _, part := range parts {
		e.out.WriteString(part)
	}
	e.copied = end
}

func (e *editor) redact(offset int, spans []span) {
	for _, s := range spans {
		e.cut(offset+s.start, offset+s.end, "[redacted:", s.name, "]")
	}
}

// size is the length of the result up to source[at].
func (e *editor) size(at int) int { return e.out.Len() + at - e.copied }

// finish returns the result up to source[end].
func (e *editor) finish(end int) string {
	if e.copied == 0 {
		return e.source[:end]
	}
	e.cut(end, end)
	return e.out.String()
}
