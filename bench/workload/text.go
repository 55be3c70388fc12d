package workload

import (
	"fmt"
	"slices"
	"strings"
)

var (
	commonWords = strings.Fields(`the the the of of and and to to a a in in that is was for it with as on be at by this had not are but from
		or have an they which one you were all we when there can more if out so said what up its about into than them only other new some
		customer reservation invoice changed Monday, Please report. However, meeting quarterly understand information service. Thanks!`)
	rareWords = []string{"2026-05-17", "$1,250.00", "https://example.com/docs/start", "Zürich", "—", "we’ll", `"results"`, "ana@example.com", "(see below)"}
)

// Document is about size bytes of Markdown, as an agent writes into a file or a
// mail: paragraphs with numbers, links and some letters beyond ASCII, and blocks of code.
func Document(seed uint64, size int) string {
	g := newGenerator(seed)
	var text strings.Builder
	for text.Len() < size {
		for range 20 + g.IntN(60) {
			if g.IntN(40) == 0 {
				text.WriteString(g.pick(rareWords) + " ")
			}
			text.WriteString(g.pick(commonWords) + " ")
		}
		if text.WriteString("\n\n"); g.IntN(4) == 0 {
			fmt.Fprintf(&text, "```go\nif err := %s.Send(%q, %d); err != nil {\n\treturn fmt.Errorf(\"%s: %%w\", err)\n}\n```\n\n",
				g.pick(services), g.pick(regions), g.IntN(1e5), g.pick(topics))
		}
	}
	return text.String()
}

// WithDocuments keeps the first calls, and gives each a document of its own before its other arguments.
func (w Workload) WithDocuments(seed uint64, size, calls int) Workload {
	w.Calls = slices.Clone(w.Calls[:calls])
	for i := range w.Calls {
		w.Calls[i].Arguments = `{"body":` + ToJSON(Document(seed+uint64(i), size)) + "," + w.Calls[i].Arguments[len("{"):]
	}
	return w
}
