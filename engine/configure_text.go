package engine

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

const byteOrderMark = "\uFEFF"

// editor proposes texts in which one field of a policy is set. A proposal may be wrong: configure checks each.
type editor struct {
	text, newline string
	root          *node
	field         string
	value         *node
}

func newEditor(text string, root *node, field string, value *node) *editor {
	e := &editor{text: text, newline: "\n", root: root, field: field, value: value}
	if end := strings.IndexAny(text, "\r\n"); end >= 0 && text[end] == '\r' {
		if e.newline = "\r"; strings.HasPrefix(text[end:], "\r\n") {
			e.newline = "\r\n"
		}
	}
	return e
}

// lineEnd returns the offset after the line break that follows an offset, or the end of the text.
func (e *editor) lineEnd(offset int) int {
	if i := strings.IndexByte(e.text[offset:], e.newline[len(e.newline)-1]); i >= 0 {
		return offset + i + 1
	}
	return len(e.text)
}

// locate returns the offset of a node, and what precedes it on its line.
func (e *editor) locate(n *node) (offset int, lead string) {
	start := len(e.text) - len(strings.TrimPrefix(e.text, byteOrderMark))
	for range n.line - 1 {
		start = e.lineEnd(start)
	}
	offset = start
	for range n.column - 1 {
		_, size := utf8.DecodeRuneInString(e.text[offset:])
		offset += size
	}
	return offset, e.text[start:offset]
}

func (e *editor) insert(offset int, addition string) string {
	return e.text[:offset] + addition + e.text[offset:]
}

// member spells the field and its value.
func (e *editor) member(asJSON bool) string {
	if asJSON {
		return strconv.Quote(e.field) + ": " + string(e.value.appendJSON(nil))
	}
	return e.field + ": " + e.value.text
}

// memberPattern matches a key, the comments, tags and anchors after it, and then as its groups a word in quotes, a bare word or an alias.
var memberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^[^:]*:(?:\s|#[^\r\n]*[\r\n]|[&!]\S*\s|[|>]-\s)*(?:"([^"]*)"|'([^']*)'|(\*?[\w-]+))`)
})

// replaced changes the value of a field that is there, and keeps its quotes.
func (e *editor) replaced() (edits []string) {
	for key := range e.root.members() {
		if key.text != e.field {
			continue
		}
		offset, _ := e.locate(key)
		groups := memberPattern().FindStringSubmatchIndex(e.text[offset:])
		for i := 2; i < len(groups); i += 2 {
			if groups[i] >= 0 {
				edits = append(edits, e.text[:offset+groups[i]]+e.value.text+e.text[offset+groups[i+1]:])
			}
		}
	}
	return edits
}

// inserted adds the field to a policy object: on the line after a leading name, or else before the first field.
func (e *editor) inserted() (edits []string) {
	if len(e.root.items) == 0 {
		return nil
	}
	first, lead := e.locate(e.root.items[0])
	start, _ := e.locate(e.root)
	ownLine := strings.TrimSpace(lead) == ""
	member := e.member(false)
	if opening := e.text[min(start, first):first]; strings.Contains(opening, "{") && !strings.HasPrefix(opening, "<<") {
		member = e.member(strings.HasPrefix(e.text[first:], `"`)) + ","
	}
	if !ownLine {
		return []string{e.insert(first, member+" ")}
	}
	if e.root.items[0].text == "name" {
		edits = append(edits, e.insert(e.lineEnd(first), lead+member+e.newline))
	}
	return append(edits, e.insert(first, member+e.newline+lead))
}

// wrapped puts a policy object with the field around a bare rule or list of rules.
func (e *editor) wrapped() []string {
	start, lead := e.locate(e.root)
	before, rules := e.text[:start], e.text[start:]
	isList := e.root.kind == jsondoc.Array
	if jsontext.Value(strings.TrimPrefix(e.text, byteOrderMark)).IsValid() {
		bare := strings.TrimRight(rules, jsondoc.Whitespace)
		after := rules[len(bare):]
		if !isList {
			bare = "[" + bare + "]"
		}
		return []string{before + "{" + e.member(true) + `, "rules": ` + bare + "}" + after}
	}
	if strings.TrimSpace(lead) != "" { // It follows "---".
		before, lead = before+e.newline, ""
	}
	before += e.member(false) + e.newline + lead + "rules:"
	switch {
	case isList:
		return []string{before + " " + rules, before + e.newline + lead + rules}
	case strings.HasPrefix(rules, "{"):
		return []string{before + e.newline + lead + "- " + rules}
	}
	// A rule in YAML's block style becomes an item of a list only by moving to the right.
	lines := strings.SplitAfter(rules, e.newline[len(e.newline)-1:])
	for i, line := range lines[1:] {
		if strings.Trim(line, "\r\n") != "" && !strings.HasPrefix(line, "...") && !strings.HasPrefix(line, "---") {
			lines[i+1] = "  " + line
		}
	}
	return []string{before + e.newline + lead + "- " + strings.Join(lines, "")}
}
