package glob_test

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine/internal/glob"
)

func FuzzMatchAgreesWithRegexp(f *testing.F) {
	for _, seed := range [][2]string{
		{"*", ""}, {"a*a", "a"}, {"a*a", "aa"}, {"*.admin.*", "x.admin.y"}, {"a?[b]", "axb"},
		{"**a**b", "ab"}, {"*ab*bc*", "abc"}, {"db.*.get*", "db..get"}, {"a*b*b", "ab"}, {"", "a"},
	} {
		f.Add(seed[0], seed[1])
	}
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(name) {
			return
		}
		re := regexp.MustCompile(`(?s)\A` + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, `.*`) + `\z`)
		g := glob.Compile(pattern)
		got := g.Match(name)
		if want := re.MatchString(name); got != want {
			t.Fatalf("%q on %q: got %v, want %v", pattern, name, got, want)
		}
		// The index finds a glob by these parts, so a match must have them all.
		if got && (!strings.HasPrefix(name, g.Prefix()) || !strings.HasSuffix(name, g.Suffix()) || !strings.Contains(name, g.Infix())) {
			t.Fatalf("%q matches %q, which lacks one of its literal parts", pattern, name)
		}
	})
}
