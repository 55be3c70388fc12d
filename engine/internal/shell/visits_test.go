package shell

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// In these forms S is a statement, F a function, V a variable and W a word.
var (
	simpleForms = strings.Split(`F|F|F|F W|a && V=W|a && V=W|F W W|V=W|V=W|V=W|V=$V$V|V=${V#?}|V=${V%/*}|rm ${V:1} a|tee ${V%?}|rm $V a|rm $1 a|rm "$V"|tee $V|a $V|a > sda|cd /dev|cd /|shift|`+
		`set -- W|local V|local V=W|unset V|export V|readonly V|read V|a ${V:=W}|V=W F|return|break|eval F|sh|find .|`+
		`sh -c 'rm $V a'|trap F EXIT|alias a=rm|IFS=W|V=$(F)|V=$(echo $V)|echo W|F <<< 'rm -r a'|xargs rm --`, "|")
	compoundForms = []string{
		"S; S", "S; S", "S; S; S", "a && { S; }", "(S)", "{ S; } | { S; }", "{ S; } & a", "if a; then S; else S; fi", "while a; do S; done",
		"(a && V=W; S; a $V)", "for V in W W; do S; done", "for V in $(find .); do S; done", "case a in b) S;; c) S;& *) S;; esac", "a $( S )", "F() { S; }",
	}
	fillings = map[string][]string{"F": {"f", "g"}, "V": {"x", "x", "y"}, "W": {"a", "-r", "-", "r", "$x", "$y", "$1", "/dev/sda", "a-r", "a/dev/sda", "''"}}
	callee   = regexp.MustCompile(`\b[fg]\b`)
	blank    = regexp.MustCompile(`\b[SFVW]\b`)
)

func fillForm(random *rand.Rand, form string, depth int) string {
	return blank.ReplaceAllStringFunc(form, func(kind string) string {
		choices := fillings[kind]
		if kind == "S" {
			if choices = simpleForms; random.IntN(4) < depth {
				choices = compoundForms
			}
		}
		return fillForm(random, choices[random.IntN(len(choices))], depth-1)
	})
}

// findings returns all that a reading has learned, or nil if the script is too much to read.
func findings(text string, visits int) map[string]bool {
	defer func(usual int) { maxVisits = usual }(maxVisits)
	maxVisits = visits
	r := NewReader()
	defer r.Release()
	script := r.Read(text)
	if r.steps < 0 {
		return nil
	}
	found := map[string]bool{fmt.Sprint("unread: ", script.unread != "", ", traits: ", script.traits): true}
	for _, c := range script.commands {
		found[fmt.Sprintf("%s %q in %q", c.name, c.args, c.dir)] = true
	}
	return found
}

func TestSkippingHidesNothing(t *testing.T) {
	const scripts = 5000
	random, compared := rand.New(rand.NewPCG(1, 1)), 0
	for range scripts {
		// Recursion ends all skipping, so f calls nothing and g only f.
		f, g := fillForm(random, "S; S", 3), fillForm(random, "S; S", 3)
		script := fmt.Sprintf("f() { %s; }; g() { %s; }; ", callee.ReplaceAllString(f, "b"), callee.ReplaceAllString(g, "f")) +
			fillForm(random, "x=a; y=a; F; S; F; S; F; S", random.IntN(4))
		whole, skipping := findings(script, 0), findings(script, maxVisits)
		if whole == nil || skipping == nil {
			continue
		}
		compared++
		for finding := range whole {
			if !skipping[finding] {
				t.Errorf("skipping hides %s of: %s", finding, script)
				break
			}
		}
	}
	if compared < scripts*9/10 {
		t.Errorf("only %d scripts could be compared", compared)
	}
}
