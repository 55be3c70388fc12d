package jsondoc_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

func tree(v jsondoc.Value) (value any, depth int) {
	object, list := map[string]any{}, []any{}
	for child := range v.Children() {
		item, below := tree(child)
		object[child.Key()], list, depth = item, append(list, item), max(depth, below)
	}
	switch v.Kind() {
	case jsondoc.Object:
		return object, depth + 1
	case jsondoc.Array:
		return list, depth + 1
	case jsondoc.String:
		return v.Text(), 0
	case jsondoc.Number:
		return json.Number(v.Raw()), 0
	case jsondoc.Bool:
		return v.Raw() == "true", 0
	default:
		return nil, 0
	}
}

func FuzzReadAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` {"a" : [1, {"b":"\u00e9\n"}], "\u0063":null, "":""} `, `{"a":1,"\u0061":2}`, `{"a":[{"b":1,"b":2}]}`, `{"a":1}x`, `{"a":1,}`,
		`{"a":[[[1]]]}`, `{"a":[[[[1]]]]}`, `{"a":[[],[],[],[],{"b":"[[[["}]}`, `{"a":"\ud800"}`, "{\"a\":\"\xff\"}", `[1}`, `{"a"}`, `{1:2}`, `"s"`, `-`, ``,
	} {
		f.Add(seed)
	}
	const maxDepth = 4
	var doc jsondoc.Document // shared, as the engine's pool shares it
	f.Fuzz(func(t *testing.T, text string) {
		err := doc.Read(text, maxDepth, len(text)%2 == 0)
		if !jsontext.Value(text).IsValid() {
			if err == nil {
				t.Fatalf("accepted %q", text)
			}
			return
		}
		tooDeep := errors.Is(err, jsondoc.ErrTooDeep)
		if tooDeep {
			err = doc.Read(text, len(text), false)
		}
		if err != nil {
			t.Fatalf("refused %q: %v", text, err)
		}
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if got, depth := tree(doc.Root()); !reflect.DeepEqual(got, want) || tooDeep != (depth > maxDepth) {
			t.Fatalf("%q: got %v (depth %d, too deep %v), want %v", text, got, depth, tooDeep, want)
		}
	})
}
