package shell

import (
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file reads ${name:offset:length}.

// certainty is how well a number is known. That of a whole is the least of its parts.
type certainty uint8

const (
	unknownNumber certainty = iota
	// likelyNumber comes from a variable, which arithmetic may have changed unseen.
	likelyNumber
	knownNumber
)

// number works out simple arithmetic that has been read for its effects. A missing number is 0.
func (r *reader) number(expr syntax.ArithmExpr) (int, certainty) {
	const most = 1 << 15 // no product of two overflows
	if !r.enter() {
		return 0, unknownNumber
	}
	defer r.leave()
	switch expr := expr.(type) {
	case nil:
		return 0, knownNumber
	case *syntax.ParenArithm:
		return r.number(expr.X)
	case *syntax.UnaryArithm:
		if n, c := r.number(expr.X); expr.Op == syntax.Minus {
			return -n, c
		}
	case *syntax.BinaryArithm:
		x, cx := r.number(expr.X)
		y, cy := r.number(expr.Y)
		if n, ok := map[syntax.BinAritOperator]int{syntax.Add: x + y, syntax.Sub: x - y, syntax.Mul: x * y}[expr.Op]; ok && max(n, -n) <= most {
			return n, min(cx, cy)
		}
	case *syntax.Word:
		text, c := expr.Lit(), knownNumber
		if p, ok := expr.Parts[0].(*syntax.ParamExp); ok && len(expr.Parts) == 1 && p.Short {
			text = p.Param.Value
			if !syntax.ValidName(text) {
				break
			}
		}
		if syntax.ValidName(text) {
			text, c = r.lookUp(text), likelyNumber
		}
		if n, err := strconv.Atoi(text); err == nil && strconv.Itoa(n) == text && n >= -most && n <= most {
			return n, c
		}
	}
	return 0, unknownNumber
}

// window is an offset and a length. A negative one counts from the end.
type window struct {
	offset, length int
	hasLength      bool
}

// within returns the part of n items that the window shows. It is sure if
// it counts only among the head first and the tail last, which are known.
func (w window) within(n, head, tail int) (from, to int, sure bool) {
	from, to, sure = w.offset, n, w.offset <= head
	if w.offset < 0 {
		from, sure = n+w.offset, -w.offset <= tail
	}
	switch {
	case w.length < 0:
		to, sure = n+w.length, sure && -w.length <= tail
	case w.hasLength:
		to, sure = min(from+w.length, n), sure && (w.offset < 0 || from+w.length <= head)
	}
	if from < 0 || from > to {
		return 0, 0, head == n
	}
	return from, to, sure || head == n
}

func (r *reader) sliced(p *syntax.ParamExp, value reference) string {
	r.arithmetic(p.Slice.Offset)
	r.arithmetic(p.Slice.Length)
	offset, c := r.number(p.Slice.Offset)
	length, ofLength := r.number(p.Slice.Length)
	w := window{offset, length, p.Slice.Length != nil}
	if c = min(c, ofLength); value.isList() {
		// One word may be no array, and then its text is sliced.
		single := syntax.ValidName(value.name) && value.text != "" && marksIn(value.text)&^unbounded == 0
		if !single || r.choose(p.Slice, 2) == 0 {
			return r.slicedList(p, value, w, c)
		}
		if r.choose(p.Slice, 2) < 0 {
			c = unknownNumber
		}
	}
	return r.edited(p, value, func(word string) (plain, otherwise string) {
		// What ~ stands for is not known, and the locale decides how many bytes one character has.
		letters := []rune(word)
		head, tail := knownEnds(len(letters), func(i int) bool {
			return letters[i] >= '~' || markOf(byte(letters[i])) != 0
		})
		from, to, sure := w.within(len(letters), head, tail)
		if plain = string(letters[from:to]); sure && c == knownNumber {
			return plain, plain
		}
		if r.loseSight(word); c == unknownNumber || head+tail == 0 && len(letters) == 1 {
			plain = opaqueWord
		}
		return plain, opaqueWord
	})
}

// slicedList keeps the words of a list whole.
func (r *reader) slicedList(p *syntax.ParamExp, list reference, w window, c certainty) string {
	if list.text == envListWord || list.text == envWord {
		return envListWord
	}
	var words []string
	if list.name == "@" || list.name == "*" {
		words = append(words, envWord) // $0
	}
	words = appendList(words, list.text)
	r.spend(len(words))
	head, tail := knownEnds(len(words), func(i int) bool { return marksIn(words[i])&uncounted != 0 })
	from, to, sure := w.within(len(words), head, tail)
	if sure && c == knownNumber {
		return joinList(words[from:to])
	}
	// Any run of the words may be left.
	results := []string{r.blur(list.text, nextWord)}
	if c != unknownNumber && from < to && !strings.Contains(list.text, lostWord) {
		results = append(results, joinList(words[from:to]))
	}
	return r.pick(p, results)
}

// knownEnds counts the items at the start and at the end of n, up to an unknown one.
func knownEnds(n int, unknown func(i int) bool) (head, tail int) {
	for head < n && !unknown(head) {
		head++
	}
	for tail < n && !unknown(n-1-tail) {
		tail++
	}
	return head, tail
}
