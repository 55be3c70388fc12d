package dfa

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// locator narrows a text down to the stretches that package regexp must read.
type locator struct {
	*table
	// Every match has a byte of needed, and no byte outside alphabet.
	needed, alphabet byteSet
	// only is the member of needed, if it has just one.
	only string
	// afterOne matches one character and then the pattern, as its first group,
	// so that ^ and \b see what precedes a stretch. It is nil if they do not occur.
	afterOne *regexp.Regexp
}

// newLocator returns nil for a pattern that has no table, or is too near the limits of package regexp.
func newLocator(pattern string, t *table) *locator {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil || t == nil {
		return nil
	}
	l := &locator{table: t, needed: needed(tree)}
	l.alphabet.addAlphabet(tree)
	if members := l.needed.members(); len(members) == 1 {
		l.only = members
	}
	if looksBack(tree) {
		if l.afterOne, err = regexp.Compile(`(?s:.)(` + tree.String() + `)`); err != nil {
			return nil
		}
	}
	return l
}

func looksBack(re *syntax.Regexp) bool {
	return slices.ContainsFunc(re.Sub, looksBack) ||
		re.Op == syntax.OpBeginLine || re.Op == syntax.OpBeginText || re.Op == syntax.OpWordBoundary || re.Op == syntax.OpNoWordBoundary
}

// MatchesEmpty reports whether a match may have no length, as one of a* or \b may.
func (m *Matcher) MatchesEmpty() bool {
	tree, err := syntax.Parse(m.re.String(), syntax.Perl)
	return err == nil && matchesEmpty(tree)
}

func matchesEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !matchesEmpty(sub) })
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, matchesEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || matchesEmpty(re.Sub[0])
	default:
		return true
	}
}

// Each reports the matches that FindAllStringIndex would, unless the pattern MatchesEmpty.
func (m *Matcher) Each(text string, found func(start, end int)) {
	l := m.locator()
	if l == nil {
		for _, at := range m.re.FindAllStringIndex(text, -1) {
			found(at[0], at[1])
		}
		return
	}
	for at, limit := 0, 0; at < len(text); {
		hit := l.nextNeeded(text, at)
		if hit < 0 {
			return
		}
		from := hit
		for from > at && l.alphabet[text[from-1]] != 0 {
			from--
		}
		var ok bool
		if at, ok = l.approach(text, from, hit); !ok {
			continue
		}
		for limit = max(limit, at); limit < len(text) && l.alphabet[text[limit]] != 0; {
			limit++
		}
		start, end := m.first(l, text[:min(limit+1, len(text))], at)
		if start >= end {
			return
		}
		found(start, end)
		at = end
	}
}

func (l *locator) nextNeeded(text string, at int) int {
	if l.only != "" {
		if n := strings.IndexByte(text[at:], l.only[0]); n >= 0 {
			return at + n
		}
		return -1
	}
	for ; at+8 <= len(text); at += 8 {
		if in, rest := &l.needed, text[at:at+8]; in[rest[0]]|in[rest[1]]|in[rest[2]]|in[rest[3]]|in[rest[4]]|in[rest[5]]|in[rest[6]]|in[rest[7]] != 0 {
			break
		}
	}
	for ; at < len(text); at++ {
		if l.needed[text[at]] != 0 {
			return at
		}
	}
	return -1
}

// first returns the first match that starts at or after from.
func (m *Matcher) first(l *locator, text string, from int) (start, end int) {
	if from > 0 && l.afterOne != nil {
		if at := l.afterOne.FindStringSubmatchIndex(text[from-1:]); at != nil {
			return from - 1 + at[2], from - 1 + at[3]
		}
	} else if at := m.re.FindStringIndex(text[from:]); at != nil {
		return from + at[0], from + at[1]
	}
	return 0, 0
}

// approach reads on until it sees a match, or is past the given place with none
// under way. It returns the last place before which no match starts.
func (t *table) approach(text string, from, past int) (idle int, ok bool) {
	state, busy := t.width*idleRow(text[:from]), t.width*len(idleAfter)
	for i := from; i < len(text); {
		r, size := rune(text[i]), 1
		column := t.ascii[r%utf8.RuneSelf]
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[i:])
			column = t.column(r)
		}
		i += size
		switch state = int(t.next[state+int(column)]); {
		case state == matched:
			return from, true
		case state == failed:
			return len(text), false
		case state < busy && i > past:
			return i, false
		case state < busy:
			from = i
		}
	}
	if t.next[state+t.width-1] == matched {
		return from, true
	}
	return len(text), false
}

// idleRow is the row of idleAfter in which to go on from the end of text.
func idleRow(text string) int {
	switch {
	case text == "":
		return 0
	case text[len(text)-1] == '\n':
		return 1
	case syntax.IsWordChar(rune(text[len(text)-1])):
		return 2
	default:
		return 3
	}
}
