package engine_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine"
)

const (
	detectAll      = `{verdict: deny, args_match: {clauses: [{path: $, op: detect, value: [secrets, pii]}]}}`
	sanitizeAll    = `{verdict: sanitize, sanitize: {presets: [secrets, pii]}}`
	sanitizeCustom = `{verdict: sanitize, sanitize: {presets: [secrets, pii], custom: ['ticket-\d+']}}`
)

// ordinaryProse is seeded text with lines, dates, numbers and links, and nothing to find.
func ordinaryProse(size int) string {
	words := strings.Fields(`the the the of of and and to to a a in in that is was for it with as on be at by this had not are but from or have
		an they which one you were all we when there can more if out so said what up its about into than them only other new some could time these
		customer reservation flight changed Monday, Please report. However, meeting quarterly "results" understand information service. Thanks!`)
	rare := []string{"2024-05-17", "$1,250.00", "https://example.com/docs/start", "415-555-2671", "task-list", "internationalization"}
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	for n := 1; text.Len() < size; n++ {
		from, gap := words, " "
		if n%50 == 0 {
			from = rare
		}
		if n%16 == 0 {
			gap = "\n"
		}
		text.WriteString(from[random.IntN(len(from))] + gap)
	}
	return text.String()
}

func textArguments(text string) string {
	arguments, _ := json.Marshal(map[string]string{"text": text})
	return string(arguments)
}

func benchDecide(b *testing.B, name string, p *engine.Policy, arguments string) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(arguments)))
		for b.Loop() {
			p.Decide(engine.Call{Tool: "notes.save", Arguments: arguments})
		}
	})
}

// BenchmarkDetectors sets whole decisions beside a bare strict scan of the same 256 KB.
func BenchmarkDetectors(b *testing.B) {
	prose := ordinaryProse(256 << 10)
	lines, _ := json.Marshal(map[string][]string{"lines": strings.Split(prose, "\n")})
	for _, c := range [][2]string{
		{"text", textArguments(prose)},
		{"text with finds", textArguments(strings.ReplaceAll(prose, "task-list", "ana@corp.example"))},
		{"text with custom finds", textArguments(strings.ReplaceAll(prose, "task-list", "ticket-4711"))},
		{"no escapes", textArguments(strings.NewReplacer("\n", " ", `"`, "").Replace(prose))},
		{"lines", string(lines)},
	} {
		b.Run(c[0]+"/scan", func(b *testing.B) {
			b.SetBytes(int64(len(c[1])))
			var decoder jsontext.Decoder
			for text := []byte(c[1]); b.Loop(); {
				decoder.Reset(bytes.NewBuffer(text))
				if _, err := decoder.ReadValue(); err != nil {
					b.Fatal(err)
				}
			}
		})
		benchDecide(b, c[0]+"/detect", load(b, detectAll), c[1])
		benchDecide(b, c[0]+"/sanitize", load(b, sanitizeAll), c[1])
		benchDecide(b, c[0]+"/sanitize with a regex", load(b, sanitizeCustom), c[1])
	}
}

// BenchmarkRecordedCalls runs the tau-bench calls, which have no shell, URL or secret.
func BenchmarkRecordedCalls(b *testing.B) {
	calls := publicCalls(b, "tau-bench")
	plain, tight := load(b, "autonomy: permissive"), load(b, "autonomy: tight")
	for _, c := range []struct {
		name string
		run  func(engine.Call)
	}{
		{"plain", func(call engine.Call) { plain.Decide(call) }},
		{"tight", func(call engine.Call) { tight.Decide(call) }},
		{"mask", func(call engine.Call) { tight.MaskCut(call, 4<<10) }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				c.run(calls[i%len(calls)])
			}
		})
	}
}

// BenchmarkPresetGrowth gives each input at two sizes, ten times apart.
func BenchmarkPresetGrowth(b *testing.B) {
	p := load(b, "{autonomy: tight, rules: ["+sanitizeAll+"]}")
	for _, scale := range []int{1, 10} {
		size := 25_000 * scale
		benchDecide(b, fmt.Sprint("prose/", scale), p, textArguments(ordinaryProse(size)))
		benchDecide(b, fmt.Sprint("words as a URL/", scale), p, `{"url":"`+strings.Repeat("some words ", size/11)+`"}`)
		level := `{"text":"` + strings.Repeat("some words ", 20) + `","endpoint":`
		benchDecide(b, fmt.Sprint("depth/", scale), p, strings.Repeat(level, 12*scale)+"1"+strings.Repeat("}", 12*scale))
		for _, unit := range []string{"sk-", "-eyJa.", "AKIA", "4111 ", "a@", "a://b:", "bearer ", "xoxb-", `\u0041`, "bearer%20://"} {
			benchDecide(b, fmt.Sprint(strings.ReplaceAll(unit, "/", "|"), "/", scale), p, textArguments(strings.Repeat(unit, size/len(unit))))
		}
	}
}
