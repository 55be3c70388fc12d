package shell

import (
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/fold"
)

// This file applies the operators that edit a value: they trim it, replace in it, change its case or quote it.

// An edit returns what an operator makes of one word if its unknown parts play no role,
// and what stands for the result if they do. The two are equal when the result is certain.
type edit func(word string) (plain, otherwise string)

// edited applies an edit to a value, or to each word of a list. Several edits are the ways in which shells may differ.
func (r *reader) edited(p *syntax.ParamExp, value reference, edits ...edit) string {
	var results []string
	if value.text == "" {
		results = append(results, "") // what is unset is not edited
	}
	words := []string{value.text}
	if value.isList() && value.text != "" {
		words = appendList(nil, value.text)
	}
	for _, apply := range edits {
		plain, otherwise := make([]string, len(words)), make([]string, len(words))
		for i, word := range words {
			if !r.spend(1 + len(word)/bytesPerStep) {
				return opaqueWord
			}
			plain[i], otherwise[i] = apply(word)
		}
		for _, list := range [][]string{plain, otherwise} {
			result := list[0]
			if value.isList() {
				result = joinList(list)
			}
			if !slices.Contains(results, result) {
				results = append(results, result)
			}
		}
	}
	return r.pick(p, results)
}

// trimmed is ${name#pattern} or ${name%pattern}.
func (r *reader) trimmed(p *syntax.ParamExp, value reference, at place) string {
	glob, sure := r.escaped(p.Exp.Word, unsplit)
	return r.edited(p, value, r.replacing(search{glob, at}, "", false, sure))
}

// substituted is ${name/pattern/replacement} in any of its forms.
func (r *reader) substituted(p *syntax.ParamExp, value reference, q quoting) string {
	glob, sureGlob := r.escaped(p.Repl.Orig, unsplit)
	with, sure := r.escaped(p.Repl.With, min(max(q, unsplit), doubleQuoted))
	s := search{glob, firstMatch}
	var edits []edit
	switch {
	case p.Repl.All && p.Repl.Orig == nil:
		// To bash, the third slash of ${name///...} begins the pattern.
		end := indexBare(with+"/", "/")
		if end < 0 {
			end = len(with)
		}
		s, with = search{"/" + with[:end], everyMatch}, with[min(end+1, len(with)):]
		if p.Repl.With == nil { // the parser reads ${name//} alike
			edits = append(edits, func(word string) (plain, otherwise string) { return word, word })
		} else if p.Repl.With.Lit() == "" {
			sure = false
		}
	case p.Repl.All:
		s.place = everyMatch
	case strings.HasPrefix(glob, "#"):
		s = search{glob[1:], longPrefix}
	case strings.HasPrefix(glob, "%"):
		s = search{glob[1:], longSuffix}
	}
	// Shell options decide whether & stands for the match, and whether case counts.
	withs := []string{with}
	if indexBare(with, "&") >= 0 {
		withs = append(withs, quoteSpecials.Replace(unescaped(with, "&")))
	}
	for _, with := range withs {
		edits = append(edits, r.replacing(s, with, false, sure && sureGlob))
		if lower := lowerASCII(s.glob); strings.ContainsFunc(lower, unicode.IsLower) && (lower != s.glob || lowerASCII(value.text) != value.text) {
			edits = append(edits, r.replacing(search{lower, s.place}, with, true, sure && sureGlob))
		}
	}
	return r.edited(p, value, edits...)
}

func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if c >= 'A' && c <= 'Z' {
			lower[i] = c - 'A' + 'a'
		}
	}
	return string(lower)
}

// replacing returns the edit that puts escaped text in the place of what a search finds.
func (r *reader) replacing(s search, with string, anyCase, sure bool) edit {
	sure = sure && marksIn(s.glob) == 0 && !s.has("(")
	// Only a star, or an unknown part of the pattern, is taken to match an unknown part of the word.
	takesMarks := s.has("*") || marksIn(s.glob) != 0
	return func(word string) (plain, otherwise string) {
		if !r.spend(len(with) / bytesPerStep) {
			return opaqueWord, opaqueWord
		}
		text := word
		if anyCase {
			text = lowerASCII(word)
		}
		spans, ok := r.spans(s, text)
		var out []byte
		from := 0
		for _, span := range spans {
			match := word[span[0]:span[1]]
			if !r.spend(1 + (len(with)+strings.Count(with, "&")*len(match))/bytesPerStep) {
				return opaqueWord, opaqueWord
			}
			if takesMarks || marksIn(match) == 0 {
				out, from = append(append(out, word[from:span[0]]...), unescaped(with, match)...), span[1]
			}
		}
		plain = string(out) + word[from:]
		// The locale decides how many bytes one character has.
		exact := sure && ok && (fold.IsASCII(word) || !s.has("?["))
		// What ~ stands for is not known either.
		switch inWord, inGlob := strings.Contains(word, "~"), strings.Contains(s.glob, "~"); {
		case inWord == inGlob:
		case inGlob:
			exact = exact && !strings.Contains(word, "/")
		case s.isLiteral():
			word = strings.ReplaceAll(word, "~", envWord)
		default:
			word = strings.ReplaceAll(word, "~", lostWord)
		}
		if !exact && !r.namesDevice(plain) {
			r.loseSight(word)
		}
		switch {
		case exact && s.settles(word, spans):
			return plain, plain
		case exact && s.takesAllUpToCharacter() && len(spans) > 0 && with == "":
			// Any later match lies within an unknown part of what is left.
			rest := word[:spans[0][0]] + word[spans[0][1]:]
			if marksIn(rest) == 0 {
				return plain, plain
			}
			word = rest
		}
		otherwise = r.reshaped(word, plain, unescaped(with, ""), with == "" && (s.place == shortSuffix || s.place == longSuffix))
		if with == "" && len(word) == 1 && marksIn(word) != 0 && plain == "" {
			return otherwise, otherwise
		}
		return plain, otherwise
	}
}

// settles reports whether the matches of a search would be the same whatever the unknown parts of a word hold.
func (s search) settles(word string, spans [][2]int) bool {
	known := knownHead(word)
	switch {
	case known == word, s.glob == "":
		return true
	case s.place == everyMatch:
		return false
	case s.place == shortSuffix, s.place == longSuffix:
		known = knownTail(word)
	}
	if len(spans) == 0 {
		return s.place != firstMatch && !s.has("*") && len(s.glob) <= len(known)
	}
	reach := spans[0][1]
	if s.place == shortSuffix || s.place == longSuffix {
		reach = len(word) - spans[0][0]
	}
	return reach <= len(known) && (s.place == shortPrefix || s.place == shortSuffix || !s.has("*"))
}

// takesAllUpToCharacter reports whether a search is like ##*/ or %%.*
func (s search) takesAllUpToCharacter() bool {
	return len(s.glob) == 2 && !strings.ContainsAny(s.glob, `?\`) && (s.place == longPrefix && s.glob[0] == '*' || s.place == longSuffix && s.glob[1] == '*')
}

// reshaped stands for a word of which any part, or only its end, may be cut or replaced with other text.
// plain is the one result that is read apart.
func (r *reader) reshaped(word, plain, replacement string, onlyEnd bool) string {
	found := marksIn(word) | marksIn(replacement)
	if r.mayExposeDevice(word, plain, replacement) {
		found |= hasLost
	}
	flag := strings.ContainsAny(word, "- \t\n") || found&hasLost != 0 && r.buried&buriedDash != 0
	if onlyEnd && !startsFlag(word) {
		flag = strings.ContainsAny(word, " \t\n")
	}
	switch {
	case found&unbounded == hasInput && replacement == "":
		return inputWord
	case found&unbounded != 0, flag, strings.ContainsAny(replacement, "- \t\n"):
		if found&hasSplit != 0 {
			return splitWord
		}
		return opaqueWord
	case found&(outside|wildcards) != 0 && found&hasLost == 0 && (onlyEnd || !strings.Contains(word, "+")) && !strings.ContainsAny(replacement, "/+;&|<>$`"):
		return envWord
	}
	r.bury(word)
	return lostWord
}

// recased is ${name^pattern} or ${name,pattern}, for the first character or for all.
func (r *reader) recased(p *syntax.ParamExp, value reference, only *syntax.Word, change func(rune) rune, all bool) string {
	glob, sure := r.escaped(only, unsplit)
	s := search{glob, wholeText}
	sure = sure && marksIn(glob) == 0 && !s.has("(") && (only == nil || glob != "")
	return r.edited(p, value, func(word string) (plain, otherwise string) {
		first, exact := true, sure
		plain = strings.Map(func(c rune) rune {
			changes := (all || first) && change(c) != c
			if first = false; changes && sure && glob != "" {
				spans, ok := r.spans(s, string(c))
				changes, exact = len(spans) > 0 || !ok, exact && ok
			}
			if changes {
				return change(c)
			}
			return c
		}, word)
		if r.mayExposeDevice(word, "", ""); exact {
			return plain, plain
		}
		return plain, r.reshaped(word, plain, "", false)
	})
}

// transformed is ${name@letter}.
func (r *reader) transformed(p *syntax.ParamExp, value reference) string {
	letter := ""
	if p.Exp.Word != nil {
		letter = p.Exp.Word.Lit()
	}
	switch known := marksIn(value.text)&runtimeMade == 0; {
	case letter == "U", letter == "u":
		return r.recased(p, value, nil, unicode.ToUpper, letter == "U")
	case letter == "L":
		return r.recased(p, value, nil, unicode.ToLower, true)
	case letter == "P":
		r.giveUp(causeCode)
	case letter == "Q" && known:
		return r.edited(p, value, func(word string) (plain, otherwise string) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
			return word, word
		})
	case letter == "E" && known:
		return r.edited(p, value, func(word string) (plain, otherwise string) {
			word = string(appendANSI(nil, word))
			return word, word
		})
	}
	if r.loseSight(value.text); value.isList() {
		return splitWord
	}
	return opaqueWord
}
