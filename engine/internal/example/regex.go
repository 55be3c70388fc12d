package example

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const (
	maxTexts     = 12
	maxTextBytes = 2048
)

// Plainest returns a text for each of the first alternatives of a regular expression, and reports whether that is all of them.
func Plainest(re *syntax.Regexp) (texts []string, all bool) {
	texts = spell(re, " ")
	return texts, len(texts) < maxTexts
}

// Matches returns short texts for a regular expression, one for each of its first alternatives.
func Matches(re *syntax.Regexp) []string {
	texts := slices.Concat(spell(re, " "), spell(re, ""), spell(re, "example"))
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

// spell writes gap where the expression takes any text.
func spell(re *syntax.Regexp, gap string) []string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return []string{strings.ToLower(string(re.Rune))}
		}
		return []string{string(re.Rune)}
	case syntax.OpCharClass:
		return members(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"x"}
	case syntax.OpCapture:
		return spell(re.Sub[0], gap)
	case syntax.OpStar, syntax.OpPlus:
		if sub := re.Sub[0]; gap != "" && takesAll(sub, gap) && (gap != " " || takesAll(sub, "x")) {
			return []string{gap}
		} else if re.Op == syntax.OpPlus {
			return spell(sub, gap)
		}
		return []string{""}
	case syntax.OpQuest:
		return append([]string{""}, spell(re.Sub[0], gap)...)
	case syntax.OpRepeat:
		texts := spell(re.Sub[0], gap)
		for i, text := range texts {
			texts[i] = strings.Repeat(text, min(re.Min, maxTextBytes/max(len(text), 1)))
		}
		return texts
	case syntax.OpAlternate:
		return spellEach(re.Sub, gap)
	case syntax.OpConcat:
		return spellAll(re.Sub, gap)
	default:
		return []string{""}
	}
}

// spellEach gives every alternative a text before it gives any a second.
func spellEach(alternatives []*syntax.Regexp, gap string) []string {
	var firsts, others []string
	for _, sub := range alternatives[:min(len(alternatives), maxTexts)] {
		texts := spell(sub, gap)
		firsts, others = append(firsts, texts[0]), append(others, texts[1:]...)
	}
	texts := slices.Concat(firsts, others)
	return texts[:min(len(texts), maxTexts)]
}

// spellAll varies one part at a time.
func spellAll(parts []*syntax.Regexp, gap string) []string {
	texts := []string{""}
	for _, part := range parts {
		choices, usual := spell(part, gap), texts[0]
		if len(usual) > maxTextBytes {
			break
		}
		for i := range texts {
			texts[i] += choices[0]
		}
		for _, choice := range choices[1:min(len(choices), 1+maxTexts-len(texts))] {
			texts = append(texts, usual+choice)
		}
	}
	return texts
}

func takesAll(re *syntax.Regexp, text string) bool {
	return re.Op == syntax.OpAnyChar || re.Op == syntax.OpAnyCharNotNL ||
		re.Op == syntax.OpCharClass && !strings.ContainsFunc(text, func(r rune) bool { return !inClass(re.Rune, r) })
}

func inClass(ranges []rune, r rune) bool {
	for pair := range slices.Chunk(ranges, 2) {
		if pair[0] <= r && r <= pair[1] {
			return true
		}
	}
	return false
}

// members picks plain characters from a class.
func members(ranges []rune) []string {
	for _, r := range "xa1 /" {
		if inClass(ranges, r) {
			return []string{string(r)}
		}
	}
	for pair := range slices.Chunk(ranges, 2) {
		if unicode.IsLower(pair[0]) {
			return []string{string(pair[0])}
		}
	}
	if len(ranges) == 0 {
		return []string{""}
	}
	return []string{string(ranges[0])}
}
