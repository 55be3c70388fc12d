package detect

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// generatedJSON mixes ordinary text with finds, whole and spoiled, in keys and values.
func generatedJSON(random *rand.Rand, rare []string, depth int) string {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text := func() (text string) {
		for range random.IntN(3) {
			part := pick("id", "name", "value", "a b", " ", "é", "12", "2024-05-20", "acct-123456", "/srv/doc", "passengers", "\n", `"`, ":", "a long sentence of no interest")
			if random.IntN(12) == 0 {
				if part = pick(rare...); random.IntN(4) == 0 {
					part = strings.ToValidUTF8(part[:random.IntN(len(part))], "")
				}
				for part != "" && random.IntN(2) == 0 { // Respelled, it may be found by another anchor.
					at := random.IntN(len(part))
					put := pick("", " ", "  ", " - ", "-", "_", ".", "/", "+", "=", ":", "'", "\u00a0", "\u2013", "1", "a", "A")
					part = strings.ToValidUTF8(part[:at]+put+part[at+random.IntN(2):], "")
				}
			}
			text += part
		}
		return quote(text)
	}
	kind := random.IntN(8)
	if depth == 0 || depth < 3 && kind < 2 {
		var members []string
		for range random.IntN(4) {
			member := generatedJSON(random, rare, depth+1)
			if kind != 1 {
				member = text() + pick(":", ":", ": ", " : ") + member
			}
			members = append(members, member+pick("", "", " "))
		}
		if kind == 1 {
			return "[" + strings.Join(members, pick(",", ", ")) + "]"
		}
		return "{" + strings.Join(members, pick(",", ", ")) + "}"
	}
	if kind == 2 {
		return pick("1", "true", "null", "123456789", "1700000000000000", "-2.5e3", "4111111111111111")
	}
	return text()
}

func TestTheScreenLetsThroughOnlyWhatMaskingLeaves(t *testing.T) {
	rare := append(slices.Concat(slices.Collect(maps.Values(samples))...),
		"password", "p_w", "--token", "--token abc", "Cookie", "pin=1", "secret: x", "'pwd' : 1", "ssn 123456789", "Bearer abc123def456",
		"/keys/"+secretKey, "Bearer%09abc123def456", `pin\t=\t1`, "e['pwd'] = 1", "curl -u a:b",
		"://b:c@d", "tgk_"+strings.Repeat("a1", 16), "hooks.slack.com/services/T0/B0/"+random36[:9]+"/x/y/z/1/2/3/4/5/6/7/8",
		"4111 - 1111 - 1111 - 1111", "4111  1111  1111  1111", "4111.1111.1111.1111", "4111\u20091111\u202f1111\u20111111", "4111\u20131111\u20131111\u20131111",
		"4111\u202f1111 1111 1111", "4111\u20111111 1111 1111", "41111 11111 111111", "3782\u00a0822463\u00a010005", "4222 2222 22222", strings.Repeat("long text ", 40), "ｐｗｄ")
	slices.Sort(rare)
	random, s, passed, clean := rand.New(rand.NewPCG(1, 0)), newSearch(), 0, 0
	for range 100_000 {
		in, limit := generatedJSON(random, rare, 0), math.MaxInt
		if random.IntN(3) == 0 {
			limit = random.IntN(len(in) + 2)
		}
		whole, changed := s.mask(in, math.MaxInt, nil)
		if !changed {
			clean++
		}
		if s.leavesAlone(in, limit) {
			if passed++; whole[:min(limit, len(whole))] != in[:min(limit, len(in))] {
				t.Fatalf("up to %d, %s passes the screen, and is masked as %s", limit, in, whole)
			}
		}
	}
	if passed < clean*95/100 || clean > 90_000 {
		t.Errorf("%d pass the screen, and %d are clean", passed, clean)
	}
}
