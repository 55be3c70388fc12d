package shell

import (
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/testenv"
)

// readsAlike checks a line that the plain parser accepts against the full parser, and reports whether it did accept it.
func readsAlike(t *testing.T, line string) bool {
	t.Helper()
	plain := new(plainParser).parse(line)
	if plain == nil {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		t.Fatalf("%q is accepted, but: %v", line, err)
	}
	var scripts []Script
	for _, stmts := range [][]*syntax.Stmt{plain, file.Stmts} {
		r := NewReader()
		defer r.Release()
		r.start([]string{line})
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
	f.Fuzz(func(t *testing.T, line string) { readsAlike(t, line) })
}
