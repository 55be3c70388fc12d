package engine

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/folder"
	"github.com/toolgate/toolgate/engine/internal/host"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// maxSampled is how many entries of a clause's list give example values.
const maxSampled = 32

// condition is a clause with what the analysis reads back from its text.
type condition struct {
	*clause
	// target is equal for clauses that select the same values.
	target string
	// name is the last key of a path that selects one value, and sought are the keys that a clause looks for at any depth.
	name   string
	sought []string
	// entries are the clause's value, or the members of its list.
	entries []jsondoc.Value
	regex   *syntax.Regexp // of regex and contains
	hosts   *host.Set
	folders *folder.Set
	guesses []string
}

// newCondition ignores errors, since Load has accepted the same texts.
func newCondition(c *clause) *condition {
	k := &condition{clause: c, target: c.path.Canonical() + c.subject[len(c.path.String()):]}
	if value := new(jsondoc.Document); c.value != "" && value.Read(c.value, MaxArgumentsDepth, true) == nil {
		k.entries = listed(value.Root())
	}
	switch search, keyed := c.operator.(*keySearch); {
	case !keyed && c.path.Singular():
		if place, _ := k.place(0); len(place) > 0 {
			k.name, _ = place[len(place)-1].(string)
		}
	case c.all:
	case keyed && len(c.path.Segments()) == 0:
		k.sought = search.keys
	case !keyed:
		k.sought = c.path.Sought()
	}
	switch c.op {
	case "regex", "contains":
		flags := syntax.Perl
		if c.op == "contains" {
			flags = syntax.Literal
		}
		if c.ignoreCase {
			flags |= syntax.FoldCase
		}
		if k.regex, _ = syntax.Parse(k.entries[0].Text(), flags); k.regex == nil {
			k.regex = &syntax.Regexp{Op: syntax.OpNoMatch}
		}
	case "cidr_match":
		k.hosts = new(host.Set)
		k.addEntries(k.hosts.AddCIDR)
	case "host_match":
		k.hosts = new(host.Set)
		k.addEntries(k.hosts.AddHost)
	case "path_under":
		k.folders = new(folder.Set)
		k.addEntries(k.folders.Add)
	}
	return k
}

func (k *condition) addEntries(add func(string) error) {
	for _, entry := range k.entries {
		_ = add(entry.Text())
	}
}

func listed(v jsondoc.Value) []jsondoc.Value {
	if v.Kind() == jsondoc.Array {
		return slices.Collect(v.Children())
	}
	return []jsondoc.Value{v}
}

// patternField returns the texts of one field of a command pattern.
func patternField(pattern jsondoc.Value, name string) (texts []string) {
	for field := range pattern.Children() {
		if field.Key() == name {
			for _, v := range listed(field) {
				texts = append(texts, v.Text())
			}
		}
	}
	return texts
}

func (k *condition) testsAbsence() bool { return k.op == "exists" && k.negated }

// singular reports whether the clause judges one thing at most, so that `match` is moot.
func (k *condition) singular() bool {
	_, searches := k.operator.(*keySearch)
	return k.path.Singular() && k.op != "shell" && !searches
}

// place returns the nth place where the clause looks, and what the filters on the way ask for.
func (k *condition) place(n int) ([]any, []example.Value) {
	place, asked := example.Locate(k.path.Segments(), n)
	if search, ok := k.operator.(*keySearch); ok {
		place = append(place, search.keys[n%len(search.keys)])
	} else if len(place) == 0 {
		place = []any{n}
	}
	return place, asked
}

// placed puts a JSON value at the nth place where the clause looks.
func (k *condition) placed(n int, json string) []example.Value {
	place, asked := k.place(n)
	return append(asked, example.Value{Place: place, JSON: json})
}

// key is the name of the argument that the clause looks at, or "".
func (k *condition) key() string {
	place, _ := k.place(0)
	for _, step := range slices.Backward(place) {
		if name, ok := step.(string); ok {
			return name
		}
	}
	return ""
}

// values guesses at JSON values on both sides of the clause's test.
func (k *condition) values() []string {
	if k.guesses != nil {
		return k.guesses
	}
	var others []string
	for _, entry := range k.entries[:min(len(k.entries), maxSampled)] {
		switch raw := entry.Raw(); {
		case entry.Kind() == jsondoc.Number:
			k.guesses, others = append(k.guesses, raw), append(others, example.Add(raw, 1), example.Add(raw, -1))
		case entry.Kind() == jsondoc.Bool:
			k.guesses, others = append(k.guesses, raw), append(others, "true", "false")
		case k.op == "eq" || k.op == "in":
			k.guesses = append(k.guesses, raw)
		default:
			for _, text := range k.texts(entry) {
				k.guesses = append(k.guesses, example.Quote(text))
			}
		}
	}
	switch {
	case k.hosts != nil:
		others = []string{example.Quote(example.Host("other.example", k.key())[0]), `"203.0.113.1"`}
	case k.folders != nil:
		others = []string{`"/other"`, `"other"`, `"../other"`, `"Z:/other"`}
	}
	k.guesses = slices.Concat(k.guesses, others, []string{`"other"`})
	return k.guesses
}

// texts guesses at strings in which the operator finds one of its entries.
func (k *condition) texts(entry jsondoc.Value) []string {
	switch text := entry.Text(); {
	case k.op == "contains":
		return []string{text}
	case k.op == "regex":
		return example.Matches(k.regex)
	case k.hosts != nil:
		return example.Host(text, k.key())
	case k.folders != nil:
		return []string{strings.TrimRight(text, `/\`) + "/example", text}
	case k.op == "detect":
		return []string{example.Detected(text)}
	case entry.Kind() == jsondoc.String:
		return []string{":(){ :|:& };:", "echo > /dev/sda"} // the built-in command patterns
	}
	var scripts []string
	for _, program := range patternField(entry, "program") {
		words := []string{program}
		for _, name := range []string{"subcommand", "flags", "operands"} {
			if texts := patternField(entry, name); len(texts) > 0 {
				words = append(words, texts[0])
			}
		}
		scripts = append(scripts, strings.ReplaceAll(strings.Join(words, " "), "*", "x"))
	}
	return scripts[:min(len(scripts), maxSampled)]
}
