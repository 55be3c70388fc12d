package shell

import "strings"

// eval reads a word as code in the present shell.
func (r *reader) eval(text string) {
	if !r.spend(len(text)/bytesPerStep) || marksIn(text)&runtimeMade != 0 {
		r.giveUp(causeCode)
		return
	}
	r.code(text)
}

// codeWithArgs reads text as the start of a command that ends with the arguments.
func (r *reader) codeWithArgs(text string, args []string) {
	r.withParams([]string{joinList(args)}, func() { r.eval(text + ` "$@"`) })
}

// childShell reads text as code in a new shell, whose $0, $1... are args.
func (r *reader) childShell(text string, args ...string) {
	r.subshell(func() {
		r.level++
		r.bind(r.variable("IFS"), whiteSpace)
		if len(args) > 0 {
			r.bind(r.variable("0"), []string{oneAtATime.Replace(args[0])})
			if marksIn(args[0])&uncounted == 0 {
				args = args[1:]
			}
		}
		r.params = r.newParams([]string{joinList(args)})
		r.eval(text)
	})
}

// codeFromStdin hands read the code that standard input holds.
func (r *reader) codeFromStdin(read func(text string)) {
	switch in := r.stdin; in.kind {
	case terminal, file:
	case document, echoed:
		// A shell started by this code goes on with the same text, all of which is read here.
		r.stdin = input{kind: file}
		for _, text := range in.texts {
			r.maybe(func() { read(text) })
		}
		r.stdin = in
	default:
		r.giveUp(causeCode)
	}
}

// shellProgram reads the arguments of sh and its kin.
func shellProgram(r *reader, in invocation) {
	args, command, stdin, noExec := in.args, false, false, false
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		option := args[0]
		args = args[1:]
		if option == "--" || option == "-" {
			break
		}
		values := 0
		switch name, value, attached := strings.Cut(option, "="); {
		case marksIn(option) != 0:
			r.giveUp(causeCode)
		case name == "--version" || name == "--help":
			return
		case name == "--command" && attached:
			r.childShell(value, args...)
			return
		case name == "--command":
			command = true
		case name == "--rcfile" || name == "--init-file":
			if values = 1; len(args) > 0 {
				r.scriptFile(args[0], func(text string) { r.childShell(text) })
			}
		case !strings.HasPrefix(option, "--"):
			command = command || strings.Contains(option, "c")
			stdin = stdin || strings.Contains(option, "s")
			noExec = len(in.args)-len(args) == 1 && option == "-n"
			values = strings.Count(option, "o") + strings.Count(option, "O")
		}
		if values = min(values, len(args)); marksIn(joinList(args[:values]))&hasSplit != 0 {
			r.giveUp(causeCode)
		}
		args = args[values:]
	}
	switch {
	case command && len(args) > 0:
		r.childShell(args[0], args[1:]...)
	case command || noExec:
	case len(args) == 0 || stdin:
		r.shellOnStdin(args...)
	case marksIn(args[0])&hasSplit != 0, mayBeFlag(args[0]) && len(args) > 1 && !strings.ContainsAny(knownTail(args[0]), "./"):
		r.giveUp(causeCode)
	default:
		if args[0] == envListWord && r.enter() {
			// In bash $OPTIONS -c ..., the variable is not the script.
			in.args = args[1:]
			shellProgram(r, in)
			r.leave()
		}
		r.scriptFile(args[0], func(text string) { r.childShell(text, args...) })
	}
}
