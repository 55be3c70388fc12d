package shell

import (
	"strconv"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// reference is a parameter and its value.
type reference struct {
	// subscript is @ or * for all of a list, and empty if there is none or it is not literal.
	name, subscript string
	text            string
}

func (v reference) isList() bool { return v.subscript == "@" || v.subscript == "*" }

// parameter appends the expansion of $name or ${...}.
func (r *reader) parameter(p *syntax.ParamExp, q quoting) {
	if p.Param == nil {
		r.giveUp(causeFeature)
		return
	}
	value := r.parameterValue(p)
	switch {
	case p.Slice != nil:
		value.text = r.sliced(p, value)
	case p.Repl != nil:
		value.text = r.substituted(p, value, q)
	case p.Exp != nil:
		var done bool
		if value.text, done = r.operator(p, value, q); done {
			return
		}
	case p.Length:
		value.text = envWord
	}
	if value.subscript == "*" && q != bare {
		separators := r.separators()
		value.text = strings.ReplaceAll(value.text, nextWord, separators[:min(1, len(separators))])
	}
	r.appendValue(value.text, q)
}

func (r *reader) lookUp(name string) string {
	v := r.variable(name)
	if r.clobbered {
		r.loseSight(r.read(v)...)
		return opaqueWord
	}
	if name == "BASH_REMATCH" && r.buried&matchedDisk != 0 || name == "_" && r.buried&lastDisk != 0 {
		r.loseSight(deviceFolder)
	}
	value := r.pick(v, r.read(v))
	if name == "PWD" && value == envWord && systemFiles(r.dir) != "" {
		return r.dir
	}
	return value
}

// parameterValue returns the value of a parameter before any operator.
func (r *reader) parameterValue(p *syntax.ParamExp) reference {
	value := reference{name: p.Param.Value, subscript: subscriptOf(p)}
	if p.Index != nil && !value.isList() {
		r.arithmetic(p.Index)
	}
	if !p.Excl {
		return r.fetch(p, value, p.Index != nil)
	}
	r.evaluate()
	switch {
	case p.Names != 0, value.isList() && p.Exp == nil && p.Repl == nil && p.Slice == nil:
		return reference{text: splitWord} // names or keys
	case value.name == "#":
		v := r.positional()
		if list := r.pick(v, r.read(v)); list != "" {
			return reference{text: r.elementFromEnd(p, list, 1)}
		}
		return r.indirect(p, "0")
	}
	return r.indirect(p, r.fetch(p, value, p.Index != nil).text)
}

// indirect returns the value of the parameter that text names.
func (r *reader) indirect(p *syntax.ParamExp, text string) reference {
	name, subscript, indexed := strings.Cut(text, "[")
	if marksIn(name) == 0 && (syntax.ValidName(name) || name == "@" || name == "*" || name != "" && strings.Trim(name, "0123456789") == "") {
		return r.fetch(p.Param, reference{name: name, subscript: strings.TrimSuffix(subscript, "]")}, indexed)
	}
	// It may be any of them.
	if r.loseSight(r.read(r.positional())...); r.buried&heldDisk != 0 {
		r.loseSight(deviceFolder)
	}
	return reference{name: opaqueWord, text: opaqueWord}
}

// fetch fills in the value of a parameter. key stands for the choice of an element.
func (r *reader) fetch(key any, value reference, indexed bool) reference {
	var list string
	switch first := value.name[0]; {
	case first == '@' || first == '*' || first >= '0' && first <= '9' && value.name != "0":
		v := r.positional()
		list, value.subscript = r.pick(v, r.read(v)), value.name
		if n, err := strconv.Atoi(value.name); err == nil {
			value.text = r.element(key, list, n-1)
			return value
		}
	case first == '#' || first == '?' || first == '$' || first == '!':
		value.text = envWord
		return value
	default:
		if list = r.lookUp(value.name); strings.Contains(list, nextWord) && r.variable(value.name).keyed {
			list = r.blur(list)
		}
	}
	switch {
	case value.subscript == "@" && list == opaqueWord:
		value.text = splitWord
	case value.subscript == "@" && list == envWord:
		value.text = envListWord
	case value.isList():
		value.text = list
	case !indexed:
		value.text = r.element(key, list, 0)
	default:
		n, err := strconv.Atoi(value.subscript)
		switch {
		case err != nil || strconv.Itoa(n) != value.subscript:
			value.text = r.element(key, list, -1)
		case n < 0:
			value.text = r.elementFromEnd(key, list, -n)
		default:
			value.text = r.element(key, list, n)
		}
	}
	return value
}

func subscriptOf(p *syntax.ParamExp) string {
	index, sign := p.Index, ""
	if unary, ok := index.(*syntax.UnaryArithm); ok && unary.Op == syntax.Minus {
		index, sign = unary.X, "-"
	}
	if word, ok := index.(*syntax.Word); ok {
		return sign + word.Lit()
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

// elementFromEnd returns the nth word from the end of a list, of which the last is the first.
func (r *reader) elementFromEnd(key any, list string, n int) string {
	if marksIn(list)&uncounted != 0 || n < 1 {
		return r.element(key, list, -1)
	}
	return r.element(key, list, strings.Count(list, nextWord)+1-n)
}

// operator applies ${name<op>word}. It reports done if it has appended the result itself.
func (r *reader) operator(p *syntax.ParamExp, value reference, q quoting) (result string, done bool) {
	switch op, text := p.Exp.Op, value.text; op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if assignsDefault(op) {
			r.assignDefault(p, value)
		}
		return r.alternative(p, text, text, knownHead(text) != "" || knownTail(text) != "", q)
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return r.alternative(p, text, "", false, q)
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		r.text(p.Exp.Word, unsplit)
		return text, false
	case syntax.RemSmallPrefix:
		return r.trimmed(p, value, shortPrefix), false
	case syntax.RemLargePrefix:
		return r.trimmed(p, value, longPrefix), false
	case syntax.RemSmallSuffix:
		return r.trimmed(p, value, shortSuffix), false
	case syntax.RemLargeSuffix:
		return r.trimmed(p, value, longSuffix), false
	case syntax.UpperFirst, syntax.UpperAll:
		return r.recased(p, value, p.Exp.Word, unicode.ToUpper, op == syntax.UpperAll), false
	case syntax.LowerFirst, syntax.LowerAll:
		return r.recased(p, value, p.Exp.Word, unicode.ToLower, op == syntax.LowerAll), false
	case syntax.OtherParamOps:
		return r.transformed(p, value), false
	default:
		r.giveUp(causeFeature)
		return opaqueWord, false
	}
}

// assignDefault lets a variable, or one of its elements, also hold the word of ${name:=word}.
func (r *reader) assignDefault(p *syntax.ParamExp, value reference) {
	held := r.read(r.variable(value.name))
	switch values := r.texts(p.Exp.Word, unsplit, maxReadings); {
	case marksIn(value.name) != 0:
		r.loseSight(values...)
		r.clobber()
	case p.Index != nil || value.subscript != "":
		r.setInPassing(value.name, r.withElement(value.name, values))
	default:
		r.setInPassing(value.name, r.union(held, values))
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
