package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parameter appends the expansion of $name or ${...}.
func (r *reader) parameter(p *syntax.ParamExp, q quoting) {
	if p.Param == nil {
		r.giveUp(causeFeature)
		return
	}
	value := r.parameterValue(p, q)
	switch {
	case p.Slice != nil:
		r.arithmetic(p.Slice.Offset)
		r.arithmetic(p.Slice.Length)
		value = r.sliced(p, value)
	case p.Repl != nil:
		r.text(p.Repl.Orig, unsplit)
		value = reshaped(value, r.text(p.Repl.With, min(max(q, unsplit), doubleQuoted)))
	case p.Exp != nil:
		var done bool
		if value, done = r.operator(p, value, q); done {
			return
		}
	}
	if p.Length {
		value = envWord
	}
	r.appendValue(value, q)
}

func (r *reader) lookUp(name string) string {
	if r.clobbered {
		return opaqueWord
	}
	v := r.variable(name)
	value := r.pick(v, r.read(v))
	if name == "PWD" && value == envWord && systemFiles(r.dir) != "" {
		return r.dir
	}
	return value
}

// parameterValue returns the value of a parameter before any operator.
func (r *reader) parameterValue(p *syntax.ParamExp, q quoting) string {
	name, subscript := p.Param.Value, subscriptOf(p)
	if p.Index != nil && subscript != "@" && subscript != "*" {
		r.arithmetic(p.Index)
	}
	if p.Excl {
		r.evaluate()
		if subscript == "@" || p.Names != 0 {
			return splitWord
		}
		return opaqueWord
	}
	var list string
	switch first := name[0]; {
	case first == '@' || first == '*' || first >= '1' && first <= '9':
		v := r.positional()
		list, subscript = r.pick(v, r.read(v)), name
		if n, err := strconv.Atoi(name); err == nil {
			return r.element(p, list, n-1)
		}
	case first == '#' || first == '?' || first == '$' || first == '!':
		return envWord
	default:
		list = r.lookUp(name)
	}
	switch {
	case subscript == "*" && q != bare:
		if separators := r.separators(); separators != defaultIFS {
			return strings.ReplaceAll(list, nextWord, separators[:min(1, len(separators))])
		}
		return strings.ReplaceAll(list, nextWord, " ")
	case subscript == "@" || subscript == "*":
		if list == opaqueWord {
			return splitWord
		}
		return list
	case p.Index == nil:
		return r.element(p, list, 0)
	}
	n, err := strconv.Atoi(subscript)
	if err != nil || n > 0 && subscript[0] == '0' {
		n = -1
	}
	return r.element(p, list, n)
}

func subscriptOf(p *syntax.ParamExp) string {
	if word, ok := p.Index.(*syntax.Word); ok {
		return word.Lit()
	}
	return ""
}

// isWholeList reports whether quotes hold only "$@" or "${name[@]}", which may make no word at all.
func isWholeList(quoted *syntax.DblQuoted) bool {
	if len(quoted.Parts) != 1 {
		return false
	}
	p, ok := quoted.Parts[0].(*syntax.ParamExp)
	return ok && p.Param != nil && (p.Param.Value == "@" || subscriptOf(p) == "@")
}

// element returns the nth word of a list, or any of them if n is negative.
func (r *reader) element(key any, list string, n int) string {
	if found := marksIn(list); n == 0 && found&(hasNext|hasEmpty|hasSplit) == 0 {
		return list
	}
	if list == envWord {
		return list
	}
	for ; n >= 0; n-- {
		word, rest, _ := strings.Cut(list, nextWord)
		if marksIn(word)&uncounted != 0 {
			break
		}
		if n == 0 {
			return strings.TrimPrefix(word, emptyWord)
		}
		list = rest
	}
	words := appendList(nil, list)
	if len(words) == 0 || !r.spend(len(words)) {
		return ""
	}
	return oneAtATime.Replace(r.pick(key, words))
}

// operator applies ${name<op>word}. It reports done if it has appended the result itself.
func (r *reader) operator(p *syntax.ParamExp, value string, q quoting) (result string, done bool) {
	switch op := p.Exp.Op; op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if assignsDefault(op) {
			held := r.read(r.variable(p.Param.Value))
			r.setInPassing(p.Param.Value, r.union(held, r.texts(p.Exp.Word, unsplit, maxReadings)))
		}
		return r.alternative(p, value, value, knownHead(value) != "" || knownTail(value) != "", q)
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return r.alternative(p, value, "", false, q)
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		r.text(p.Exp.Word, unsplit)
		return value, false
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix, syntax.RemSmallPrefix, syntax.RemLargePrefix:
		return trimmed(value, r.text(p.Exp.Word, unsplit), op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix), false
	case syntax.OtherParamOps:
		if p.Exp.Word != nil && p.Exp.Word.Lit() == "P" {
			r.giveUp(causeCode)
		}
		return opaqueWord, false
	default:
		r.text(p.Exp.Word, unsplit)
		return reshaped(value, ""), false
	}
}

func assignsDefault(op syntax.ParExpOperator) bool {
	return op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull
}

// alternative expands to the word of ${name:-word} or ${name:+word}, or else to otherwise.
func (r *reader) alternative(p *syntax.ParamExp, value, otherwise string, surelyOtherwise bool, q quoting) (result string, done bool) {
	colon := p.Exp.Op == syntax.DefaultUnsetOrNull || p.Exp.Op == syntax.AssignUnsetOrNull
	taken := 0
	switch {
	case colon && value == "":
		taken = 1
	case !surelyOtherwise:
		// The word is left to the reading that takes it, unless it has been assigned.
		if taken = r.choose(p.Exp, 2); taken == 0 && !assignsDefault(p.Exp.Op) {
			return otherwise, false
		}
	}
	if taken == 1 && p.Exp.Word != nil && (q != bare || r.separators() == defaultIFS) {
		r.parts(p.Exp.Word.Parts, q)
		return "", true
	}
	word := r.text(p.Exp.Word, max(q, unsplit))
	switch taken {
	case 0:
		return otherwise, false
	case 1:
		return word, false
	}
	return r.blur(otherwise, word), false
}

// trimmed removes a pattern from one end of a value.
func trimmed(value, pattern string, fromEnd bool) string {
	found := marksIn(value)
	switch {
	case found == 0 && marksIn(pattern) == 0 && !strings.ContainsAny(pattern, "*?[(\\"):
		if fromEnd {
			return strings.TrimSuffix(value, pattern)
		}
		return strings.TrimPrefix(value, pattern)
	case fromEnd && !startsFlag(value):
		return reshaped(strings.ReplaceAll(value, "-", "_"), "")
	}
	return reshaped(value, "")
}

// reshaped stands for a value of which any part may be cut, or replaced with other text.
func reshaped(value, replacement string) string {
	found := marksIn(value) | marksIn(replacement)
	switch {
	case found&unbounded == hasInput && replacement == "":
		return inputWord
	case found&unbounded != 0, strings.ContainsAny(value, "- \t\n"), strings.ContainsAny(replacement, "- \t\n"):
		if found&(hasNext|hasSplit) != 0 {
			return splitWord
		}
		return opaqueWord
	case found&(outside|wildcards) != 0 && found&hasLost == 0 && !strings.ContainsAny(replacement, "/+;&|<>$`"):
		return envWord
	}
	return lostWord
}

// sliced stands for ${name:offset:length}. Slices of a list keep its words whole.
func (r *reader) sliced(p *syntax.ParamExp, value string) string {
	if p.Param.Value == "@" || subscriptOf(p) == "@" {
		if value == envListWord || value == envWord {
			return envListWord
		}
		return r.blur(value, nextWord)
	}
	return opaqueWord
}
