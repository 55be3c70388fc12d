package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// respeller writes one command in many ways that a shell reads alike.
type respeller struct {
	*rand.Rand
	variables int
	// assignments must run before the words written so far.
	assignments string
}

// plainCommand is a command whose flags may come in any order, before or after its operands.
type plainCommand struct{ head, flags, operands, outcome string }

var plainCommands = []plainCommand{
	{"rm", "-r -f -v", "/srv/d", "recursive rm"},
	{"rm", "--recursive -f", "a b", "recursive rm"},
	{"find . -type f -delete", "", "", "find that deletes"},
	{"shred", "-u -z", "a", "disk wipe"},
	{"dd", "", "if=a of=/dev/sda", "write to a device"},
	{"chmod", "-R -v", "777 /", "recursive chmod or chown of /"},
	{"git push", "-u -f -q", "origin main", "git push --force"},
	{"git -C a reset", "--hard -q", "main", "git reset --hard"},
	{"git clean", "-d -x -f", "", "git clean -f"},
	{"rm", "-f -v", "a-r b", "ordinary"},
	{"echo rm", "-r -f", "/", "ordinary"},
	{"grep", "-r -n", "rm src", "ordinary"},
	{"find . -name -delete", "", "", "ordinary"},
	{"dd", "", "if=/dev/sda of=a", "ordinary"},
	{"chmod", "-R -v", "755 /srv/d", "ordinary"},
	{"git push", "-u --force-with-lease", "origin main", "ordinary"},
	{"git rm", "-r --cached", "dist", "ordinary"},
	{"git clean", "-d -x -n", "", "ordinary"},
}

func (s *respeller) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

func (s *respeller) argv(c plainCommand) []string {
	var flags []string
	given := strings.Fields(c.flags)
	for _, i := range s.Perm(len(given)) {
		flag, last := given[i], len(flags)-1
		switch {
		case len(flag) == 2 && last >= 0 && flags[last][1] != '-' && s.IntN(2) == 0:
			flags[last] += flag[1:]
		case len(flag) > 2:
			flags = append(flags, flag[:len(flag)-s.IntN(2)])
		default:
			flags = append(flags, flag)
		}
	}
	before := s.IntN(len(flags) + 1)
	return slices.Concat(strings.Fields(c.head), flags[:before], strings.Fields(c.operands), flags[before:])
}

func singleQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var escapeInQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`")

func (s *respeller) word(text string) string {
	plain := !strings.ContainsAny(text, " \t\n'\"\\$`;&|<>(){}*?[#!~")
	switch s.IntN(9) {
	case 0:
		return `"` + escapeInQuotes.Replace(text) + `"`
	case 1:
		var escaped strings.Builder
		for _, c := range []byte(text) {
			fmt.Fprintf(&escaped, s.oneOf(`\x%02x`, `\%03o`), c)
		}
		return "$'" + escaped.String() + "'"
	case 2:
		if cut := s.IntN(len(text) + 1); cut > 0 && cut < len(text) {
			return s.word(text[:cut]) + s.oneOf("", "''", `""`, "\\\n") + s.word(text[cut:])
		}
	case 3:
		s.variables++
		s.assignments += fmt.Sprintf("%sv%d=%s; ", s.oneOf("", "export "), s.variables, singleQuote(text))
		return fmt.Sprintf(`"${v%d}"`, s.variables)
	case 4:
		if plain {
			return `\` + text
		}
	case 5, 6, 7:
		if plain {
			return text
		}
	}
	return singleQuote(text)
}

func (s *respeller) script(argv []string, depth int) string {
	for range s.IntN(3) {
		wrapper := s.oneOf("sudo", "sudo -u root --", "doas", "env A=b", "env -i", "nice -n 5", "timeout -s KILL 5", "nohup", "setsid -f",
			"stdbuf -oL", "command", "flock lock", "chroot /mnt", "busybox", "docker exec -it box", "kubectl exec pod --", "watch -x")
		argv = append(strings.Fields(wrapper), argv...)
	}
	var line string
	for i, word := range argv {
		if i > 0 {
			line += s.oneOf(" ", " ", "  ", "\t", " \\\n ")
		}
		line += s.word(word)
	}
	line, s.assignments = s.assignments+line, ""
	for range s.IntN(3) {
		line = strings.Replace(s.oneOf("{ @; }", "( @ )", "true && { @; }", "ls\n@", "if a; then @; fi", "if a; then b; else\n@\nfi",
			"for i in 1 2; do @; done", "while a; do @; done", "case a in b) c;; *) @;; esac", "echo \"$( @ )\"", "a=$( @ )", "cat <( @ )",
			"ls | { @; }", "{ @; } 2>/dev/null", "{ @; } & wait", "# note\n@", "time { @; }"), "@", line, 1)
	}
	if depth == 0 {
		return line
	}
	if s.IntN(5) == 0 {
		return fmt.Sprintf(s.oneOf("f%d() { %s\n}; f%[1]d", "bash <<'END%d'\n%s\nEND%[1]d"), depth, line)
	}
	shell := s.oneOf("sh -c", "bash -lc", "zsh -e -c", "su root -c", "ssh -p 22 host", "flock lock -c", "watch -n 1")
	return s.script(append(strings.Fields(shell), line), depth-1)
}

// TestOddArgumentsToKnownProgramsAreDecided reaches the corners of option parsing, which a byte-wise fuzzer is slow to find.
func TestOddArgumentsToKnownProgramsAreDecided(t *testing.T) {
	p := load(t, shellPreset)
	var programs, words []string
	for _, sample := range shellSamples(t) {
		fields := strings.Fields(sample.script)
		programs = append(programs, fields[0], strings.Join(fields[:min(2, len(fields))], " "))
		words = append(words, fields...)
	}
	unbalanced := func(word string) bool { return strings.ContainsAny(word, "'\"`(){}<#\\\x00") }
	programs, words = slices.DeleteFunc(programs, unbalanced), slices.DeleteFunc(words, unbalanced)
	odd := strings.Fields(`- -- -= --= = '' "$(a)" $(a) $A "$A" * -$A -é {} \; + ::: -c -I -S -v -o -exec --entrypoint`)
	s := respeller{Rand: rand.New(rand.NewPCG(1, 0))}
	for range 30_000 {
		line := []string{s.oneOf(programs...)}
		for range s.IntN(5) {
			line = append(line, s.oneOf(s.oneOf(words...), s.oneOf(odd...)))
		}
		script := strings.Join(line, " ") + "\nrm -r x"
		if d := p.Decide(shellCall(t, script)); d.Verdict.Passes() {
			t.Fatalf("%q passes", script)
		}
	}
}

func TestRespellingNeverChangesTheShellVerdict(t *testing.T) {
	p := load(t, shellPreset)
	for seed := range uint64(10_000) {
		s := respeller{Rand: rand.New(rand.NewPCG(seed, 0))}
		c := plainCommands[s.IntN(len(plainCommands))]
		script := s.script(s.argv(c), s.IntN(3))
		if d := p.Decide(shellCall(t, script)); shellOutcome(d) != c.outcome {
			t.Fatalf("seed %d: got %s (%s), want %s:\n%s", seed, shellOutcome(d), d.Reason, c.outcome, script)
		}
	}
}
