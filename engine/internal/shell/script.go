// Package shell finds every command that a shell script would run, without
// running any, and matches those commands against patterns.
//
// The reader follows the script as a shell would, but takes every branch. What
// it cannot know stays in words as marks; what it cannot follow leaves the
// script partly unread, and then no pattern can be ruled out.
package shell

import (
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on a script. What lies past one is unread.
const (
	// MaxBytes bounds the parser's tree, which can take 200 times the size of the text.
	MaxBytes = 1 << 20
	// maxDepth bounds the nesting of statements, words, wrappers and code in strings.
	maxDepth = 200
	// A script may take baseSteps, and stepsPerByte for each of its bytes. A step
	// is a statement, a word, or bytesPerStep bytes of expanded text, or bytesPerScan bytes looked over.
	baseSteps    = 200_000
	stepsPerByte = 2
	bytesPerStep = 16
	bytesPerScan = 64
	// maxPooled is the most words or commands that a pooled Script keeps room for.
	maxPooled = 1 << 16
)

// Why a script is undecidable, with the remedy. None quotes the script.
const (
	causeSyntax  = "the script does not parse as bash (check its quotes and brackets)"
	causeControl = "the script has a NUL or another raw control character (write it as an escape)"
	causeLimit   = "the script is too large, too deep or expands too far to follow (split it up)"
	causeProgram = "a program name is made at run time (write the name out)"
	causeCode    = "shell code is made at run time (print the code first, then send its commands)"
	causeFeature = "the script uses a shell feature that hides what runs (write the commands out)"
	causeWord    = "a flag or operand is made at run time (write it out, or put -- before computed operands)"
)

// traits are what comes with a command besides its words.
type traits uint8

const (
	// altered: something comes with the command that may change what it does.
	altered traits = 1 << iota
	writesDevice
	mayWriteDevice
	forkBomb
	// deletes: a find that hands what it finds, by -exec or a pipe, to a program that removes files.
	deletes
)

// command is one thing that a script would run.
type command struct {
	// name is the program without its directory; a bare assignment or redirect has none.
	name string
	// usual is the name in lower case and without ".exe": some systems run the same program for it.
	usual   string
	args    []string
	program *program
	// dir is the absolute folder that the script last changed to, if any.
	dir    string
	traits traits
}

// Script is the commands of one script. It is not safe for concurrent use.
type Script struct {
	commands []command
	// initials and traits sum up the commands, so that most patterns need look at none.
	initials uint64
	traits   traits
	// unread, unless empty, says why the script may run more than these.
	unread string

	reader reader
}

// reader is the state of the imagined shell.
type reader struct {
	*Script
	parser *syntax.Parser
	source strings.Reader
	steps  int
	depth  int

	scope
	variables
	expansion
	definitions
}

// scope is what a statement inherits from those around it.
type scope struct {
	inherited traits
	stdin     input
	dir       string
	// forks counts the pipelines and background jobs around the statement.
	forks int
	// level counts the child shells around it.
	level  int
	params *variable
}

var scripts = sync.Pool{New: func() any {
	s := new(Script)
	s.reader.Script, s.reader.parser = s, syntax.NewParser()
	s.reader.byName = map[string]*variable{}
	return s
}}

// Read reads a script. Call Release when done with it.
func Read(text string) *Script {
	r := start(len(text))
	if r.admit(text) {
		r.code(text)
		r.runDeferred(0)
	}
	return r.Script
}

// ReadArgv reads a program and its arguments, to which no shell syntax applies.
// If the first is no plain name, the list may be one of scripts, and is read as that too.
func ReadArgv(argv []string) *Script {
	size := 0
	for _, word := range argv {
		size += len(word) + 1
	}
	r := start(size)
	for _, word := range argv {
		if !r.admit(word) {
			return r.Script
		}
	}
	if len(argv) > 0 && looksLikeCode(argv[0]) {
		for _, text := range argv {
			r.code(text)
		}
	}
	r.runProgram(argv)
	r.runDeferred(0)
	return r.Script
}

func looksLikeCode(word string) bool { return strings.ContainsAny(word, " \t\n;&|<>$`") }

func start(size int) *reader {
	r := &scripts.Get().(*Script).reader
	r.steps = baseSteps + stepsPerByte*size
	if size > MaxBytes {
		r.spend(r.steps + 1)
	}
	return r
}

// Release gives the script's memory back for reuse.
func (s *Script) Release() {
	r := &s.reader
	if cap(s.commands) > maxPooled || cap(r.kept) > maxPooled || cap(r.buf) > MaxBytes {
		return
	}
	s.commands, s.initials, s.traits, s.unread = emptied(s.commands), 0, 0, ""
	clear(r.byName)
	r.scope, r.definitions = scope{}, definitions{}
	r.variables = variables{byName: r.byName, trail: emptied(r.trail), reads: emptied(r.reads)}
	r.expansion = expansion{buf: r.buf[:0], pending: r.pending[:0], kept: emptied(r.kept), choices: r.choices[:0]}
	scripts.Put(s)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

// admit refuses text with a NUL, which shells drop or stop at, or with a byte that serves as a mark.
func (r *reader) admit(text string) bool {
	if r.steps < 0 {
		return false
	}
	for i := range len(text) {
		if c := text[i]; c <= markEmpty && (c == 0 || c >= markEnv) {
			r.giveUp(causeControl)
			return false
		}
	}
	return true
}

// code reads text as a script in the present shell.
func (r *reader) code(text string) {
	returns := strings.Count(text, "\r")
	if returns == 0 || returns == strings.Count(text, "\r\n") && returns == strings.Count(text, "\n") && !strings.Contains(text, "\\\r") {
		r.parse(text)
		return
	}
	// A stray carriage return ends a line on a terminal and is plain text elsewhere.
	r.either(
		func() { r.parse(strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")) },
		func() { r.parse(strings.ReplaceAll(text, "\r", string(rune(inert)))) },
	)
}

func (r *reader) parse(text string) {
	if !r.spend(len(text) / 2) {
		return
	}
	r.source.Reset(strings.TrimPrefix(text, "\uFEFF"))
	file, err := r.parser.Parse(&r.source, "")
	if err != nil {
		r.giveUp(causeSyntax)
		return
	}
	r.statements(file.Stmts)
}

// spend takes steps from the allowance, and reports whether reading may go on.
func (r *reader) spend(steps int) bool {
	if r.steps < 0 {
		return false
	}
	if r.steps -= steps; r.steps < 0 {
		r.giveUp(causeLimit)
	}
	return r.steps >= 0
}

// enter goes one level deeper if the limits allow. The caller then calls leave.
func (r *reader) enter() bool {
	if r.depth >= maxDepth {
		r.spend(r.steps + 1)
	}
	if !r.spend(1) {
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }

// giveUp records that something runs here which cannot be known.
func (r *reader) giveUp(cause string) {
	if r.unread == "" {
		r.unread = cause
	}
}

// tentatively reads what only might be meant as code: its commands count, its gaps do not.
func (r *reader) tentatively(body func()) {
	unread := r.unread
	if r.subshell(body); r.steps >= 0 {
		r.unread = unread
	}
}

// record adds a command, and returns its index.
func (r *reader) record(c command) int {
	c.dir = r.dir
	c.traits |= r.inherited
	r.traits |= c.traits
	r.initials |= initial(c.name) | initial(c.usual)
	r.commands = append(r.commands, c)
	return len(r.commands) - 1
}

// recordKeyword adds a command that the grammar has a construct for.
func (r *reader) recordKeyword(name string) {
	r.record(command{name: name, usual: name, program: unknownProgram})
}

// recordNameless adds a bare assignment or redirect.
func (r *reader) recordNameless() { r.record(command{program: unknownProgram, traits: altered}) }

func (r *reader) addTraits(index int, t traits) {
	r.commands[index].traits |= t
	r.traits |= t
}

// initial hashes a name's first byte to a bit.
func initial(name string) uint64 {
	if name == "" {
		return 1
	}
	return 1 << (name[0] & 63)
}
