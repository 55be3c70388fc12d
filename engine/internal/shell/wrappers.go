package shell

import (
	"slices"
	"strings"
)

// follow reads what a known program would do with its arguments.
func (r *reader) follow(in invocation) {
	p := in.program
	if p.does != nil {
		p.does(r, in)
	}
	if (p.runs != nil || p.subcommands != nil || p.code != "" || p.hiding != "") && r.spend(len(in.args)) {
		r.followFrom(in, in.scan(), p.skip, false)
	}
}

// followFrom goes through options and skipped operands up to the command or subcommand.
// coded says whether an option has already given code to run.
func (r *reader) followFrom(in invocation, arg scanner, skip int, coded bool) {
	p := in.program
	if !r.enter() {
		return
	}
	defer r.leave()
	for arg.next() {
		in.told = in.told || arg.kind != unlisted
		if p.runs != nil && (marksIn(arg.value)&hasSplit != 0 || marksIn(arg.option)&^outside != 0) && (arg.option != "" || skip > 0) {
			r.giveUp(causeSplit)
		}
		switch {
		case arg.kind == isInert:
			return
		case arg.kind == isHiding:
			r.giveUp(causeFeature)
		case arg.kind == isCode:
			r.childShell(arg.value)
			coded = true
		case arg.option != "":
			if (p.runs != nil || p.subcommands != nil) && arg.mayTakeNext() && r.spend(len(arg.rest)) {
				r.bothWays(in, arg, skip, coded)
				return
			}
		case p.subcommands[arg.value] != nil:
			r.follow(invocation{program: p.subcommands[arg.value], index: in.index, args: arg.rest})
			return
		case p.runs == nil:
			if p.subcommands != nil && arg.value != envListWord {
				return
			}
		case arg.value == "-" && p.loneDash:
		case skip > 0:
			if marksIn(arg.value)&uncounted != 0 && knownHead(arg.value)+knownTail(arg.value) == "" && r.spend(len(arg.rest)) {
				// In ssh $OPTIONS host, the operand is still to come.
				r.tentatively(func() { r.followFrom(in, arg, skip, coded) })
			}
			skip--
		default:
			at := len(in.args) - len(arg.rest) - 1
			in.own, in.args = in.args[:at], in.args[at:]
			p.runs(r, in)
			return
		}
	}
	if p.runs != nil && !coded {
		in.own, in.args = in.args, nil
		p.runs(r, in)
	}
}

// fork is the place of an unlisted option, with all that bears on how the words after it read.
type fork struct {
	program *program
	name    string
	// start is the program's first argument, if the words since then matter: listed options, or skipped operands.
	start, next *string
	left, skip  int
	coded       bool
}

// bothWays reads on from an unlisted option with the next word as its value, and without.
// Many readings of the words before it can lead here.
func (r *reader) bothWays(in invocation, arg scanner, skip int, coded bool) {
	at := fork{program: in.program, name: r.commands[in.index].usual, next: &arg.rest[0], left: len(arg.rest), skip: skip, coded: coded}
	if in.told || in.program.skip > 0 {
		at.start = &in.args[0]
	}
	r.once(at, func() {
		other := arg
		other.rest = other.rest[1:]
		r.maybe(func() { r.followFrom(in, other, skip, coded) })
		r.followFrom(in, arg, skip, coded)
	})
}

// runsHere runs the arguments as a command of the present shell.
func runsHere(r *reader, in invocation) { r.runProgram(in.args) }

// runsCommand runs the arguments as a program and its arguments.
func runsCommand(r *reader, in invocation) { r.spawn(in.args) }

func (r *reader) spawn(words []string) {
	r.subshell(func() {
		// Many wrappers hand a lone word to a shell.
		if len(words) == 1 && looksLikeCode(words[0]) && !strings.HasPrefix(words[0], "/") {
			r.childShell(words[0])
		} else {
			r.runProgram(words)
		}
	})
}

// runsCommandOrShell is runsCommand for a program that starts a shell when given no command.
func runsCommandOrShell(r *reader, in invocation) {
	if len(in.args) == 0 {
		r.shellOnStdin()
	}
	r.spawn(in.args)
}

func (r *reader) shellOnStdin(params ...string) {
	r.codeFromStdin(func(text string) { r.childShell(text, append([]string{"sh"}, params...)...) })
}

// runsScript joins the arguments with spaces and gives them to a shell.
func runsScript(r *reader, in invocation) {
	if len(in.args) == 0 {
		r.shellOnStdin()
		return
	}
	r.childShell(strings.Join(in.args, " "))
}

// runsTyped is runsScript for keys that may be typed into any program.
func runsTyped(r *reader, in invocation) { r.tentatively(func() { runsScript(r, in) }) }

// runsEachScript gives each argument to a shell.
func runsEachScript(r *reader, in invocation) {
	for _, text := range in.args {
		if !strings.HasPrefix(text, "-") {
			r.childShell(text)
		}
	}
}

// runsStdin gives standard input to a shell, whatever the arguments.
func runsStdin(r *reader, _ invocation) { r.shellOnStdin() }

// runsWithAssignments is runsCommand after any NAME=value words.
func runsWithAssignments(r *reader, in invocation) {
	r.subshell(func() {
		words := in.args
		for ; len(words) > 0 && strings.Contains(words[0], "=") && marksIn(words[0])&hasSplit == 0; words = words[1:] {
			name, value, _ := strings.Cut(words[0], "=")
			r.setNamed(name, []string{value})
			r.inherited |= altered
		}
		if len(words) > 0 && strings.Contains(knownHead(words[0]), "=") {
			r.giveUp(causeSplit)
		}
		if len(words) == 0 && in.has("-s -i --shell --login") && r.commands[in.index].usual != "env" {
			r.shellOnStdin()
		}
		// sudo takes more options after assignments.
		if len(words) > 0 && len(words) < len(in.args) && strings.HasPrefix(words[0], "-") {
			r.follow(invocation{program: in.program, index: in.index, args: words})
			return
		}
		r.spawn(words)
	})
}

// envSplit reads env -S, whose value is more arguments for env.
func envSplit(r *reader, in invocation) {
	for arg := in.scan(); arg.next() && arg.option != ""; {
		if arg.is("-S --split-string") {
			if strings.ContainsAny(arg.value, "\\\n;&|<>#") {
				r.giveUp(causeFeature)
			}
			r.subshell(func() { r.codeWithArgs("env "+arg.value, arg.rest) })
			return
		}
	}
}

func runsWatched(r *reader, in invocation) {
	if in.has("-x --exec") {
		r.spawn(in.args)
	} else if len(in.args) > 0 {
		runsScript(r, in)
	}
}

// runsAsUser reads su and runuser, which pass what follows the user to a shell.
func runsAsUser(r *reader, in invocation) {
	if in.has("-u --user") {
		r.spawn(in.args)
		return
	}
	if len(in.args) > 0 {
		su := *in.program
		su.runs = shellProgram
		if slices.Contains(in.own, "--") {
			in.args = slices.Insert(slices.Clone(in.args), 1, "--")
		}
		r.follow(invocation{program: &su, index: in.index, args: in.args[1:]})
		return
	}
	r.shellOnStdin()
}

// runsContainer reads docker run, whose program may be an option's value.
func runsContainer(r *reader, in invocation) {
	words := in.args
	if entrypoint, _ := in.option("--entrypoint"); entrypoint != "" {
		// The words after the image are not options of docker, so look for the image again.
		for arg := (scanner{program: in.program, rest: in.own}); arg.next(); {
			if arg.option == "" {
				words = slices.Concat([]string{entrypoint}, arg.rest, words)
				break
			}
		}
	}
	r.spawn(words)
}

// sshOptions reads the settings of ssh -o that are commands.
func sshOptions(r *reader, in invocation) {
	for arg := in.scan(); arg.next(); {
		if at := strings.IndexAny(arg.value, "= "); arg.option == "-o" && at > 0 && strings.HasSuffix(strings.ToLower(arg.value[:at]), "command") {
			r.childShell(strings.TrimLeft(arg.value[at:], "= "))
		}
	}
}
