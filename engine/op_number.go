package engine

import (
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// comparison is gt, gte, lt and lte. It holds when number.Compare of the
// argument and the bound lies from least to most.
type comparison struct {
	bound       number.Number
	least, most int
}

func comparing(least, most int) func(*loader, operand) operator {
	return func(l *loader, value operand) operator {
		return &comparison{l.number(value.node, value.what), least, most}
	}
}

func (c *comparison) test(_ *evaluation, v jsondoc.Value, t *tally) {
	n, ok := numberOf(v)
	if !ok {
		t.wrongType(v, "a number")
		return
	}
	order := number.Compare(n, c.bound)
	t.add(c.least <= order && order <= c.most)
}

// numberOf reads a number, or a string that spells one.
func numberOf(v jsondoc.Value) (number.Number, bool) { return number.Parse(v.Text()) }

func (l *loader) number(n *node, what string) number.Number {
	if !l.expect(n, what, jsondoc.Number) {
		return number.Number{}
	}
	value, _ := number.Parse(n.text)
	if !value.Moderate() {
		l.fail(n.position, "invalid_value", "the number's exponent is beyond a billion", "write a smaller one")
	}
	return value
}
