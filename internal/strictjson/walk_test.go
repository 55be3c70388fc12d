package strictjson

import (
	"bytes"
	"slices"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

// FuzzWalk holds the children of every container to those that the decoder finds.
func FuzzWalk(f *testing.F) {
	for _, seed := range []string{
		`{}`, ` [ ] `, `[[],{},[[]],""]`, "{ \"a\" :\t1e3 ,\r\n\"b\":[true,null,-0.5]\n}", `[1]`, `{"a":{"b":false}}`,
		`{"\\":"\\\"]}","\"":["\\\\",{"[":"{"}],"c":"\u0022,:"}`, `{"a":1,"a":"\ud800"}`, `["a\\"] x`, `{"a":[}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) { compareChildren(t, Read(text).Root()) })
}

func compareChildren(t *testing.T, v Value) {
	if v.Kind() != '{' && v.Kind() != '[' {
		return
	}
	var got, want []string
	for child, ok := v.childAfter(v.start + 1); ok; child, ok = v.childAfter(child.end) {
		got = append(got, string(child.Raw()))
		compareChildren(t, child)
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(v.Raw()), lenient...)
	for _, err := decoder.ReadToken(); err == nil; {
		var child jsontext.Value
		if child, err = decoder.ReadValue(); err == nil {
			want = append(want, string(child))
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the children of %s are %q, not %q", v.Raw(), want, got)
	}
}
