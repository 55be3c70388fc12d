package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash evaluates the text of a variable in arithmetic, and runs any
// substitution in an array subscript there, however it was quoted.

func hasSubstitution(text string) bool {
	return strings.Contains(text, "$(") || strings.Contains(text, "`") || strings.Contains(text, "${ ")
}

// hasLiveSubscript reports whether text would run a command if evaluated as arithmetic or as a name.
func hasLiveSubscript(text string) bool {
	open := strings.IndexByte(text, '[')
	return open > 0 && hasSubstitution(text[open:max(open, strings.LastIndexByte(text, ']'))])
}

// evaluate notes that the shell evaluates variables as arithmetic or as names.
func (r *reader) evaluate() {
	r.evaluates = true
	if r.liveSubscript {
		r.giveUp(causeCode)
	}
}

// noteSubscripts looks at text that a variable is given, and that may be evaluated before or after.
func (r *reader) noteSubscripts(texts []string) {
	for _, text := range texts {
		if r.spend(len(text)/bytesPerScan) && hasLiveSubscript(text) {
			r.liveSubscript = true
			if r.evaluates {
				r.giveUp(causeCode)
			}
		}
	}
}

// evaluateNames checks the words that a builtin may take as variable names or arithmetic.
func (r *reader) evaluateNames(words []string) {
	for _, word := range words {
		if hasLiveSubscript(word) {
			r.giveUp(causeCode)
		}
	}
}

func (r *reader) arithmetic(expr syntax.ArithmExpr) {
	if expr == nil || !r.enter() {
		return
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		r.evaluated(expr)
	case *syntax.BinaryArithm:
		r.arithmetic(expr.X)
		r.arithmetic(expr.Y)
		if assigns(expr.Op) {
			r.setNumber(expr.X)
		}
	case *syntax.UnaryArithm:
		r.arithmetic(expr.X)
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			r.setNumber(expr.X)
		}
	case *syntax.ParenArithm:
		r.arithmetic(expr.X)
	default:
		r.giveUp(causeFeature)
	}
	r.leave()
}

// evaluated returns the texts of a word that is read as arithmetic.
func (r *reader) evaluated(word *syntax.Word) []string {
	r.evaluate()
	texts := r.texts(word, unsplit, maxReadings)
	if slices.ContainsFunc(texts, hasSubstitution) {
		r.giveUp(causeCode)
	}
	return texts
}

// key reads the subscript of an assignment, which ${!name[@]} may give back.
func (r *reader) key(index syntax.ArithmExpr) {
	if word, ok := index.(*syntax.Word); ok {
		r.loseSight(r.evaluated(word)...)
	} else {
		r.arithmetic(index)
	}
}

func assigns(op syntax.BinAritOperator) bool {
	return strings.HasSuffix(op.String(), "=") && op != syntax.Eql && op != syntax.Neq && op != syntax.Leq && op != syntax.Geq
}

func (r *reader) setNumber(target syntax.ArithmExpr) {
	if word, ok := target.(*syntax.Word); ok && word.Lit() != "" {
		r.maybe(func() { r.setInPassing(word.Lit(), fromEnv) })
	}
}

// readsAsCommand reports whether ((expr)) is spaced like a command with a flag.
// To dash, which has no arithmetic command, it is one in two subshells.
func readsAsCommand(expr syntax.ArithmExpr) bool {
	for {
		binary, ok := expr.(*syntax.BinaryArithm)
		if !ok {
			return false
		}
		if _, named := binary.X.(*syntax.Word); named && binary.Op == syntax.Sub {
			at := binary.OpPos.Offset()
			return binary.X.End().Offset() < at && binary.Y.Pos().Offset() == at+1
		}
		expr = binary.X
	}
}

// test reads the expression of [[ ]].
func (r *reader) test(expr syntax.TestExpr) {
	if !r.enter() {
		return
	}
	switch expr := expr.(type) {
	case *syntax.Word:
		r.effects(expr)
	case *syntax.ParenTest:
		r.test(expr.X)
	case *syntax.UnaryTest:
		r.testOperand(expr.X, expr.Op == syntax.TsVarSet)
	case *syntax.BinaryTest:
		numeric := expr.Op >= syntax.TsEql && expr.Op <= syntax.TsGtr
		if word, ok := expr.X.(*syntax.Word); ok && expr.Op == syntax.TsReMatch {
			r.noteMatched(r.texts(word, unsplit, maxReadings))
		} else {
			r.testOperand(expr.X, numeric)
		}
		r.testOperand(expr.Y, numeric)
	default:
		r.giveUp(causeFeature)
	}
	r.leave()
}

func (r *reader) testOperand(expr syntax.TestExpr, evaluated bool) {
	if word, ok := expr.(*syntax.Word); ok && evaluated {
		r.arithmetic(word)
	} else {
		r.test(expr)
	}
}
