// Package dfa answers whether a regular expression matches, at one table
// look-up a byte. Package regexp costs some fifty times that on a long text
// that is full of near misses, since it also tracks where a match lies.
package dfa

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Matcher is a compiled RE2 pattern. It is safe for concurrent use.
type Matcher struct {
	re *regexp.Regexp
	// prefix begins every match. Searching for it is quicker than the table, and spares building one.
	prefix string
	// table is built on first use, so that loading a policy stays quick. It is
	// nil for a pattern that needs too many states.
	table   func() *table
	locator func() *locator
}

// Compile parses a pattern as regexp.Compile does.
func Compile(pattern string) (*Matcher, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, err
	}
	m := &Matcher{re: re, table: sync.OnceValue(func() *table { return build(pattern) })}
	m.locator = sync.OnceValue(func() *locator { return newLocator(pattern, m.table()) })
	if !strings.HasPrefix(pattern, "^") { // An anchored one fails sooner than a search.
		m.prefix, _ = re.LiteralPrefix()
	}
	return m, nil
}

// Match reports whether the pattern matches anywhere in text.
func (m *Matcher) Match(text string) bool {
	if m.prefix != "" && !strings.Contains(text, m.prefix) {
		return false
	}
	if t := m.table(); t != nil {
		return t.match(text)
	}
	return m.re.MatchString(text)
}

// A state is the offset of its row in table.next, or one of these.
const (
	failed  = 0xFFFE
	matched = 0xFFFF
)

// idleAfter has the character last read for each of the table's first rows, in which no match is under way.
var idleAfter = [...]rune{noRune, '\n', 'a', ' '}

// table is the automaton. Characters that the pattern cannot tell apart share a
// column; the last column is the end of the text.
type table struct {
	next    []uint16
	width   int
	ascii   [utf8.RuneSelf]uint16
	starts  []rune   // the first character of each range, ascending
	columns []uint16 // the column of each range
}

func (t *table) column(r rune) uint16 {
	i, found := slices.BinarySearch(t.starts, r)
	if !found {
		i--
	}
	return t.columns[i]
}

func (t *table) match(text string) bool {
	next, state := t.next, 0
	for i := 0; i < len(text); {
		var column uint16
		if c := text[i]; c < utf8.RuneSelf {
			column = t.ascii[c]
			i++
		} else {
			r, size := utf8.DecodeRuneInString(text[i:])
			column = t.column(r)
			i += size
		}
		if state = int(next[state+int(column)]); state >= failed {
			return state == matched
		}
	}
	return next[state+t.width-1] == matched
}
