package shell

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxBraces is how many braces a word may have and still be expanded.
const maxBraces = 64

func (r *reader) expandBraces(word *syntax.Word) {
	braces := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(lit.Value, "{")
		}
	}
	if braces == 0 {
		r.expandFields(word)
		return
	}
	if braces > maxBraces {
		r.giveUp(causeLimit)
		return
	}
	split := &syntax.Word{Parts: slices.Clone(word.Parts)}
	if !syntax.SplitBraces(split) {
		r.expandFields(word)
		return
	}
	for i, part := range split.Parts {
		if isLongCount(part) {
			split.Parts[i] = &syntax.Lit{Value: envWord}
		}
	}
	if leastWords(split.Parts)*float64(braces) > float64(r.steps) {
		r.exhaust()
		return
	}
	for each, err := range expand.BracesSeq(nil, split) {
		if err != nil || !r.spend(braces) {
			r.giveUp(causeLimit)
			return
		}
		r.expandFields(each)
	}
}

// isLongCount reports whether a part is a sequence like {1..5000}, which is not worth listing.
func isLongCount(part syntax.WordPart) bool {
	brace, ok := part.(*syntax.BraceExp)
	if !ok || !brace.Sequence {
		return false
	}
	from, errFrom := strconv.ParseUint(brace.Elems[0].Lit(), 10, 63)
	to, errTo := strconv.ParseUint(brace.Elems[1].Lit(), 10, 63)
	return errFrom == nil && errTo == nil && max(from, to)-min(from, to) >= maxValues
}

// leastWords returns how many words the parts expand to, at least.
func leastWords(parts []syntax.WordPart) float64 {
	product := 1.0
	for _, part := range parts {
		switch brace, ok := part.(*syntax.BraceExp); {
		case !ok:
		case !brace.Sequence:
			sum := 0.0
			for _, element := range brace.Elems {
				sum += leastWords(element.Parts)
			}
			product *= sum
		case len(brace.Elems) == 2:
			product *= math.Abs(sequenceEnd(brace.Elems[0].Lit())-sequenceEnd(brace.Elems[1].Lit())) + 1
		}
	}
	return product
}

// sequenceEnd returns the number or letter at one end of a sequence.
func sequenceEnd(text string) float64 {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil || text == "" {
		return float64(n)
	}
	return float64(text[0])
}
