package engine

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
)

func (l *loader) parseYAML(text []byte) *node {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	reader := yamlReader{loader: l, anchored: map[*yaml.Node]*anchored{}, allowance: MaxPolicyBytes}
	root := &node{position: fileStart, kind: jsondoc.Object}
	for seen := false; ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root
		} else if err != nil {
			l.failYAML(err, text)
			return nil
		}
		switch n := reader.read(document.Content[0]); {
		case reader.allowance < 0:
			l.fail(fileStart, "too_large", "the policy's aliases expand without end, or to more than 32 MiB", "write it with fewer aliases")
			return nil
		case n.kind == jsondoc.Null:
		case seen:
			l.fail(n.position, "syntax", "a second YAML document starts here", "keep one policy in a file")
			return nil
		default:
			root, seen = n, true
		}
	}
}

func (l *loader) failYAML(err error, text []byte) {
	at, message, fix := fileStart, err.Error(), "check the indentation and quotes here and just above"
	if cause, ok := errors.AsType[*yaml.LoadError](err); ok {
		message = cause.Message
		if cause.Mark.Line > 0 {
			at = position{cause.Mark.Line, max(1, cause.Mark.Column)}
		} else {
			at = (&cursor{text: text, position: fileStart}).seek(cause.Mark.Index)
		}
		if cause.ContextMsg != "" && cause.ContextMark.Line > 0 && cause.ContextMark.Line != at.line {
			message += ", " + cause.ContextMsg + " from line " + strconv.Itoa(cause.ContextMark.Line)
		}
		if about := cause.ContextMsg + message; strings.Contains(about, "alias") || strings.Contains(about, "anchor") {
			fix = `put a value that starts with * in quotes, as in "*.read"`
		} else if strings.Contains(about, "escape") {
			fix = "put a pattern with backslashes in single quotes"
		}
	}
	printable := strconv.Quote(message)
	l.fail(at, "syntax", "invalid YAML: "+printable[1:len(printable)-1], fix)
}

// yamlReader turns YAML into nodes. An alias shares its anchor's node, and is
// charged that node's whole size.
type yamlReader struct {
	*loader
	anchored  map[*yaml.Node]*anchored
	allowance int
}

type anchored struct {
	node *node
	size int
}

func (r *yamlReader) read(source *yaml.Node) *node {
	n := &node{position: position{source.Line, source.Column}}
	if r.allowance < 0 {
		return n
	}
	if source.Kind == yaml.AliasNode {
		target := r.anchored[source.Alias]
		if target == nil { // inside its own anchor
			r.allowance = -1
			return n
		}
		r.allowance -= target.size
		return target.node
	}
	const nodeSize = 4
	before := r.allowance
	r.allowance -= max(nodeSize, len(source.Value))
	if source.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(source.Tag, "!!") {
		r.fail(n.position, "syntax", "YAML reads "+quote(source.Tag)+" as a tag", "put a value that starts with ! in quotes")
	}
	switch source.Kind {
	case yaml.MappingNode:
		r.readMapping(source, n)
	case yaml.SequenceNode:
		n.kind, n.items = jsondoc.Array, make([]*node, len(source.Content))
		for i, item := range source.Content {
			n.items[i] = r.read(item)
		}
	default:
		r.readScalar(source, n)
	}
	if source.Anchor != "" {
		r.anchored[source] = &anchored{n, before - r.allowance}
	}
	return n
}

func (r *yamlReader) readMapping(source *yaml.Node, n *node) {
	n.kind, n.items = jsondoc.Object, make([]*node, 0, len(source.Content))
	var merged []*node
	for i := 0; i < len(source.Content); i += 2 {
		key, value := r.read(source.Content[i]), r.read(source.Content[i+1])
		switch {
		case source.Content[i].Tag == "!!merge":
			merged = append(merged, oneOrMany(value)...)
		case key.kind >= jsondoc.Array:
			r.fail(key.position, "syntax", "a key must be text", "put quotes around a value that has { or [ in it")
		case key.kind != jsondoc.String:
			key = &node{position: key.position, kind: jsondoc.String, text: key.text}
			fallthrough
		default:
			n.items = append(n.items, key, value)
		}
	}
	if len(merged) > 0 && r.allowance >= 0 {
		r.merge(n, merged)
	}
}

// merge gives n the fields of the objects after "<<" that it does not have itself.
func (r *yamlReader) merge(n *node, sources []*node) {
	has := map[string]bool{}
	for key := range n.members() {
		has[key.text] = true
	}
	for _, source := range sources {
		if !r.expect(source, `"<<"`, jsondoc.Object) {
			continue
		}
		for key, value := range source.members() {
			if !has[key.text] {
				has[key.text], n.items = true, append(n.items, key, value)
			}
		}
	}
}

// looseDecimal is what YAML adds to JSON's decimals: "+5", ".5" and "5.".
var looseDecimal = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:\+|(-))?(0|[1-9]\d*)?(?:\.(\d*))?([eE][-+]?\d+)?$`)
})

func (r *yamlReader) readScalar(source *yaml.Node, n *node) {
	n.kind, n.text = jsondoc.String, source.Value
	if _, ok := number.Parse(source.Value); ok && source.Style == 0 {
		n.kind = jsondoc.Number // of any size, which YAML's own typing is not
		return
	}
	switch source.ShortTag() {
	case "!!null":
		n.kind, n.text = jsondoc.Null, "null"
	case "!!bool":
		n.kind, n.text = jsondoc.Bool, strconv.FormatBool(strings.EqualFold(source.Value, "true"))
	case "!!int", "!!float":
		n.kind, n.text = jsondoc.Number, "0"
		parts := looseDecimal().FindStringSubmatch(strings.ReplaceAll(source.Value, "_", ""))
		if parts == nil || parts[2]+parts[3] == "" {
			r.fail(n.position, "ambiguous_number", quote(source.Value)+" could be text, or a number in another base",
				"put it in quotes, or write it as a plain decimal")
			return
		}
		n.text = parts[1] + cmp.Or(parts[2], "0") + strings.TrimSuffix("."+parts[3], ".") + parts[4]
	}
}
