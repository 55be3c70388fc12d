package number_test

import (
	"encoding/json"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine/internal/number"
)

func TestAgreesWithRationalsAndJSON(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"0", "0", "1", "10", "9", "5", ".", ".", "-", "e", "E", "e-", "+"}
	var previous, previousText = number.Number{}, "0"
	for range 100_000 {
		var spelling strings.Builder
		for range 1 + random.IntN(5) {
			spelling.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := spelling.String()
		n, ok := number.Parse(text)
		if ok != json.Valid([]byte(text)) {
			t.Fatalf("Parse(%q) ok = %v", text, ok)
		}
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); !ok || len(exponent) > 3 {
			continue
		}
		a, _ := new(big.Rat).SetString(text)
		b, _ := new(big.Rat).SetString(previousText)
		want := a.Cmp(b)
		if got := number.Compare(n, previous); got != want {
			t.Fatalf("Compare(%s, %s) = %d, want %d", text, previousText, got, want)
		}
		if (n.String() == previous.String()) != (want == 0) || (want == 0 && n.Hash() != previous.Hash()) {
			t.Fatalf("%s and %s: spelling or hash disagrees with their values", text, previousText)
		}
		previous, previousText = n, text
	}
}

func TestExtremes(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want int
	}{
		{"9007199254740993", "9007199254740992", 1},
		{"1e99999999999999999999999", "1e999999", 1},
		{"-1e99999999999999999999999", "-1", -1},
		{"1e-99999999999999999999999", "0", 1},
		{"0e99999999999999999999999", "-0.0", 0},
		{"0." + strings.Repeat("0", 20_000) + "1e20001", "1", 0},
	} {
		a, _ := number.Parse(c.a)
		b, _ := number.Parse(c.b)
		if got := number.Compare(a, b); got != c.want {
			t.Errorf("Compare(%.30s, %s) = %d, want %d", c.a, c.b, got, c.want)
		}
	}
}
