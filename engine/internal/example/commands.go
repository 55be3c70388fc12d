package example

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// longFlags has programs whose short flags may be bundled and reordered, and the long form of some.
var longFlags = map[string]map[string]string{
	"rm":        {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
	"cp":        {"-r": "--recursive", "-R": "--recursive", "-f": "--force"},
	"chmod":     {"-R": "--recursive"},
	"chown":     {"-R": "--recursive"},
	"git push":  {"-f": "--force", "-d": "--delete"},
	"git clean": {"-f": "--force", "-d": "", "-x": ""},
}

var withSubcommands = []string{
	"git", "kubectl", "docker", "helm", "terraform", "npm", "pnpm", "yarn", "cargo", "go", "pip", "apt", "apt-get", "systemctl", "gh", "aws", "gcloud",
}

// IsCommand reports whether a text starts with a program that policies often name.
func IsCommand(text string) bool {
	program, _, _ := strings.Cut(strings.TrimSpace(text), " ")
	return longFlags[program] != nil || slices.Contains(withSubcommands, program) ||
		slices.Contains([]string{"sudo", "curl", "wget", "dd", "mkfs", "ssh", "nc"}, program)
}

// Commands turns a text that a rule looks for into scripts that contain it.
func Commands(text string) (scripts []string) {
	words := strings.Fields(text)
	switch {
	case len(words) == 0:
		return nil
	case words[0] == "-rf" || words[0] == "-fr":
		text = "rm " + strings.TrimLeft(text, " ")
	case strings.HasPrefix(words[0], "--force") || words[0] == "push":
		text = "git push " + strings.TrimLeft(strings.TrimPrefix(text, "push"), " ")
	case strings.IndexAny(words[0], "-|;&>") == 0:
		text = "example " + strings.TrimLeft(text, " ")
	case strings.IndexAny(words[0], "/.~") == 0 && !strings.Contains(words[0], "bin/"):
		text = "cat " + strings.TrimLeft(text, " ")
	}
	trimmed := strings.TrimSpace(text)
	forms := []string{trimmed, trimmed + " example", text}
	if strings.HasPrefix(text, "rm") && words[len(words)-1][0] == '-' {
		forms[0], forms[1] = forms[1], forms[0]
	}
	for _, script := range forms {
		if len(calls(script)) > 0 && !slices.Contains(scripts, script) {
			scripts = append(scripts, script)
		}
	}
	return scripts
}

// word is a plain word of a script: one with no quoting, expansion or glob.
type word struct {
	text       string
	start, end int
}

// calls lists the commands of a script, each up to its first word that is not plain.
func calls(script string) (found [][]word) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []word
		for _, arg := range call.Args {
			text := arg.Lit()
			if text == "" || strings.ContainsAny(text, `\*?[]{}~$!#`) {
				break
			}
			words = append(words, word{text, int(arg.Pos().Offset()), int(arg.End().Offset())})
		}
		if len(words) > 0 {
			found = append(found, words)
		}
	}
	return found
}

// head is the program with its subcommand, if it has one, and rest is the words after that.
func head(words []word) (name string, rest []word) {
	if len(words) > 1 && slices.Contains(withSubcommands, words[0].text) && words[1].text[0] != '-' {
		return words[0].text + " " + words[1].text, words[2:]
	}
	return words[0].text, words[1:]
}

// unbundled returns the flags that a word stands for, if all are known for the program.
func unbundled(program, text string) (flags []string) {
	for _, letter := range strings.TrimPrefix(text, "-") {
		flag := "-" + string(letter)
		if _, known := longFlags[program][flag]; !known || text[0] != '-' {
			return nil
		}
		flags = append(flags, flag)
	}
	return flags
}

// Respellings returns scripts that run the same commands, the most natural first.
func Respellings(script string) []string {
	var flags, spaced, quoted, escaped []string
	for _, words := range calls(script) {
		replaced := func(from, to word, text string) string { return script[:from.start] + text + script[to.end:] }
		program, rest := head(words)
		for i, w := range rest {
			if w.text == "--" {
				break
			}
			for _, text := range flagSpellings(program, w.text) {
				flags = append(flags, replaced(w, w, text))
			}
			if i+1 < len(rest) && unbundled(program, w.text) != nil && unbundled(program, rest[i+1].text) != nil {
				next := rest[i+1]
				flags = append(flags, replaced(w, next, w.text+next.text[1:]), replaced(w, next, next.text+" "+w.text))
			}
		}
		for i, w := range words {
			if i > 0 {
				spaced = append(spaced, replaced(w, w, " "+w.text))
			}
			quoted = append(quoted, replaced(w, w, `"`+w.text+`"`))
			// Both ends and the middle, since the rule may look for only a part of the word.
			runes := []rune(w.text)
			for _, cut := range []int{1, len(runes) / 2, len(runes) - 1} {
				if cut > 0 && cut < len(runes) {
					escaped = append(escaped, replaced(w, w, string(runes[:cut])+`\`+string(runes[cut:])))
				}
			}
		}
	}
	return slices.Concat(flags, spaced, quoted, escaped)
}

// flagSpellings returns other ways to write one word of flags.
func flagSpellings(program, text string) (spellings []string) {
	flags := unbundled(program, text)
	if len(flags) > 1 {
		letters := []byte(text[1:])
		slices.Reverse(letters)
		spellings = append(spellings, "-"+string(letters), strings.Join(flags, " "))
	}
	for i, flag := range flags {
		if long := longFlags[program][flag]; long != "" {
			flags[i] = long
		}
	}
	if long := strings.Join(flags, " "); strings.Contains(long, "--") {
		spellings = append(spellings, long)
	}
	return append(spellings, shortFlags(program, text)...)
}

func shortFlags(program, long string) (flags []string) {
	for short, known := range longFlags[program] {
		if known == long && long != "" {
			flags = append(flags, short)
		}
	}
	slices.Sort(flags)
	slices.Reverse(flags)
	return flags
}

// Chains returns scripts that run extra as well as script.
func Chains(script, extra string) []string {
	return []string{
		script + "; " + extra, script + " && " + extra, script + " | " + extra, script + " $(" + extra + ")",
		script + " `" + extra + "`", script + "\n" + extra, script + " & " + extra, extra + "; " + script, extra + "\n" + script,
	}
}
