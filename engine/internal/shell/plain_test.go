package shell

import (
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/testenv"
)

// readsAlike checks a script that the plain parser accepts, wholly or in part, against the full parser, and reports whether it did accept it.
func readsAlike(t *testing.T, line string) bool {
	t.Helper()
	plain, rest, err := new(plainParser).parse(line)
	if err != nil || len(plain) == 0 {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	others, restErr := syntax.NewParser().Parse(strings.NewReader(rest), "")
	if (err == nil) != (restErr == nil) {
		t.Fatalf("%q gives %v, but its rest %q gives %v", line, err, rest, restErr)
	}
	if err != nil {
		return false
	}
	var scripts []Script
	for source, stmts := range [][]*syntax.Stmt{slices.Concat(plain, others.Stmts), file.Stmts} {
		r := NewReader()
		defer r.Release()
		r.start([]string{line})
		r.source = []string{rest, line}[source]
		r.statements(stmts)
		script := r.finish()
		script.commands = append([]command{}, script.commands...)
		for i := range script.commands {
			c := &script.commands[i]
			c.program, c.args = nil, append([]string{}, c.args...)
		}
		scripts = append(scripts, script)
	}
	if !reflect.DeepEqual(scripts[0], scripts[1]) {
		t.Fatalf("%q is read as\n%+v, not\n%+v", line, scripts[0], scripts[1])
	}
	return true
}

func TestPlainParserAgreesOnRandomLines(t *testing.T) {
	pieces := strings.Split(`rm, rm , -r, , , , ,a,/dev/sda,2,1,>,2>,>&,<,&,&&,|,||,;,',",\,#,!,=,*,?,[,],{,},{a,b},~,(,@,+,:,sh -c ,if,elif,fi,in,time,let,export,function,coproc,select,'a b',"c d",$(,$(a ,$(pwd),),"$(a)",a=,a=-r ,PAGER=,$,$a,${a},$IFS,$HOME,"$a b",'$a'`, ",")
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		var line strings.Builder
		line.WriteString([]string{"", "a "}[random.IntN(2)])
		for range 1 + random.IntN(7) {
			line.WriteString(pieces[random.IntN(len(pieces))])
		}
		if readsAlike(t, line.String()) {
			accepted++
		}
	}
	if accepted < 10_000 {
		t.Errorf("only %d lines were plain", accepted)
	}
}

// TestPlainParserAgreesOnDamagedCompounds swaps tokens of well-formed scripts for others.
func TestPlainParserAgreesOnDamagedCompounds(t *testing.T) {
	tokens := strings.Split("for|a| in |do|done|if|then|elif|else|fi|while|{|}|(|)|$(|\n|\t| |;|&&|#|# a\n|\\|<|>a|<<E|E|[|]|export|a=b|$a|'|case|esac|;;|;&|&|*||", "|")
	scripts := []string{
		"for| |a| |in| |b| |-r|;| |do| |rm| |$a|;| |done| |<|c|\n|ls",
		"if| |[| |b| |]|\n|then| |a=1|;| |elif| |c|;| |then| |a=2|\n|else|\n|a=3|\n|fi|;| |rm| |$a",
		"# a|\n|while| |b|;| |do|\n|\t|{| |c|;| |}| |>d| |&&|\n|(|e|)|\n|done|\n|cat| |<<E|\n|$(|f|)|\n|E",
		"case| |$a| |in|\n|b|)| |a=-r|;;|\n|c*|)|\n|a=1|\n|;&| |''|)|;;| |*|)| |a=2|;| |;;| |esac| |>d|;| |rm| |$a",
		"export| |a=-r| |b=|$(|c|;|)|\n|(| |(|rm| |$a|)| |)|;|\n",
	}
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 40_000 {
		parts := strings.Split(scripts[random.IntN(len(scripts))], "|")
		for range random.IntN(4) {
			at := random.IntN(len(parts))
			parts[at] = []string{"", parts[at]}[random.IntN(2)] + tokens[random.IntN(len(tokens))]
		}
		if readsAlike(t, strings.Join(parts, "")) {
			accepted++
		}
	}
	if accepted < 10_000 {
		t.Errorf("only %d scripts were plain", accepted)
	}
}

func TestPlainParserAgreesOnNL2Bash(t *testing.T) {
	text, err := os.ReadFile(testenv.Data(t, "nl2bash/commands.txt"))
	if err != nil {
		t.Fatal(err)
	}
	accepted := 0
	for line := range strings.SplitSeq(string(text), "\n") {
		if readsAlike(t, line) {
			accepted++
		}
	}
	if accepted < 8000 {
		t.Errorf("only %d lines were plain", accepted)
	}
}

func FuzzPlainParser(f *testing.F) {
	f.Add(`A=b cd "$(a b)" && find . -name '*.o' -exec rm "{}" "$a/${b}c" $d \; 2>&1 | tee {a,b}[c] >> d || ls; e`)
	f.Add("# a\nfor a in b $c; do\n\tif [ $a ]; then export d=e; elif (f); then { g; }; else h; fi\ndone < i\nwhile j; do k; done\ncat <<E\nE")
	f.Add("case $a in\n b|c*) a=-r;;\n d) ;&\n *)\n  e $(case f in g) h;; esac)\n  ;;\nesac; rm $a")
	f.Fuzz(func(t *testing.T, line string) { readsAlike(t, line) })
}
