package selector_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
	"github.com/toolgate/toolgate/internal/testenv"
)

func run(t *testing.T, query, text string) (values []any, doubt string) {
	t.Helper()
	path, err := selector.Compile(query)
	if err != nil {
		t.Fatal(err)
	}
	var doc jsondoc.Document
	if err := doc.Read(text, 128, true); err != nil {
		t.Fatal(err)
	}
	var s selector.Selection
	s.Select(path, doc.Root())
	values = make([]any, len(s.Values))
	for i, v := range s.Values {
		if err := json.Unmarshal([]byte(v.Raw()), &values[i]); err != nil {
			t.Fatal(err)
		}
	}
	return values, s.Doubt
}

func TestComplianceSuite(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "jsonpath-cts/cts.json"))
	if err != nil {
		t.Fatal(err)
	}
	var suite struct {
		Tests []struct {
			Name, Selector string
			Document       json.RawMessage
			Result         []any
			Results        [][]any
			Invalid        bool `json:"invalid_selector"`
		}
	}
	if err := json.Unmarshal(text, &suite); err != nil || len(suite.Tests) != 703 {
		t.Fatalf("read %d cases: %v", len(suite.Tests), err)
	}
	for _, c := range suite.Tests {
		if c.Invalid {
			if _, err := selector.Compile(c.Selector); err == nil {
				t.Errorf("%s: accepted %q", c.Name, c.Selector)
			}
			continue
		}
		got, _ := run(t, c.Selector, string(c.Document))
		if !slices.ContainsFunc(append(c.Results, c.Result), func(want []any) bool { return reflect.DeepEqual(got, want) }) {
			t.Errorf("%s: %s gave %v, want %v %v", c.Name, c.Selector, got, c.Result, c.Results)
		}
	}
}

func TestSelectionsAndDoubts(t *testing.T) {
	wide := `{"limit":1,"a":[` + strings.Repeat("1,", 5000) + `1]}`
	for _, c := range []struct {
		query, text string
		count       int
		doubt       string
	}{
		{`$.a[?match(@, 'x|y')]`, `{"a":["x","xz","zy","y"]}`, 2, ""},
		{`$.task`, `{"tas\u212a":1}`, 0, selector.DoubtLetterCase},
		{`$.address`, `{"address":1,"addreß":2}`, 0, selector.DoubtLetterCase},
		{`$.id`, `{"ıd":2}`, 0, selector.DoubtLetterCase},
		{`$['a[']`, `{"a{":2,"名前":1}`, 0, ""},
		{`$..force`, `{"a":{"Force":1},"force":2,"b":"text"}`, 1, selector.DoubtLetterCase},
		{`$.a[0]`, `{"a":"[1]"}`, 0, selector.DoubtNestedText},
		{`$.a..b`, `{"a":"{}"}`, 0, ""},
		{`$.a[?@ == $.limit]`, wide, 5001, ""},
		{`$.a[?count($.a[*]) == 0]`, wide, 0, selector.DoubtTooCostly},
		{`$.a[?$..b]`, wide, 0, selector.DoubtTooCostly},
		{`$..*..*..*..*..*..b`, strings.Repeat(`{"a":`, 120) + "1" + strings.Repeat("}", 120), 0, selector.DoubtTooCostly},
	} {
		if values, doubt := run(t, c.query, c.text); len(values) != c.count || doubt != c.doubt {
			t.Errorf("%s: got %d values and doubt %q, want %d and %q", c.query, len(values), doubt, c.count, c.doubt)
		}
	}
}
