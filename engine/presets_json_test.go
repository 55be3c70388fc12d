package engine

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

var updatePresets = flag.Bool("update-presets", false, "write presets/json anew")

// appendOnItsLines writes each node on the line that it has in the YAML, so that a rule keeps its line number.
func appendOnItsLines(out []byte, n *node) []byte {
	out = append(out, bytes.Repeat([]byte("\n"), max(0, n.line-1-bytes.Count(out, []byte("\n"))))...)
	switch n.kind {
	case jsondoc.String:
		out, _ = jsontext.AppendQuote(out, n.text)
		return out
	case jsondoc.Array, jsondoc.Object:
		marks := map[jsondoc.Kind]string{jsondoc.Array: "[,,]", jsondoc.Object: "{,:}"}[n.kind]
		out = append(out, marks[0])
		for i, item := range n.items {
			if i > 0 {
				out = append(out, marks[1+i%2])
			}
			out = appendOnItsLines(out, item)
		}
		return append(out, marks[3])
	default:
		return append(out, n.text...)
	}
}

// shapeOf is a node without its position.
func shapeOf(n *node) []any {
	shape := []any{n.kind, n.text}
	for _, item := range n.items {
		shape = append(shape, shapeOf(item))
	}
	return shape
}

func TestPresetsAsJSON(t *testing.T) {
	if *updatePresets && (os.RemoveAll("presets/json") != nil || os.Mkdir("presets/json", 0o755) != nil) {
		t.Fatal("cannot empty presets/json")
	}
	for _, name := range presetNames {
		text, _ := Preset(name)
		l := loader{version: sha256.New()}
		rules := l.read(text).field("rules")
		want := append(appendOnItsLines([]byte(`{"rules":`), rules), "}\n"...)
		if *updatePresets {
			if err := os.WriteFile(asJSON(text), want, 0o644); err != nil {
				t.Fatal(err)
			}
		} else if got, _ := presetFiles.ReadFile(asJSON(text)); !bytes.Equal(got, want) {
			t.Errorf("the JSON of %s is out of date: run go generate ./engine", name)
		}
		copied := l.parse(want).field("rules")
		if !reflect.DeepEqual(shapeOf(copied), shapeOf(rules)) || copied.items[len(copied.items)-1].line != rules.items[len(rules.items)-1].line {
			t.Errorf("%s reads differently as JSON", name)
		}
	}
}
