// Package glob matches names against patterns in which only '*' is special.
package glob

import "strings"

// Glob is a compiled pattern. It is case-sensitive and matches whole names.
type Glob struct {
	prefix, suffix string
	inner          []string
	wild           bool
}

// Compile reads a pattern in which '*' stands for any run of characters.
func Compile(pattern string) Glob {
	prefix, rest, wild := strings.Cut(pattern, "*")
	g := Glob{prefix: prefix, wild: wild}
	for wild {
		var part string
		if part, rest, wild = strings.Cut(rest, "*"); !wild {
			g.suffix = part
		} else if part != "" {
			g.inner = append(g.inner, part)
		}
	}
	return g
}

// Literal reports whether the pattern has no '*', and so matches only its Prefix.
func (g *Glob) Literal() bool { return !g.wild }

// Prefix is the text before the first '*'.
func (g *Glob) Prefix() string { return g.prefix }

// Suffix is the text after the last '*'.
func (g *Glob) Suffix() string { return g.suffix }

// Match reports whether the whole name matches. It never backtracks.
func (g *Glob) Match(name string) bool {
	if !g.wild {
		return name == g.prefix
	}
	rest, ok := strings.CutPrefix(name, g.prefix)
	if !ok {
		return false
	}
	if rest, ok = strings.CutSuffix(rest, g.suffix); !ok {
		return false
	}
	for _, part := range g.inner {
		if _, rest, ok = strings.Cut(rest, part); !ok {
			return false
		}
	}
	return true
}

// Infix is the longest text between two '*'.
func (g *Glob) Infix() (longest string) {
	for _, part := range g.inner {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}
