package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// operator is a clause's op, compiled with its value.
type operator interface {
	// test judges one selected value and records the result in t. It may record
	// several results, or none, if the value stands for that many.
	test(ev *evaluation, v jsondoc.Value, t *tally)
}

// operand is what a clause gives its operator.
type operand struct {
	*node
	// what names the value in messages.
	what       string
	ignoreCase bool
}

// operatorKind says how to compile one op. compile reports mistakes to the loader.
type operatorKind struct {
	compile   func(l *loader, value operand) operator
	foldsCase bool
	noValue   bool
}

var operatorKinds = map[string]operatorKind{
	"eq":         {compile: compileEq, foldsCase: true},
	"in":         {compile: compileIn, foldsCase: true},
	"contains":   {compile: compileContains, foldsCase: true},
	"regex":      {compile: compileRegex, foldsCase: true},
	"gt":         {compile: comparing(1, 1)},
	"gte":        {compile: comparing(0, 1)},
	"lt":         {compile: comparing(-1, -1)},
	"lte":        {compile: comparing(-1, 0)},
	"cidr_match": {compile: compileCIDRMatch},
	"host_match": {compile: compileHostMatch},
	"path_under": {compile: compilePathUnder},
	"detect":     {compile: compileDetect},
	"shell":      {compile: compileShell},
	"exists":     {compile: func(*loader, operand) operator { return exists{} }, noValue: true},
}

var operatorNames = slices.Sorted(maps.Keys(operatorKinds))

// operator compiles the op and value of the clause n into c.
func (l *loader) operator(n *node, c *clause) {
	ignoreCase := l.flag(n.field("ignore_case"), `"ignore_case"`)
	i := l.choice(n.field("op"), `"op"`, operatorNames)
	if i < 0 {
		return
	}
	c.op, c.ignoreCase = operatorNames[i], ignoreCase
	kind, value := operatorKinds[c.op], n.field("value")
	if ignoreCase && !kind.foldsCase {
		l.fail(n.field("ignore_case").position, "invalid_value", `"ignore_case" does not apply to `+c.op, "remove it")
	}
	switch {
	case kind.noValue && value != nil:
		l.fail(value.position, "invalid_value", c.op+` takes no "value"`, `remove it; "not: true" tests for absence`)
	case !kind.noValue && value == nil:
		l.fail(n.position, "missing_field", fmt.Sprintf(`%s needs a "value"`, c.op), "add it")
	default:
		c.operator = kind.compile(l, operand{value, "the value of " + c.op, ignoreCase})
		if set, ok := c.operator.(*valueSet); ok {
			c.seesNull = set.has(jsondoc.Null)
		}
		if value != nil {
			c.value = string(value.appendJSON(nil))
		}
	}
}

type exists struct{}

func (exists) test(_ *evaluation, _ jsondoc.Value, t *tally) { t.add(true) }
