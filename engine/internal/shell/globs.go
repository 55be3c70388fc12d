package shell

import (
	"regexp"
	"strings"

	shellpattern "mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"
)

// This file finds what the pattern of ${name%pattern} and its kin matches. Marks are characters to it.

// place says which match of a pattern is wanted.
type place uint8

const (
	shortPrefix place = iota
	longPrefix
	shortSuffix
	longSuffix
	firstMatch
	everyMatch
	wholeText
)

var placeExprs = [...]string{
	shortPrefix: `^(?U)(@)`, longPrefix: `^(@)`, shortSuffix: `^.*(@)$`, longSuffix: `(@)$`,
	firstMatch: `(@)`, everyMatch: `(@)`, wholeText: `^(@)$`,
}

const (
	// Compiling takes stepsPerExpr steps and stepsPerExprByte for each byte. A step of matching is pairsPerStep pairs of bytes.
	stepsPerExpr, stepsPerExprByte, pairsPerStep = 64, 4, 8
	// maxGlobBytes is the longest pattern with wildcards that is matched.
	maxGlobBytes = 256
)

// search is a pattern, in which a backslash quotes, and the match that is wanted.
type search struct {
	glob  string
	place place
}

// escaped expands a pattern or a replacement, with a backslash before what was quoted.
// It is not sure if the quoting of some part is unknown.
func (r *reader) escaped(word *syntax.Word, q quoting) (text string, sure bool) {
	if word == nil {
		return "", true
	}
	var out []byte
	sure = true
	for i, part := range word.Parts {
		value := r.text(&syntax.Word{Parts: word.Parts[i : i+1]}, q)
		switch part := part.(type) {
		case *syntax.Lit:
			if value = part.Value; i == 0 && (value == "~" || strings.HasPrefix(value, "~/")) {
				value = r.lookUp("HOME") + value[1:]
			}
		case *syntax.SglQuoted, *syntax.DblQuoted:
			value = quoteSpecials.Replace(value)
		case *syntax.ParamExp:
			sure = sure && !strings.Contains(value, `\`) && (part.Exp == nil || !strings.ContainsAny(value, "*?[&#%"))
		}
		out = append(out, value...)
	}
	return string(out), sure
}

var quoteSpecials = func() *strings.Replacer {
	var pairs []string
	for _, c := range `\*?[]()|!^-&#%/` {
		pairs = append(pairs, string(c), `\`+string(c))
	}
	return strings.NewReplacer(pairs...)
}()

// unescaped removes the backslashes of escaped text, and puts match for each bare &.
func unescaped(text, match string) string {
	if !strings.ContainsAny(text, `\&`) {
		return text
	}
	var out []byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			out = append(out, text[i])
		case c == '&':
			out = append(out, match...)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// indexBare returns the index of the first of some characters that has no backslash before it, or -1.
func indexBare(text, chars string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(chars, text[i]) >= 0 {
			return i
		}
	}
	return -1
}

func (s search) has(chars string) bool { return indexBare(s.glob, chars) >= 0 }

func (s search) isLiteral() bool { return !s.has("*?[(") }

// spans returns where a search matches in text. It is not ok if the pattern cannot be matched.
func (r *reader) spans(s search, text string) (found [][2]int, ok bool) {
	if !r.spend((len(s.glob) + len(text)) / bytesPerStep) {
		return nil, false
	}
	if s.isLiteral() {
		return literalSpans(unescaped(s.glob, "&"), s.place, text), true
	}
	expr, most, pairs := r.compiled(s), 1, len(s.glob)*len(text)
	if s.place == everyMatch {
		// With alternatives, each match may take a look at all the rest.
		if most = -1; s.has("(") {
			pairs *= len(text)
		}
	}
	if expr == nil || !r.spend(1+pairs/pairsPerStep) {
		return nil, false
	}
	for _, match := range expr.FindAllStringSubmatchIndex(text, most) {
		found = append(found, [2]int(match[2:]))
	}
	return found, true
}

func literalSpans(part string, at place, text string) (found [][2]int) {
	switch at {
	case shortPrefix, longPrefix, wholeText:
		if text == part || at != wholeText && strings.HasPrefix(text, part) {
			found = append(found, [2]int{0, len(part)})
		}
	case shortSuffix, longSuffix:
		if strings.HasSuffix(text, part) {
			found = append(found, [2]int{len(text) - len(part), len(text)})
		}
	default:
		for from := 0; part != "" && (from == 0 || at == everyMatch); {
			i := strings.Index(text[from:], part)
			if i < 0 {
				break
			}
			from += i + len(part)
			found = append(found, [2]int{from - len(part), from})
		}
	}
	return found
}

// compiled returns the expression for a search, or nil. Its first group is the match.
func (r *reader) compiled(s search) *regexp.Regexp {
	expr, known := r.exprs[s]
	if known || len(s.glob) > maxGlobBytes || !r.spend(stepsPerExpr+stepsPerExprByte*len(s.glob)) {
		return expr
	}
	if source, err := shellpattern.Regexp(s.glob, shellpattern.ExtendedOperators); err == nil {
		expr, err = regexp.Compile("(?s)" + strings.Replace(placeExprs[s.place], "@", source, 1))
		if err == nil && s.place != shortPrefix && s.place != shortSuffix {
			expr.Longest()
		}
	}
	if r.exprs == nil {
		r.exprs = map[search]*regexp.Regexp{}
	}
	r.exprs[s] = expr
	return expr
}
