package dfa

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func agree(t *testing.T, m *Matcher, text string) {
	t.Helper()
	if got, want := m.Match(text), m.re.MatchString(text); got != want {
		t.Fatalf("%q on %q: got %v, want %v", m.re, text, got, want)
	}
	if m.MatchesEmpty() {
		return
	}
	want := m.re.FindAllStringIndex(text, -1)
	var got [][]int
	m.Each(text, func(start, end int) { got = append(got, []int{start, end}) })
	if !slices.EqualFunc(got, want, slices.Equal) {
		t.Fatalf("%q on %q: found %v, want %v", m.re, text, got, want)
	}
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	spell := func(most int, pieces ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	tabled := 0
	for range 4000 {
		m, err := Compile(spell(7, "a", "b", "k", "é", "S", ".", "*", "+", "?", "|", "(", ")", "(a|b)", "^", "$", `\b`, `\B`, `\s`, `\W`,
			`\z`, "[^a]", "[k-s]", `\p{Greek}`, "(?i)", "(?m)", "(?s)", "{2}", "{1,3}", `\x{FFFD}`, `[^\x00-\x{10FFFF}]`))
		if err != nil {
			continue
		}
		if m.table() != nil {
			tabled++
		}
		for range 40 {
			agree(t, m, spell(12, "a", "a", "b", "k", "K", "\u212a", "ſ", "s", "é", "É", "λ", " ", "\n", "_", "\xff", "\U0010FFFF"))
		}
	}
	if tabled < 2000 {
		t.Fatalf("only %d patterns were run by a table", tabled)
	}
}

func TestPatternWithTooManyStatesStillMatches(t *testing.T) {
	m, err := Compile(`a[ab]{24}c`)
	if err != nil {
		t.Fatal(err)
	}
	if m.table() != nil {
		t.Error("built a table of 2^24 states")
	}
	if text := strings.Repeat("ab", 20); m.Match(text) || !m.Match(text+"ac") {
		t.Error("wrong result without a table")
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	f.Add(`rm\s+-[^\s]*r[^\s]*f|mkfs|dd\s+if=|:\(\)\{.*\}`, "sudo rm  -rvf /")
	f.Add(`(?im)^\s*drop\b.*$`, "select 1;\n DROP table")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if m, err := Compile(pattern); err == nil {
			agree(t, m, text)
		}
	})
}
