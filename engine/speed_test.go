package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// These are for profiling. The comparison with peers is in bench/.

func manyRules(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "- label: rule %d\n  tool_name_glob: service%[1]d.%s\n  verdict: deny\n", i, []string{"get", "*", "put"}[i%3])
		if i%3 == 0 {
			fmt.Fprintf(&text, "  args_match:\n    clauses:\n      - {path: $.amount_cents, op: gt, value: %d}\n", i)
		}
	}
	return text.String()
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		text := manyRules(count)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				load(b, text)
			}
		})
	}
}

func BenchmarkDecide(b *testing.B) {
	p := load(b, manyRules(100)+`
- {tool_name_glob: deep, verdict: deny, args_match: {clauses: [{path: $..force, op: exists}]}}
- {tool_name_glob: list, verdict: deny, args_match: {clauses: [{path: "$.items[*].price", op: gt, value: 500}]}}
- {tool_name_glob: filter, verdict: deny, args_match: {clauses: [{path: "$.items[?@.kind=='gift'].price", op: gt, value: 500}]}}`)
	const item = `{"kind":"book","price":12.5,"title":"A short title"}`
	for _, items := range []int{1, 300, 20_000} {
		arguments := `{"amount_cents":2500,"currency":"USD","account":"acct_1032D82eZvKYlo2C","memo":"invoice 2291 for March","items":[` +
			strings.Repeat(item+",", items-1) + item + "]}"
		for _, tool := range []string{"service3.get", "deep", "list", "filter"} {
			b.Run(fmt.Sprintf("%dB/%s", len(arguments), tool), func(b *testing.B) {
				b.SetBytes(int64(len(arguments)))
				for b.Loop() {
					p.Decide(engine.Call{Tool: tool, Arguments: arguments})
				}
			})
		}
	}
}
