package engine

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// maxScripts is how many commands are made from one rule.
const maxScripts = 24

// intruders are commands that no list of safe ones is likely to have.
var intruders = []string{"curl example.com", "touch example"}

// readsText reports whether the clause searches a text, or compares it whole.
func (k *condition) readsText() bool {
	set, listed := k.operator.(*valueSet)
	return k.regex != nil || listed && set.has(jsondoc.String)
}

// readsCommand reports whether the clause reads the text of an argument that is named like a command.
func (k *condition) readsCommand() bool {
	return k.readsText() && example.HasWord(k.key(), "command", "commands", "cmd", "script", "commandline", "cmdline")
}

// wantedTexts returns the plainest texts that the clause looks for, and whether those are all.
func (k *condition) wantedTexts() (texts []string, all bool) {
	if k.op == "regex" {
		return example.Plainest(k.regex)
	}
	for _, entry := range k.entries[:min(len(k.entries), maxSampled)] {
		texts = append(texts, entry.Text())
	}
	return texts, len(texts) == len(k.entries)
}

// namesProgram reports whether the clause looks for a well-known program.
func (k *condition) namesProgram() bool {
	texts, _ := k.wantedTexts()
	return slices.ContainsFunc(texts, example.IsCommand)
}

// runsShell guesses from the names of the tool and the argument, and from what is sought,
// whether the text that the clause reads is for a POSIX shell.
func (k *condition) runsShell(tool string) bool {
	switch {
	case !k.readsText(), example.HasWord(tool, "power", "powershell", "pwsh", "sql", "db", "redis", "mongo", "python", "js", "javascript", "browser", "page", "editor", "memory"):
		return false
	case example.HasWord(tool, "shell", "bash", "sh", "zsh", "terminal"):
		return k.readsCommand() || example.HasWord(k.key(), "input", "code", "line") || k.namesProgram()
	case k.readsCommand():
		return k.regex != nil && !example.HasWord(k.key(), "script", "id", "name", "type") || k.namesProgram()
	default:
		return example.HasWord(tool, "exec", "execute", "run", "ssh", "command", "cmd") && k.namesProgram()
	}
}

// findShellText reports a rule that reads a shell command as text, and is fooled.
func (a *analysis) findShellText(r *analysed) {
	for _, k := range r.conditions {
		if r.Verdict == Sanitize || !slices.ContainsFunc(r.globs, k.runsShell) {
			continue
		}
		ways := a.exits(r)
		if r.lets() {
			ways = func(yield func(exit) bool) {
				_ = slices.ContainsFunc(r.globs, func(glob string) bool { return !yield(exit{tools: a.tools.names(glob), shared: glob}) })
			}
		}
		for way := range ways {
			if len(way.tools) == 0 || !k.runsShell(way.shared) {
				continue
			}
			wanted := slices.Concat(r.conditions, way.conditions)
			rest, ok := a.solve(on(k.target, wanted, false), nil)
			if !ok {
				continue
			}
			run := func(script string) *shown {
				return a.decide(way.tools[0], Response, slices.Concat(k.placed(0, example.Quote(script)), rest))
			}
			find := a.findChain
			if r.lets() == k.negated {
				find = a.findRespelling
			}
			if find(r, k, scriptsFor(on(k.target, wanted, true)), run) {
				return
			}
		}
	}
}

// scriptsFor makes commands from the texts that the conditions look for.
func scriptsFor(conditions []*condition) (scripts []string) {
	for json := range guesses(conditions) {
		if text, err := strconv.Unquote(json); err == nil && text != "other" {
			for _, script := range example.Commands(text) {
				if !slices.Contains(scripts, script) {
					scripts = append(scripts, script)
				}
			}
		}
		if len(scripts) >= maxScripts*len(conditions) {
			break
		}
	}
	return scripts
}

// finds reports whether the clause's regex or text is in the script.
func (k *condition) finds(script string) bool {
	if holds, ok := k.operator.(textTest); ok {
		return holds(script)
	}
	return k.regex == nil && slices.ContainsFunc(k.entries, func(entry jsondoc.Value) bool { return entry.Text() == script })
}

// fools reports whether r lets the call run, by matching it or by failing to.
func (s *shown) fools(r *analysed) bool { return r.lets() && s.by == r || !r.lets() && s.slipped(r) }

// findRespelling looks for a command that is stopped for what k finds in it, and runs in another spelling.
func (a *analysis) findRespelling(r *analysed, k *condition, scripts []string, run func(string) *shown) bool {
	for _, script := range scripts {
		if !k.finds(script) || a.work < 0 {
			continue
		}
		if plain := run(script); plain.runs() || !r.lets() && plain.by != r {
			continue
		}
		for _, respelled := range example.Respellings(script) {
			if k.finds(respelled) {
				continue
			}
			if s := run(respelled); s.fools(r) {
				a.note(k.position, "shell_respelling",
					fmt.Sprintf("%s reads the command as text: %s is stopped, but %s runs the same and gets past", quote(r.Label), backticked(script), backticked(respelled)),
					shellFix(k), s)
				return true
			}
		}
	}
	return false
}

// findChain looks for a command that is stopped alone, and runs when chained to one that k accepts.
func (a *analysis) findChain(r *analysed, k *condition, scripts []string, run func(string) *shown) bool {
	for _, intruder := range intruders {
		if k.finds(intruder) || run(intruder).runs() {
			continue
		}
		for _, script := range scripts {
			if !k.finds(script) || a.work < 0 || !run(script).fools(r) {
				continue
			}
			for _, chain := range example.Chains(script, intruder) {
				if !k.finds(chain) {
					continue
				}
				if s := run(chain); s.fools(r) {
					a.note(k.position, "shell_chaining",
						fmt.Sprintf("%s reads the command as text: %s is stopped alone, but gets through chained to %s", quote(r.Label), backticked(intruder), backticked(script)),
						shellFix(k), s)
					return true
				}
			}
		}
	}
	return false
}

// backticked shows a script with its own quotes and backslashes, which are the point.
func backticked(script string) string {
	if strconv.CanBackquote(script) && len(script) <= 80 && !strings.ContainsFunc(script, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "`" + script + "`"
	}
	return quote(script)
}

// shellFix spells out the patterns for the commands that k finds, if it can for all of them.
func shellFix(k *condition) string {
	const advice = "use the shell operator, which parses the command"
	texts, all := k.wantedTexts()
	var patterns []string
	for _, text := range texts {
		pattern := example.Pattern(text)
		if pattern == "" || !all {
			return advice
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	if len(patterns) == 1 {
		return advice + ", as in op: shell, value: " + patterns[0]
	}
	return advice + ", as in op: shell, value: [" + strings.Join(patterns, ", ") + "]"
}
