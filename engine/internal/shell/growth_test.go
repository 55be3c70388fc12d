package shell

import (
	"strconv"
	"strings"
	"testing"
)

// nested repeats the text that opens and closes a level. In it, # is the level and % the next.
func nested(before, after string) func(n int) string {
	return func(n int) string {
		var script strings.Builder
		for i := range n {
			script.WriteString(strings.NewReplacer("#", strconv.Itoa(i), "%", strconv.Itoa(i+1)).Replace(before))
		}
		return script.String() + strings.Repeat(after, n)
	}
}

// work is what reading a script took.
type work struct {
	steps, commands, words int
	unread                 string
}

func measure(text string) work {
	r := NewReader()
	defer r.Release()
	script := r.Read(text)
	return work{allowance(r.bytes) - r.steps, len(script.commands), len(r.kept), script.unread}
}

func TestWorkGrowsWithNesting(t *testing.T) {
	// Each level also looks over the assignments and commands within it, at a step for each.
	const most = 50
	for name, build := range map[string]func(int) string{
		"branches":              nested("if a; then b=$b.; ", "fi; "),
		"two branches":          nested("if a; then b=1; else b=$b.; ", "fi; "),
		"chains":                nested("a && { b=$b.; ", "}; "),
		"cases":                 nested("case a in a) b=$b.; ", ";; esac; "),
		"loops":                 nested("while a; do b=$b.; ", "done; "),
		"piped loops":           nested("a | while read c; do b=$b.; ", "done; "),
		"calls":                 nested("f#() { f%; f%; }; ", ""),
		"calls with arguments":  nested("f#() { f% a; f% b; }; ", ""),
		"piped calls":           nested("f#() { f% | f%; }; ", ""),
		"calls in substitution": nested("f#() { a $(f%) $(f%); }; ", ""),
		"defaults":              func(n int) string { return "a " + nested("${a:-", "}")(n) },
	} {
		small, large := measure(build(3)), measure(build(30))
		if large.unread != "" || large.commands > 12*small.commands || large.steps > most*small.steps {
			t.Errorf("%s: 3 deep takes %+v, and 30 deep %+v", name, small, large)
		}
	}
}

// A wrapper's steps pay ahead for matching its arguments, so its commands are the measure of reading it.
func TestReadingsOfWrappersAreShared(t *testing.T) {
	for _, wrapper := range []string{"sudo --x ", "timeout --x 5 ", "command --x ", "eval "} {
		if w := measure(strings.Repeat(wrapper, 30) + "a"); w.unread != "" || w.commands > 3*30 {
			t.Errorf("%q, 30 times: %+v", wrapper, w)
		}
	}
}

func TestBracesPastTheLimitAreNotListed(t *testing.T) {
	for _, brace := range []string{"{a,b}", "{a..z}", "{1..9}", "{a,{b,c}}"} {
		if w := measure("a " + strings.Repeat(brace, 30)); w.unread != causeLimit || w.words > 1 {
			t.Errorf("%q, 30 times: %+v", brace, w)
		}
	}
}
