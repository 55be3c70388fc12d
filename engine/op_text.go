package engine

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/dfa"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// textTest is an operator that holds for some strings, and fits no other type.
type textTest func(text string) bool

func (holds textTest) test(_ *evaluation, v jsondoc.Value, t *tally) {
	if v.Kind() == jsondoc.String {
		t.add(holds(v.Text()))
	} else {
		t.wrongType(v, "a string")
	}
}

func compileContains(l *loader, value operand) operator {
	if !l.expect(value.node, value.what, jsondoc.String) {
		return nil
	}
	part := value.text
	if value.ignoreCase {
		return textTest(l.pattern(value.node, "(?i)"+regexp.QuoteMeta(part)).Match)
	}
	return textTest(func(text string) bool { return strings.Contains(text, part) })
}

func compileRegex(l *loader, value operand) operator {
	if !l.expect(value.node, value.what, jsondoc.String) {
		return nil
	}
	source := value.text
	if value.ignoreCase {
		source = "(?i)" + source
	}
	return textTest(l.pattern(value.node, source).Match)
}

// pattern compiles the regular expression that n stands for. It returns nil after a mistake.
func (l *loader) pattern(n *node, source string) *dfa.Matcher {
	if matcher, ok := l.patterns[source]; ok {
		return matcher
	}
	if strings.Contains(source, "\b") {
		l.fail(n.position, "invalid_regex", `the pattern has a backspace, which is what "\b" means in double quotes`,
			`write \\b for a word boundary, or \\x08 for a backspace`)
		return nil
	}
	matcher, err := dfa.Compile(source)
	if err != nil {
		message, fix := "invalid regex", `put \ before a character that is meant literally`
		if cause, ok := errors.AsType[*syntax.Error](err); ok {
			message += ": " + cause.Code.String() + ": " + quote(cause.Expr)
			if cause.Code == syntax.ErrInvalidPerlOp || cause.Code == syntax.ErrInvalidNamedCapture || cause.Code == syntax.ErrInvalidEscape {
				fix = `RE2 has no look-around or back-references; "not: true" inverts a clause`
			}
		}
		l.fail(n.position, "invalid_regex", message, fix)
		return nil
	}
	l.patterns[source] = matcher
	return matcher
}
