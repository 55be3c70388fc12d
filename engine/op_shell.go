package engine

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/shell"
)

var commandShape = shape{
	what:     "a command pattern",
	fields:   []string{"program", "subcommand", "flags", "operands"},
	required: []string{"program"},
}

// scriptListKey is the argument under which shell tools send a list of scripts, not one argv list.
const scriptListKey = "commands"

// shellTest holds each command that a script would run against patterns.
type shellTest struct{ matcher *shell.Matcher }

func (op shellTest) test(ev *evaluation, v jsondoc.Value, t *tally) {
	script := ev.scripts.script(v)
	if script == nil {
		t.wrongType(v, "a script or a list of strings")
		return
	}
	found := op.matcher.Match(script)
	if found.Matching {
		t.add(true)
	}
	if found.Other {
		t.add(false)
	}
	if found.Tainted {
		t.countAgainst()
	}
	if found.Undecidable != "" {
		t.undecidable(found.Undecidable)
	}
}

// scriptCache holds the scripts of one call, so that each is read once however many rules look at it.
type scriptCache struct {
	reader *shell.Reader
	// first spares the usual call, which has one script, the map.
	first   shell.Script
	firstAt jsondoc.Value
	others  map[jsondoc.Value]*shell.Script
}

// script returns the script that a value holds, or nil if its type holds none.
func (c *scriptCache) script(v jsondoc.Value) *shell.Script {
	if v == c.firstAt {
		return &c.first
	}
	if known := c.others[v]; known != nil {
		return known
	}
	script, ok := c.read(v)
	switch {
	case !ok:
		return nil
	case c.firstAt == jsondoc.Value{}:
		c.first, c.firstAt = script, v
		return &c.first
	case c.others == nil:
		c.others = map[jsondoc.Value]*shell.Script{}
	}
	c.others[v] = new(script)
	return c.others[v]
}

func (c *scriptCache) read(v jsondoc.Value) (script shell.Script, ok bool) {
	if c.reader == nil {
		c.reader = shell.NewReader()
	}
	if v.Kind() == jsondoc.String {
		return c.reader.Read(v.Text()), true
	}
	if v.Kind() != jsondoc.Array {
		return script, false
	}
	var words []string
	for item := range v.Children() {
		if item.Kind() != jsondoc.String && item.Kind() != jsondoc.Number {
			return script, false
		}
		words = append(words, item.Text())
	}
	if v.Key() == scriptListKey {
		return c.reader.Read(words...), true
	}
	return c.reader.ReadArgv(words), true
}

func (c *scriptCache) release() {
	if c.reader != nil {
		c.reader.Release()
		*c = scriptCache{}
	}
}

func compileShell(l *loader, value operand) operator {
	l.expectItems(value.node, value.what)
	var patterns []shell.Pattern
	for _, n := range oneOrMany(value.node) {
		patterns = append(patterns, l.commandPattern(n))
	}
	return shellTest{shell.Compile(patterns)}
}

func (l *loader) commandPattern(n *node) (p shell.Pattern) {
	if n.kind == jsondoc.String {
		if p.Builtin = strings.ToLower(n.text); !slices.Contains(shell.Builtins, p.Builtin) {
			l.fail(n.position, "invalid_value", quote(n.text)+" is not a built-in command pattern",
				"write one of "+strings.Join(shell.Builtins, ", ")+", or a pattern such as {program: git, subcommand: push}")
		}
		return p
	}
	if !l.object(n, &commandShape) {
		return p
	}
	p.Programs = l.patternWords(n, "program", "a program is named without its folder or arguments",
		`write its bare name, and put the rest in "subcommand", "flags" or "operands"`,
		func(name string) bool { return name != "" && !strings.ContainsAny(name, "/ \t") })
	p.Subcommands = l.patternWords(n, "subcommand", "a subcommand is one or more words that are not flags", `put flags in "flags"`,
		func(words string) bool { return strings.TrimSpace(words) != "" && !strings.Contains(" "+words, " -") })
	p.Flags = l.patternWords(n, "flags", "a flag is one option with its dashes, and no wildcard", "write flags like [-f, --force]",
		func(flag string) bool {
			return strings.HasPrefix(flag, "-") && strings.Trim(flag, "-") != "" && !strings.ContainsAny(flag, " \t*")
		})
	p.Operands = l.patternWords(n, "operands", "an operand cannot be empty", `write a glob; "*" is any operand`,
		func(operand string) bool { return operand != "" })
	return p
}

// patternWords reads one field of a command pattern, and reports each text that is not valid.
func (l *loader) patternWords(pattern *node, field, rule, fix string, valid func(string) bool) (words []string) {
	for _, n := range l.texts(pattern.field(field), `"`+field+`"`) {
		if !valid(n.text) {
			l.fail(n.position, "invalid_value", quote(n.text)+" can never match: "+rule, fix)
		}
		words = append(words, n.text)
	}
	return words
}
