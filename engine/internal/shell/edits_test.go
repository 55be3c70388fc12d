package shell

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

func randomText(random *rand.Rand, least, most int, pieces ...string) string {
	var text strings.Builder
	for range least + random.IntN(most-least+1) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomOperator(random *rand.Rand) string {
	glob := randomText(random, 1, 3, "a", "b", "-", ".", "*", "?", "[ab]", "[!a]", `\/`, `"a"`)
	switch random.IntN(6) {
	case 0:
		return fmt.Sprintf(":%d:%d", random.IntN(4), random.IntN(4))
	case 1:
		return randomText(random, 1, 1, ":1", ":3", "^", "^^", ",,", "^^[ab]", "@U", "@L")
	case 2:
		return randomText(random, 1, 1, "/", "//") + glob + "/" + randomText(random, 0, 2, "c", "-")
	}
	return randomText(random, 1, 1, "#", "##", "%", "%%") + glob
}

// expansions returns each word that the reader makes of "${x<operator>}".
func expansions(value, operator string) (words []string) {
	r := NewReader()
	defer r.Release()
	for _, c := range r.Read(fmt.Sprintf(`x=%s; a "${x%s}"`, value, operator)).commands {
		words = append(words, c.args...)
	}
	return words
}

// libraryExpansion is what the parser's own library makes of it.
func libraryExpansion(t *testing.T, value, operator string) string {
	t.Helper()
	word, err := syntax.NewParser().Document(strings.NewReader("${x" + operator + "}"))
	if err != nil {
		t.Fatal(err)
	}
	text, err := expand.Literal(&expand.Config{Env: expand.ListEnviron("x=" + value)}, word)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestOperatorsOnKnownValuesAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		value, operator := randomText(random, 1, 6, "a", "b", "-", ".", "/"), randomOperator(random)
		if got, want := expansions(value, operator), libraryExpansion(t, value, operator); !slices.Equal(got, []string{want}) {
			t.Fatalf("x=%s, ${x%s}: got %q, want %q", value, operator, got, want)
		}
	}
}

func TestOperatorsOnPartlyKnownValuesCoverTheResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for range 10_000 {
		part := func() string { return randomText(random, 0, 3, "a", "b", "-", ".", "/") }
		head, unknown, tail, operator := part(), "a"+part(), part(), randomOperator(random)
		got, want := expansions(head+"$(b)"+tail, operator), libraryExpansion(t, head+unknown+tail, operator)
		if !slices.ContainsFunc(got, func(word string) bool {
			before, after := knownHead(word), knownTail(word)
			return word == want || before != word && len(before+after) <= len(want) && strings.HasPrefix(want, before) && strings.HasSuffix(want, after)
		}) {
			t.Fatalf("x=%s<%s>%s, ${x%s}: %q does not cover %q", head, unknown, tail, operator, got, want)
		}
	}
}

func TestWorkOfOperatorsFollowsLength(t *testing.T) {
	for _, unit := range []string{"for f in a.c b.c; do mv $f ${f%.*}.o; done\n", "x=a/b; a ${x##*/} ${x//[ab]/c} ${x:1} ${x^^}\n"} {
		if w := measure(strings.Repeat(unit, 5000)); w.unread != "" {
			t.Errorf("%q many times: %+v", unit, w)
		}
	}
	long := strings.Repeat("a", 100_000)
	for _, operator := range []string{"//a/$x", "//?/$x", "//@(a|a*b)", "/*/" + strings.Repeat("&", 1000), "%" + strings.Repeat("*a", 120)} {
		if w := measure("x=" + long + "; a ${x" + operator + "}"); w.unread != causeLimit {
			t.Errorf("%.20s: %+v", operator, w)
		}
	}
}

func TestALongOperatorIsPaidForAtEachUse(t *testing.T) {
	const n = 20_000
	word, list, long := strings.Repeat("a", n), "("+strings.Repeat("$a ", n)+")", strings.Repeat("b", n)
	for value, operators := range map[string][]string{word: {"^^" + long, "^^" + long + "*"}, list: {"#" + long + "*", "/c/" + long}} {
		for _, operator := range operators {
			if w := measure("x=" + value + "; a ${x[@]" + operator + "}"); w.unread != causeLimit {
				t.Errorf("%.9s, %.9s: %+v", value, operator, w)
			}
		}
	}
}
