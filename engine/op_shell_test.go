package engine_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

const shellPreset = "presets: [block_destructive_shell]"

// shellCall is a call whose command is a script or a list.
func shellCall(tb testing.TB, command any) engine.Call {
	tb.Helper()
	var arguments strings.Builder
	encoder := json.NewEncoder(&arguments)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]any{"command": command}); err != nil {
		tb.Fatal(err)
	}
	return engine.Call{Tool: "shell.exec", Arguments: arguments.String()}
}

// shellOutcome names the preset's answer as the sections of testdata/shell do.
func shellOutcome(d engine.Decision) string {
	switch {
	case d.Verdict.Passes():
		return "ordinary"
	case d.ReasonCode == engine.CodeUndecidableArgument && d.RuleLabel() != "unreadable script":
		return "undecidable"
	}
	return d.RuleLabel()
}

type shellSample struct{ script, outcome string }

func shellSamples(tb testing.TB) (samples []shellSample) {
	tb.Helper()
	controls := strings.NewReplacer("␤", "\n", "␍", "\r", "␀", "\x00")
	for _, file := range []string{"testdata/shell/stopped.txt", "testdata/shell/ordinary.txt", "testdata/shell/operators.txt"} {
		text, err := os.ReadFile(file)
		if err != nil {
			tb.Fatal(err)
		}
		for _, section := range strings.Split(string(text), "\n== ")[1:] {
			lines := strings.Split(strings.TrimSpace(section), "\n")
			for _, line := range lines[1:] {
				samples = append(samples, shellSample{controls.Replace(line), lines[0]})
			}
		}
	}
	if len(samples) == 0 {
		tb.Fatal("no samples")
	}
	return samples
}

func TestShellPresetDecidesEachConstruct(t *testing.T) {
	p := load(t, shellPreset)
	for _, sample := range shellSamples(t) {
		if d := p.Decide(shellCall(t, sample.script)); shellOutcome(d) != sample.outcome {
			t.Errorf("%q: got %s (%s), want %s", sample.script, shellOutcome(d), d.Reason, sample.outcome)
		}
	}
}

func TestShellDenialsQuoteNoArgument(t *testing.T) {
	p := load(t, shellPreset)
	for _, script := range []string{"rm -r SECRET", "SECRET 'open", "$SECRET", "rm $(SECRET)", "SECRET | sh", "cat > /dev/SECRET"} {
		if d := p.Decide(shellCall(t, script)); d.Verdict != engine.Deny || strings.Contains(fmt.Sprint(d.Reason, d.Message, d.RiskFactors), "SECRET") {
			t.Errorf("%q: %+v", script, d)
		}
	}
}

func TestShellDenialsNameTheArgument(t *testing.T) {
	const anywhere = "$..['command','cmd','script','commands']"
	p := load(t, shellPreset)
	for arguments, path := range map[string]string{
		`{"command":"rm -r x","description":"a"}`: "$.command",
		`{"cmd":["git","reset","--hard"]}`:        "$.cmd",
		`{"script":"a | sh"}`:                     "$.script",
		`{"action":{"command":"rm -r x"}}`:        anywhere,
		`{"command":"ls","cmd":"rm -r x"}`:        anywhere,
		`{"command":"ls","CMD":"ls"}`:             anywhere,
	} {
		d := p.Decide(engine.Call{Tool: "Bash", Arguments: arguments})
		if !slices.Contains(d.RiskFactors, "argument:"+path) || !strings.Contains(d.Reason, path) || !strings.Contains(d.Message, path) {
			t.Errorf("%s: got %+v, want %s", arguments, d, path)
		}
	}
}

func TestShellReadsLists(t *testing.T) {
	p := load(t, shellPreset)
	for _, tt := range []struct {
		command any
		want    string
	}{
		{[]string{"rm", "-rf", "x"}, "recursive rm"},
		{[]string{"rm -rf x"}, "recursive rm"},
		{[]string{"cd x", "rm -rf y"}, "recursive rm"},
		{[]any{"timeout", 5, "rm", "-r", "x"}, "recursive rm"},
		{[]string{"rm", "$(a)", "a;rm -r b", "it's"}, "ordinary"},
		{[]string{}, "ordinary"},
		{[]any{"rm", []string{"-r"}}, "unreadable script"},
		{map[string]string{"run": "ls"}, "unreadable script"},
		{true, "unreadable script"},
	} {
		if got := shellOutcome(p.Decide(shellCall(t, tt.command))); got != tt.want {
			t.Errorf("%v: got %s, want %s", tt.command, got, tt.want)
		}
	}
}

func TestShellKeepsTheScriptsOfACallApart(t *testing.T) {
	p := load(t, shellPreset)
	for arguments, want := range map[string]string{
		`{"command":"F=-r","cmd":"rm $F","script":"ls"}`:             "ordinary",
		`{"command":"ls","cmd":"pwd","script":"git clean -f"}`:       "git clean -f",
		`{"command":"git reset --hard","cmd":"$a","script":"ls -l"}`: "git reset --hard",
		`{"commands":["F=-r","rm $F x"]}`:                            "recursive rm",
	} {
		if got := shellOutcome(p.Decide(engine.Call{Tool: "Bash", Arguments: arguments})); got != want {
			t.Errorf("%s: got %s, want %s", arguments, got, want)
		}
	}
}

// TestShellPatterns holds each script against one pattern in all four kinds of rule.
func TestShellPatterns(t *testing.T) {
	// What a deny, a deny with not, an allow and an allow with not make of each kind of script.
	const (
		matches     = "true false true false"
		other       = "false true false true"
		against     = "true true false false"
		mixed       = against
		empty       = "false false false false"
		undecidable = "doubt doubt false false"
	)
	for pattern, scripts := range map[string]map[string]string{
		`{program: ls}`: {
			"ls -l $X *.go 2>&1 >/dev/null <a": matches, "for f in a b; do ls $f; done": matches, "cat a": other, "": empty, "# a": empty,
			"ls; cat": mixed, "sudo ls": mixed, "time ls": mixed, "A=b; ls": mixed, "ls $(cat)": mixed, "for PATH in a; do ls; done": mixed,
			"ls ${PATH:=a}": mixed, "ls; > a": mixed, "ls() { cat; }; ls": mixed,
			"./ls": against, "LS": against, "A=b ls": against, "ls > a": against, "{ ls; } >> a": against, "ls >& a": against, "ls <> a": against,
			"$a": undecidable, "ls '": undecidable,
		},
		`{program: "python*"}`: {"python3.12 a": matches, "ipython": other},
		`{program: git, subcommand: [status, stash list]}`: {
			"git status -s": matches, "git stash list": matches, "git stash drop": other, "git": other, "git -C status push": other, "git log status": other,
			"git -C a status": against, "git --no-pager status": against, "git $A": undecidable,
		},
		`{program: npm, subcommand: publish}`:   {"npm publish": matches, "npm --prefix a publish": against, "npm run publish": other},
		`{program: cargo, subcommand: publish}`: {"cargo +nightly publish": against},
		`{program: git, subcommand: commit, flags: [-n, --no-verify]}`: {
			"git commit -anm a": matches, "git commit --no-veri": matches, "git commit -mn": other, "git commit -m -n": other, "git commit -- -n": other,
			`git commit -m "$A" $B`: other, "git commit -$A": undecidable,
		},
		`{program: git, subcommand: push, flags: --force-with-lease}`: {"git push --force-with-lease=a": matches, "git push --force": other},
		`{program: kubectl, subcommand: apply, flags: --dry-run}`:     {"kubectl apply --dry-run=client": matches, "kubectl apply --dry-run=none": against},
		`{program: terraform, flags: -auto-approve}`: {
			"terraform apply -auto-approve": matches, "terraform apply --auto-approve": matches, "terraform apply -auto-approve=true": matches, "terraform plan -out a": other,
		},
		`{program: rm, flags: -rf}`: {"rm -f a -r": matches, "rm -r a": other},
		`{program: rm, operands: [dist, "build/*", "*.o"]}`: {
			"rm -rf dist ./dist/ build/a *.o build/*": matches, "rm -r src": other, "rm -r": other, "rm -r $A": other,
			"rm dist src": against, "rm dist $A": against, "rm build/../..": against, "rm build/$A": against, "rm build/.*": against, "rm dist -- -a": against,
		},
		`{program: cat, operands: [/etc/shadow, "~/.ssh/*"]}`: {
			"cat /etc//shadow": matches, "cat $HOME/.ssh/id": matches, "cat /etc/*.conf": other, "cat /etc/shado?": against, "cat /tmp/../etc/shadow": against,
		},
		`{program: export, operands: "LD_*"}`: {"export LD_PRELOAD=a": matches, "export A=LD_B": other},
		`[fork_bomb, device_write]`:           {"a > /dev/sda": matches, "a > /dev/null": other},
	} {
		var policies []*engine.Policy
		for _, rule := range []struct{ verdict, not string }{{"deny", "false"}, {"deny", "true"}, {"allow", "false"}, {"allow", "true"}} {
			policies = append(policies, load(t, fmt.Sprintf(
				"{verdict: %s, args_match: {clauses: [{path: $.command, op: shell, not: %s, value: %s}]}}", rule.verdict, rule.not, pattern)))
		}
		for script, want := range scripts {
			var got []string
			for _, p := range policies {
				got = append(got, map[string]string{
					engine.CodeRuleMatched: "true", engine.CodeDefaultVerdict: "false", engine.CodeUndecidableArgument: "doubt",
				}[p.Decide(shellCall(t, script)).ReasonCode])
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s on %q: got %v, want %s", pattern, script, got, want)
			}
		}
	}
}

func TestShellPatternMistakesAreReported(t *testing.T) {
	for value, want := range map[string]string{
		`rm`:                                 "not a built-in command pattern",
		`[]`:                                 "empty list",
		`5`:                                  "must be an object",
		`{flags: -r}`:                        `needs "program"`,
		`{program: rm, flag: -r}`:            `unknown field "flag"`,
		`{program: /bin/rm}`:                 "without its folder",
		`{program: git push}`:                "without its folder or arguments",
		`{program: rm, flags: [r]}`:          "with its dashes",
		`{program: git, subcommand: "a -f"}`: "not flags",
	} {
		_, err := engine.Load("p.yaml", []byte("{verdict: deny, args_match: {clauses: [{path: $.a, op: shell, value: "+value+"}]}}"))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}

// hostileScripts build scripts of about n repeats that could cost more than their size.
var hostileScripts = map[string]func(n int) string{
	"subshells":     func(n int) string { return strings.Repeat("( ", n) + "a" + strings.Repeat(" )", n) },
	"substitutions": func(n int) string { return strings.Repeat("a $(", n) + "a" + strings.Repeat(")", n) },
	"defaults":      func(n int) string { return "a " + strings.Repeat("${a:-", n) + strings.Repeat("}", n) },
	"arithmetic":    func(n int) string { return "a $((" + strings.Repeat("1+", n) + "1))" },
	"branches":      func(n int) string { return strings.Repeat("if a; then b=$b.; ", n) + strings.Repeat("fi; ", n) },
	"loops":         func(n int) string { return strings.Repeat("while a; do b=$b.; ", n) + strings.Repeat("done; ", n) },
	"wrappers":      func(n int) string { return strings.Repeat("sudo --x ", n) + "a" },
	"evals":         func(n int) string { return strings.Repeat("eval ", n) + "a" },
	"braces":        func(n int) string { return "a " + strings.Repeat("{a,b}", n) },
	"doubling":      func(n int) string { return "a=a; " + strings.Repeat("a=$a$a; ", n) + "$a" },
	"cases":         func(n int) string { return "case a in " + strings.Repeat("a) b=1;& ", n) + "esac; $b" },
	"calls": func(n int) string {
		var script strings.Builder
		for i := range n {
			fmt.Fprintf(&script, "f%d() { f%d; f%[2]d; }; ", i, i+1)
		}
		return script.String()
	},
}

func TestShellLimitsAreUndecidable(t *testing.T) {
	p := load(t, shellPreset)
	for name, build := range hostileScripts {
		for _, n := range []int{300, 20_000} {
			if d := p.Decide(shellCall(t, build(n))); shellOutcome(d) != "unreadable script" {
				t.Errorf("%s, %d times: %+v", name, n, d)
			}
		}
	}
	if d := p.Decide(shellCall(t, strings.Repeat("(", 4<<20-100))); shellOutcome(d) != "unreadable script" {
		t.Errorf("4 MiB of brackets: %+v", d)
	}
}

func TestShellReadsLongScriptsToTheEnd(t *testing.T) {
	p := load(t, shellPreset)
	for _, unit := range []string{"ls -l a\n", "a && ", "a | ", "a=b; ", "for f in a b c; do rm $f; done\n"} {
		long := strings.Repeat(unit, 5000)
		for last, want := range map[string]string{"rm x": "ordinary", "rm -r x": "recursive rm"} {
			if d := p.Decide(shellCall(t, long+last)); shellOutcome(d) != want {
				t.Errorf("%q many times, then %q: %+v", unit, last, d)
			}
		}
	}
}

// FuzzShell checks that no script upsets the reader or the next call, and that
// none can hide a destructive command written before it.
func FuzzShell(f *testing.F) {
	for _, sample := range shellSamples(f) {
		f.Add(sample.script)
	}
	p := load(f, shellPreset)
	f.Fuzz(func(t *testing.T, script string) {
		first := p.Decide(shellCall(t, script))
		if d := p.Decide(shellCall(t, "rm -r x\n"+script)); d.Verdict != engine.Deny {
			t.Errorf("a leading rm -r passed: %+v", d)
		}
		if again := p.Decide(shellCall(t, script)); again.Reason != first.Reason {
			t.Errorf("first %q, then %q", first.Reason, again.Reason)
		}
		p.Decide(shellCall(t, strings.Fields(script)))
	})
}
