// Package shell finds every command that a shell script would run, without
// running any, and matches those commands against patterns.
//
// The reader follows the script as a shell would, but takes every branch. What
// it cannot know stays in words as marks; what it cannot follow leaves the
// script partly unread, and then no pattern can be ruled out.
package shell

import (
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on the scripts of one call. What lies past one is unread.
const (
	// maxBytes bounds the parser's tree, which can take 200 times the size of the text.
	maxBytes = 1 << 20
	// maxDepth bounds the nesting of statements, words, wrappers and code in strings.
	maxDepth = 128
	// maxFrames bounds the parser's recursion, to about as many levels.
	maxFrames = 768
	// The texts of code within code may add up to reparsesPerByte times the scripts' size, and reparsesAlways bytes more.
	reparsesPerByte, reparsesAlways = 8, 512
	// maxGrowth is how much longer than the scripts a variable's value may be and still be followed.
	maxGrowth = 256
	// A step is a statement, a word, bytesPerStep bytes of expanded text, or bytesPerScan bytes looked over.
	bytesPerStep = 16
	bytesPerScan = 64
	// A Reader that has taken over manySteps is reused only while its calls take a minShare-th of that.
	manySteps, minShare = 1 << 14, 16
	// maxPooledKeys keeps a large map, which is slow to clear, from being reused.
	maxPooledKeys = 64
)

// Why a script is undecidable, with the remedy. None quotes the script.
const (
	causeSyntax  = "the script does not parse as bash (check its quotes and brackets)"
	causeControl = "the script has a NUL or another raw control character (write it as an escape)"
	causeLimit   = "the script is too large, too deep or expands too far to follow (split it up)"
	causeProgram = "a program name is made at run time (write the name out)"
	causeSplit   = "an unquoted substitution could shift which word a wrapper runs (put it in double quotes)"
	causeCode    = "shell code is made at run time (print the code first, then send its commands)"
	causeFeature = "the script uses a shell feature that hides what runs (write the commands out)"
	causeWord    = "a flag or operand is made at run time (write it out, or put -- before computed operands)"
)

// reader is the state of the imagined shell.
type reader struct {
	// Script is the one being read, except that its first finished commands are those of earlier ones.
	Script
	finished int
	plain    plainParser
	parser   *syntax.Parser
	feed     feed
	bytes    int
	steps    int
	depth    int
	// mostSteps is the most that one call has taken, and so a measure of the memory that the reader holds.
	mostSteps int

	scope
	variables
	expansion
	definitions
	memory
}

// scope is what a statement inherits from those around it.
type scope struct {
	// source is the text that the statement was parsed from.
	source string
	// enclosing is the size of that text and of all that it lies within.
	enclosing int
	inherited traits
	stdin     input
	dir       string
	// forks counts the pipelines and background jobs around the statement.
	forks int
	// level counts the child shells around it.
	level  int
	params *variable
	// repeated: a loop around it is past its first pass.
	repeated bool
	// captured: it lies within a command substitution.
	captured bool
	// watchedSince is when the innermost watching began.
	watchedSince int
}

// Reader reads the scripts of one call, which share its limits. It is not safe for concurrent use.
type Reader struct{ reader }

var readers = sync.Pool{New: func() any {
	r := &Reader{reader{parser: syntax.NewParser()}}
	r.byName, r.latest = map[string]*variable{}, map[any]*visit{}
	return r
}}

// NewReader returns a Reader. Call Release when done with it and with its scripts.
func NewReader() *Reader { return readers.Get().(*Reader) }

// Read reads texts that run one after another.
func (r *Reader) Read(texts ...string) Script {
	if r.start(texts) {
		r.scripts(texts)
	}
	return r.finish()
}

// ReadArgv reads a program and its arguments, to which no shell syntax applies.
// If the first is no plain name, the list is read as scripts too.
func (r *Reader) ReadArgv(argv []string) Script {
	if r.start(argv) && len(argv) > 0 {
		isCode := looksLikeCode(argv[0])
		if isCode {
			r.scripts(argv)
		}
		if !isCode || len(argv) > 1 {
			r.runProgram(argv)
		}
	}
	return r.finish()
}

// scripts reads texts that may share a shell, or have one each.
func (r *reader) scripts(texts []string) {
	for i, text := range texts {
		since := len(r.trail)
		if r.code(text); i < len(texts)-1 {
			r.merge(since)
		}
	}
}

func looksLikeCode(word string) bool { return strings.ContainsAny(word, " \t\n;&|<>$`") }

// allowance is the steps that scripts of a size may take. Short ones get more
// for each byte, since their loops and functions are read many times.
func allowance(bytes int) int {
	if bytes == 0 {
		return 0
	}
	return 20_000 + min(64*bytes, 200_000) + 2*bytes
}

// start adds to the allowance of steps, and reports whether the texts can be read.
func (r *reader) start(texts []string) bool {
	size := len(texts)
	for _, text := range texts {
		size += len(text)
	}
	r.steps = max(r.steps, 0) + allowance(r.bytes+size) - allowance(r.bytes)
	if r.bytes += size; r.bytes > maxBytes {
		r.exhaust()
	} else if slices.ContainsFunc(texts, hasControl) {
		r.giveUp(causeControl)
	}
	return r.unread == ""
}

// finish returns the script that has been read, and makes ready for another.
func (r *reader) finish() Script {
	if len(r.deferred) > 0 {
		r.merge(0)
		r.runDeferred(0)
	}
	script := r.Script
	script.commands = r.commands[r.finished:]
	r.Script, r.finished = Script{commands: r.commands}, len(r.commands)
	r.scope, r.definitions = scope{}, definitions{}
	r.forget()
	r.all.reset()
	r.variables = variables{byName: emptiedMap(r.byName), all: r.all, trail: emptied(r.trail), reads: emptied(r.reads)}
	return script
}

// Release gives the reader's memory back for reuse.
func (r *Reader) Release() {
	// The room that a rare huge script made must not stay pinned, and a reader
	// that a panic left within a statement is not fit for reuse.
	taken := allowance(r.bytes) - r.steps
	r.mostSteps = max(r.mostSteps, taken)
	if r.depth == 0 && (r.mostSteps <= manySteps || taken >= r.mostSteps/minShare) {
		r.plain.reset()
		r.commands, r.kept = emptied(r.commands), emptied(r.kept)
		r.finished, r.bytes, r.steps = 0, 0, 0
		readers.Put(r)
	}
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}

func emptiedMap[K comparable, V any](m map[K]V) map[K]V {
	if len(m) > maxPooledKeys {
		return map[K]V{}
	}
	clear(m)
	return m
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

func (r *reader) exhaust() { r.spend(r.steps + 1) }

// enter goes one level deeper if the limits allow. The caller then calls leave.
func (r *reader) enter() bool {
	if r.depth >= maxDepth {
		r.exhaust()
	}
	if !r.spend(1) {
		return false
	}
	r.depth++
	return true
}

func (r *reader) leave() { r.depth-- }
