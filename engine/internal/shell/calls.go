package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// call reads a simple command.
func (r *reader) call(call *syntax.CallExpr, redirects []*syntax.Redirect) {
	var room [1][]string
	r.takesFileLists = takesFileLists(call.Args)
	lists := r.readings(room[:0], call.Args)
	r.takesFileLists = false
	inherited, stdin := r.inherited, r.stdin
	r.redirect(redirects)
	from, to := r.dir, ""
	for _, words := range lists {
		since := len(r.trail)
		r.dir = from
		r.assignAndRun(call.Assigns, words, r.inherited != inherited)
		if len(lists) > 1 {
			r.merge(since)
		}
		// Of the folders that the readings end in, the one nearest the devices counts.
		if len(lists) == 1 || len(systemFiles(r.dir)) >= len(systemFiles(to)) {
			to = r.dir
		}
	}
	r.dir = to
	// The redirects of exec stay in force.
	if len(redirects) > 0 && isExec(lists[0]) {
		return
	}
	if len(redirects)+len(call.Assigns) > 0 {
		r.inherited, r.stdin = inherited, stdin
	}
}

// takesFileLists reports whether $(find ...) among a command's words is read like a file glob.
// It is where a name would have to be both a flag and the root folder to do harm.
func takesFileLists(words []*syntax.Word) bool {
	for _, word := range words {
		if name, _ := literal(word); name != "sudo" {
			return name == "chmod" || name == "chown" || name == "chgrp"
		}
	}
	return false
}

func isExec(words []string) bool {
	for len(words) > 0 && (words[0] == "command" || words[0] == "builtin") {
		words = words[1:]
	}
	return len(words) == 1 && words[0] == "exec"
}

func (r *reader) assignAndRun(assigns []*syntax.Assign, words []string, redirected bool) {
	if len(assigns) == 0 {
		if r.run(words); len(words) == 0 && redirected {
			r.recordNameless()
		}
		return
	}
	since := len(r.trail)
	for _, assign := range assigns {
		r.assign(assign)
	}
	if len(words) == 0 {
		r.recordNameless()
		return
	}
	r.inherited |= altered
	// IFS=, read is the one idiom in which a passing value would mislead if it lingered.
	if words[0] == "read" && !r.redefined("read") {
		r.rollBack(since)
		r.run(words)
		return
	}
	r.run(words)
	r.merge(since)
}

// run reads a command whose name may be a function or an alias. Their
// definitions may not have been reached, so the program of that name counts too.
func (r *reader) run(words []string) {
	if len(words) == 0 {
		return
	}
	name := words[0]
	if !r.redefined(name) {
		r.runProgram(words)
		return
	}
	for _, f := range r.functions[name] {
		if f.calls > 0 && r.forks > f.forks {
			r.record(command{name: name, usual: name, args: words[1:], program: unknownProgram, traits: forkBomb})
		}
		r.callFunction(f, words[1:])
	}
	if values := r.aliases[name]; values != nil {
		delete(r.aliases, name) // an alias does not expand within itself
		r.upsets++
		for _, value := range values {
			r.maybe(func() { r.codeWithArgs(value, words[1:]) })
		}
		r.aliases[name] = values
		r.upsets++
	}
	r.maybe(func() { r.runProgram(words) })
}

func (r *reader) redefined(name string) bool {
	return r.functions[name] != nil || r.aliases[name] != nil
}

// runProgram records a program or builtin, and reads whatever it would run in turn.
func (r *reader) runProgram(words []string) {
	if len(words) == 0 || !r.enter() {
		return
	}
	defer r.leave()
	c, known := identify(words[0])
	if !known {
		r.giveUp(causeProgram)
		return
	}
	c.args = words[1:]
	in := invocation{program: c.program, index: r.record(c), args: c.args}
	switch subcommand, dashed := strings.CutPrefix(c.usual, "git-"); {
	case dashed && programNamed("git").subcommands[subcommand] != nil:
		r.runProgram(append([]string{"git", subcommand}, c.args...))
	case c.program == unknownProgram:
	case c.usual != words[0]:
		// A file that is named like a builtin may not do what the builtin does.
		r.maybe(func() { r.follow(in) })
	default:
		r.follow(in)
	}
}

// identify finds the program that a command's first word names.
func identify(word string) (c command, known bool) {
	c.name, c.usual = word, word
	for i := range len(word) {
		if b := word[i]; (b < 'a' || b > 'z') && b != '-' && b != '_' && (b < '0' || b > '9') {
			c.name = word[strings.LastIndexByte(word, '/')+1:]
			if marksIn(c.name) != 0 || marksIn(word)&(hasSplit|hasLost) != 0 {
				return c, false
			}
			// In zsh, =rm is the path of rm.
			c.usual = strings.TrimPrefix(strings.TrimSuffix(strings.ToLower(c.name), ".exe"), "=")
			if c.name != word {
				c.traits = altered
			}
			break
		}
	}
	if c.program = programNamed(c.usual); c.program == nil {
		c.program = unknownProgram
	}
	return c, true
}
