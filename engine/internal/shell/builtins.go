package shell

import (
	"slices"
	"strconv"
	"strings"
)

// maxDirBytes is the longest folder that cd is followed to.
const maxDirBytes = 256

func evalBuiltin(r *reader, in invocation) {
	if args := afterDashes(in.args); !r.parseAsThemselves(args) {
		r.eval(strings.Join(args, " "))
	} else if r.spend(len(args)) {
		r.run(args)
	}
}

// parseAsThemselves reports whether words, joined and parsed, would be one command with the same words.
func (r *reader) parseAsThemselves(words []string) bool {
	if len(words) == 0 || !r.spend(len(words[0])/bytesPerStep) || !isPlainName(words[0]) {
		return false
	}
	if extra := len(r.plainWords) - len(words); extra >= 0 && &r.plainWords[extra] == &words[0] {
		return true
	}
	if slices.ContainsFunc(words, func(word string) bool { return !r.spend(len(word)/bytesPerStep) || !isPlainText(word) }) {
		return false
	}
	r.plainWords = words
	return true
}

func afterDashes(args []string) []string {
	if len(args) > 0 && args[0] == "--" {
		return args[1:]
	}
	return args
}

func sourceBuiltin(r *reader, in invocation) {
	if args := afterDashes(in.args); len(args) > 0 {
		r.scriptFile(args[0], func(text string) {
			if len(args) == 1 {
				r.eval(text)
			} else {
				r.withParams([]string{joinList(args[1:])}, func() { r.eval(text) })
			}
		})
	}
}

// scriptFile reads a script that is given by name, if the name is only a way to pass code.
func (r *reader) scriptFile(name string, read func(text string)) {
	switch name = r.resolve(name); {
	case name == "/dev/stdin", name == "/dev/fd/0", name == "/proc/self/fd/0":
		r.codeFromStdin(read)
	case isDescriptor(name):
		r.giveUp(causeCode)
	case marksIn(name)&(runtimeMade|wildcards) != 0 && !strings.Contains(knownTail(name), ".") && r.stdin.kind > file:
		r.giveUp(causeCode)
	}
}

func trapBuiltin(r *reader, in invocation) {
	args := afterDashes(in.args)
	if len(args) == 0 || args[0] == "-" || len(args) == len(in.args) && strings.HasPrefix(args[0], "-") || len(args) == 1 && marksIn(args[0]) == 0 {
		return
	}
	since := len(r.trail)
	r.maybe(func() { r.eval(args[0]) })
	// A DEBUG trap runs before each command, and could undo any assignment.
	if len(r.trail) > since && slices.ContainsFunc(args[1:], func(signal string) bool { return strings.EqualFold(signal, "DEBUG") }) {
		r.giveUp(causeFeature)
	}
	r.deferred = append(r.deferred, func() { r.eval(args[0]) })
}

func aliasBuiltin(r *reader, in invocation) {
	for _, arg := range in.args {
		name, value, defines := strings.Cut(arg, "=")
		if marksIn(name)&runtimeMade != 0 {
			r.giveUp(causeCode)
		}
		if known := r.aliases[name]; defines && r.spend(len(known)) && !slices.Contains(known, value) {
			// The alias may be used by a later script in the same shell.
			r.tentatively(func() { r.eval(value) })
			if r.aliases == nil {
				r.aliases = map[string][]string{}
			}
			r.aliases[name] = append(known, value)
			r.learned++
		}
	}
}

func setBuiltin(r *reader, in invocation) {
	for i := 0; i < len(in.args); i++ {
		switch arg := in.args[i]; {
		case arg == "--" || arg == "-" && i+1 < len(in.args):
			r.bind(r.positional(), []string{joinList(in.args[i+1:])})
			return
		case !strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "+"):
			r.bind(r.positional(), []string{joinList(in.args[i:])})
			return
		case strings.HasSuffix(arg, "o"):
			i++
		}
	}
}

func shiftBuiltin(r *reader, in invocation) {
	count := 1
	if len(in.args) > 0 {
		var err error
		if count, err = strconv.Atoi(in.args[0]); err != nil {
			count = -1
		}
	}
	var values []string
	for _, list := range r.read(r.positional()) {
		words := appendList(nil, list)
		r.spend(len(words) + len(list)/bytesPerStep)
		switch {
		case list == envListWord || count > len(words) && marksIn(list)&uncounted == 0:
		case count < 0 || count > len(words) || marksIn(joinList(words[:count]))&uncounted != 0:
			list = r.summary(list, nextWord)
		default:
			list = joinList(words[count:])
		}
		values = append(values, list)
	}
	r.bind(r.positional(), values)
}

func unsetBuiltin(r *reader, in invocation) {
	for _, name := range in.args {
		values := unset
		if name == "IFS" {
			values = whiteSpace
		}
		if !strings.HasPrefix(name, "-") {
			r.maybe(func() { r.setNamed(name, values) })
		}
	}
}

// readBuiltin is read and mapfile, which set variables from standard input.
func readBuiltin(r *reader, in invocation) {
	one, many := []string{inputWord}, anyList
	if r.stdin.kind == fileNames && !in.has("-u -d -n -N") && len(in.args) <= 2 {
		one, many = []string{r.stdin.name}, r.stdin.names()
	}
	if r.commands[in.index].usual != "read" {
		one = many
	}
	for arg := in.scan(); arg.next(); {
		switch arg.option {
		case "":
			r.setNamed(arg.value, one)
		case "-a":
			r.setNamed(arg.value, many)
		}
	}
	// What is read from a document may be evaluated like any assigned text.
	r.noteSubscripts(r.stdin.texts)
	r.noteDevices(r.stdin.texts)
}

func printfBuiltin(r *reader, in invocation) {
	if len(in.args) == 0 {
		return
	}
	if name, ok := strings.CutPrefix(in.args[0], "-v"); ok {
		if name == "" && len(in.args) > 1 {
			name = in.args[1]
		}
		r.evaluateNames(in.args)
		r.noteDevices(in.args)
		r.setNamed(name, anything)
	}
}

func getoptsBuiltin(r *reader, in invocation) {
	if len(in.args) > 1 {
		r.noteDevices(in.args)
		r.noteDevices(r.read(r.positional()))
		r.setNamed(in.args[1], anything)
	}
}

// evaluatingBuiltin is test or let, which evaluate subscripts in some of their arguments.
func evaluatingBuiltin(r *reader, in invocation) {
	if r.commands[in.index].usual == "let" || slices.Contains(in.args, "-v") {
		r.evaluate()
		r.evaluateNames(in.args)
	}
}

func cdBuiltin(r *reader, in invocation) {
	dir := ""
	if len(in.args) > 0 && (r.dir != "" || strings.HasPrefix(in.args[len(in.args)-1], "/")) {
		dir = r.resolve(in.args[len(in.args)-1])
	}
	if r.dir = ""; strings.HasPrefix(dir, "/") && len(dir) <= maxDirBytes {
		r.dir = dir
	}
}

// variableUse returns how the shell or common programs act on a variable's value, if they run it.
func variableUse(name string) func(r *reader, value string) {
	switch name {
	case "PAGER", "GIT_PAGER", "MANPAGER", "EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR",
		"GIT_SSH_COMMAND", "GIT_EXTERNAL_DIFF", "RSYNC_RSH", "PROMPT_COMMAND":
		return func(r *reader, value string) {
			if marksIn(value)&^outside != 0 || knownHead(value) != "" {
				r.childShell(value)
			}
		}
	case "PS0", "PS1", "PS2", "PS4", "BASH_ENV":
		return func(r *reader, value string) {
			if hasSubstitution(value) {
				r.childShell(`: "` + value + `"`)
			} else if isDescriptor(value) {
				r.giveUp(causeCode)
			}
		}
	case "BASH_ALIASES", "BASH_CMDS", "BASH_ARGV0", "GIT_CONFIG_PARAMETERS":
		return func(r *reader, _ string) { r.giveUp(causeFeature) }
	}
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return func(r *reader, key string) { r.gitSetting(key+"="+opaqueWord, splitWord) }
	}
	if strings.HasPrefix(name, "BASH_FUNC_") {
		return func(r *reader, _ string) { r.giveUp(causeFeature) }
	}
	return nil
}
