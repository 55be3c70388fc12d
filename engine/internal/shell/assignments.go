package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// assign reads name=value in any of its forms.
func (r *reader) assign(assign *syntax.Assign) {
	name := assign.Name.Value
	r.key(assign.Index)
	r.curb(assign)
	values, separator := r.texts(assign.Value, unsplit, maxReadings), ""
	if assign.Array != nil {
		values, separator = r.arrayValues(assign.Array), nextWord
	}
	switch {
	case assign.Index != nil && assign.Append:
		r.withElement(name, values)
		values = anyList
	case assign.Index != nil:
		values = r.withElement(name, values)
	case assign.Append:
		values = r.appended(name, separator, values)
	case assign.Array == nil:
		values = r.withFirst(r.variable(name), values)
	}
	r.set(name, values)
}

// withFirst returns what a variable holds once it is given one of the values. An array keeps its other elements.
func (r *reader) withFirst(v *variable, values []string) []string {
	if !r.spendOn(v.values) || !slices.ContainsFunc(v.values, func(old string) bool { return strings.Contains(old, nextWord) }) {
		return values
	}
	all := values
	for _, old := range r.read(v) {
		if _, rest, isArray := strings.Cut(old, nextWord); isArray {
			for _, value := range values {
				if r.spend(1 + (len(value)+len(rest))/bytesPerStep) {
					all = r.union(all, []string{joinList([]string{value, rest})})
				}
			}
		}
	}
	return all
}

func (r *reader) arrayValues(array *syntax.ArrayExpr) []string {
	var words []*syntax.Word
	indexed := false
	for _, element := range array.Elems {
		r.key(element.Index)
		indexed = indexed || element.Index != nil
		if element.Value != nil {
			words = append(words, element.Value)
		}
	}
	var values []string
	for _, list := range r.readings(nil, words) {
		values = append(values, joinList(list))
	}
	if indexed {
		return r.summarized(append(values, nextWord))
	}
	return values
}

func (r *reader) appended(name, separator string, tails []string) []string {
	var values []string
	for _, head := range r.read(r.variable(name)) {
		if separator == "" && strings.Contains(head, nextWord) {
			r.summary(slices.Concat(r.read(r.variable(name)), tails)...)
			return anyList
		}
		for _, tail := range tails {
			if !r.spend(1 + (len(head)+len(tail))/bytesPerStep) {
				return anyList
			}
			switch head {
			case "":
				values = append(values, tail)
			case envWord:
				// More often than not, the variable was unset.
				values = append(values, tail, head+separator+tail)
			default:
				values = append(values, head+separator+tail)
			}
		}
	}
	return values
}

// declClause reads declare, export, local and their kin where the parser has split their assignments.
func (r *reader) declClause(clause *syntax.DeclClause) {
	name, start := clause.Variant.Value, len(r.trail)
	c := command{name: name, usual: name, program: unknownProgram}
	for _, assign := range clause.Assigns {
		r.maybe(func() { r.assign(assign) })
		c.traits = altered
	}
	var assigned []change
	var words []string // the arguments, less the assignments that the parser has split
	for _, arg := range clause.Args {
		if arg.Name == nil {
			fields := slices.Concat(r.readings(nil, []*syntax.Word{arg.Value})...)
			words, c.args = append(words, fields...), append(c.args, fields...)
			continue
		}
		words = append(words, arg.Name.Value)
		if arg.Naked {
			c.args = append(c.args, arg.Name.Value)
			r.arithmetic(arg.Index)
			continue
		}
		// The shell expands all the arguments before it assigns any.
		since := len(r.trail)
		r.assign(arg)
		v := r.variable(arg.Name.Value)
		assigned = append(assigned, change{v, v.binding})
		for _, value := range v.values {
			c.args = append(c.args, arg.Name.Value+"="+strings.ReplaceAll(value, nextWord, " "))
		}
		r.merge(since)
	}
	sure := r.declare(name, words)
	for _, a := range assigned {
		r.rebind(a.variable, a.old)
	}
	if !sure || r.redefined(name) {
		r.merge(start)
	}
	r.record(c)
}

// declareBuiltin is declare and its kin reached by a quoted name or a wrapper.
func declareBuiltin(r *reader, in invocation) { r.declare(r.commands[in.index].usual, in.args) }

// declare applies the options, names and name=value words of a declaration,
// and reports whether its assignments are sure to hold.
func (r *reader) declare(builtin string, words []string) (sure bool) {
	count := 0
	for count < len(words) && (strings.HasPrefix(words[count], "-") || strings.HasPrefix(words[count], "+")) {
		count++
	}
	options := strings.Join(words[:count], "")
	readOnly := builtin == "readonly" || strings.Contains(options, "r")
	for _, word := range words[count:] {
		name, value, assigns := strings.Cut(word, "=")
		switch {
		case marksIn(word)&hasSplit != 0 || marksIn(name)&^wildcards != 0:
			r.clobber()
		case assigns && (strings.HasSuffix(name, "+") || strings.HasPrefix(value, "(")):
			if hasSubstitution(value) {
				r.giveUp(causeCode)
			}
			r.noteDevices(slices.Concat(r.read(r.variable(strings.TrimSuffix(name, "+"))), []string{value}))
			r.setNamed(strings.TrimSuffix(name, "+"), anyList)
		case assigns:
			r.maybe(func() { r.setNamed(name, []string{value}) })
		case builtin != "export" && builtin != "readonly":
			r.evaluateNames([]string{name})
			r.maybe(func() { r.bind(r.variable(name), unset) })
		}
		if strings.Contains(options, "A") && !r.variable(name).keyed {
			r.variable(name).keyed = true
			r.learned++
		}
		if readOnly && !r.variable(name).readOnly {
			r.variable(name).readOnly = true
			r.upsets++
		}
	}
	// References and case conversion make a variable hold something other than it was given.
	if builtin == "nameref" || builtin != "export" && strings.ContainsAny(options, "nluc") || marksIn(options) != 0 {
		r.giveUp(causeFeature)
	}
	if strings.Contains(options, "i") {
		r.evaluate()
	}
	return strings.Trim(options, "-aArx") == "" && (builtin != "local" || r.params != nil)
}
