package detect

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestScannerMeetsEveryAnchorInOrder(t *testing.T) {
	patterns := slices.Clone(masked().scanner.patterns)
	met := make([][]int, len(patterns))
	for n := range patterns {
		patterns[n].match = func(_ string, at int, _ string) (start, end int) {
			met[n] = append(met[n], at)
			return miss(at)
		}
	}
	s, random := newScanner(patterns), rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		text := []byte(" ") // The scanner starts as if after a blank.
		for range random.IntN(6) {
			anchor := patterns[random.IntN(len(patterns))].anchor
			for _, class := range anchor[random.IntN(2):] {
				text = append(text, class[random.IntN(len(class))])
			}
		}
		clear(met)
		s.scan(nil, string(text[1:]), "")
		for n, p := range patterns {
			var want []int
			for at := 0; at+len(p.anchor) <= len(text); at++ {
				fits := true
				for i, class := range p.anchor {
					fits = fits && strings.IndexByte(class, text[at+i]) >= 0
				}
				if fits {
					want = append(want, at-1)
				}
			}
			if !slices.Equal(met[n], want) {
				t.Fatalf("%s in %q: met at %v, want %v", p.name, text[1:], met[n], want)
			}
		}
	}
}

func TestMaskRemovesOurOwnSecrets(t *testing.T) {
	hex := strings.Repeat("0a1b2c3d", 8)
	got, _, _ := Mask(`{"a":"use tgk_`+hex[:40]+`.","b":"tgt_`+hex+`","c":"apr_`+hex[:32]+` tgt_lang"}`, 1<<10)
	if want := `{"a":"use [redacted:credential].","b":"[redacted:credential]","c":"apr_` + hex[:32] + ` tgt_lang"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
