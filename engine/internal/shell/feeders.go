package shell

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file reads the programs that run a command on words they find or are fed: find, fd, xargs and parallel.

// findProgram reads the commands of -exec and its kin, and takes them out of find's own arguments.
func findProgram(r *reader, in invocation) {
	if !slices.ContainsFunc(in.args, isFindAction) {
		return
	}
	own, found := make([]string, 0, len(in.args)), foundFile(r.dir, in.args)
	for args := in.args; len(args) > 0; {
		word := args[0]
		taken := 1
		if in.program.options[word] == isValued {
			taken = min(2, len(args))
		}
		own, args = append(own, args[:taken]...), args[taken:]
		if !isFindAction(word) {
			continue
		}
		end := 0
		for ; end < len(args) && args[end] != ";" && (args[end] != "+" || end == 0 || args[end-1] != "{}"); end++ {
			// A word made at run time could end the command, and leave the rest to find.
			if marksIn(args[end])&hasSplit != 0 || mayBeFlag(args[end]) && slices.ContainsFunc(args[end:min(end+2, len(args))], startsFlag) {
				own = append(own, splitWord)
			}
		}
		before := len(r.commands)
		r.watching(func() { r.spawn(r.replaced(args[:end], "{}", found)) })
		r.noteRemoval(in.index+1, before, removesAny)
		args = args[min(end+1, len(args)):]
	}
	r.commands[in.index].args = own
}

func isFindAction(word string) bool {
	return word == "-exec" || word == "-execdir" || word == "-ok" || word == "-okdir"
}

// foundFile returns the word that stands for what find finds.
func foundFile(dir string, args []string) string {
	if len(args) > 1 && !strings.HasPrefix(args[0], "-") && strings.HasPrefix(args[1], "-") && marksIn(args[0])&runtimeMade == 0 && !looksLikeCode(args[0]) {
		return strings.TrimSuffix(args[0], "/") + "/" + starWord
	}
	paths := args[:slices.IndexFunc(args, isFindAction)]
	return cmp.Or(systemFilesAmong(dir, paths), "./"+envWord)
}

// noteRemoval marks a find (see input.finder) if a command from an index on removes files.
func (r *reader) noteRemoval(finder, before int, removes func(command) bool) {
	if finder > 0 && r.spend(len(r.commands)-before) && slices.ContainsFunc(r.commands[before:], removes) {
		r.addTraits(finder-1, deletes)
	}
}

func removesAny(c command) bool { return c.program.removes }

// removesUnnamed leaves out a command that removes only files which the script names, such as a loop's scratch file.
func removesUnnamed(c command) bool {
	return c.program.removes && slices.ContainsFunc(c.args, func(arg string) bool { return marksIn(arg) != 0 })
}

// finderSince returns the first find from an index on, as input.finder does.
func (r *reader) finderSince(before int) int {
	if r.spend(len(r.commands) - before) {
		if i := slices.IndexFunc(r.commands[before:], func(c command) bool { return c.usual == "find" }); i >= 0 {
			return before + i + 1
		}
	}
	return 0
}

func (r *reader) replaced(words []string, placeholder, with string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		if !r.spend(1 + (len(word)+strings.Count(word, placeholder)*len(with))/bytesPerStep) {
			return nil
		}
		out[i] = strings.ReplaceAll(word, placeholder, with)
	}
	return out
}

// fdProgram reads fd -x and fd -X.
func fdProgram(r *reader, in invocation) {
	for arg := in.scan(); arg.next(); {
		if arg.is("-x -X --exec --exec-batch") {
			end := slices.Index(arg.rest, ";")
			if end < 0 {
				end = len(arg.rest)
			}
			r.spawn(r.replaced(slices.Concat([]string{arg.value}, arg.rest[:end], []string{"{}"}), "{}", "./"+envWord))
			arg.rest = arg.rest[end:]
		}
	}
}

// fedWords returns the words that xargs or parallel would take from standard input.
func (r *reader) fedWords(in invocation) []string {
	switch delimiter, delimited := in.option("-d --delimiter"); {
	case in.has("-a --arg-file -C --colsep"), delimited && delimiter != `\n` && delimiter != "\n":
	case r.stdin.kind == fileNames:
		return r.stdin.names()
	case len(r.stdin.texts) == 1 && !strings.ContainsAny(r.stdin.texts[0], `'"\`) && r.spend(len(r.stdin.texts[0])):
		if text := r.stdin.texts[0]; marksIn(text)&runtimeMade == 0 && (!delimited && !in.has("-0 --null") || !looksLikeCode(text)) {
			return strings.Fields(text)
		}
	}
	return anyList
}

func runsXargs(r *reader, in invocation) {
	if len(in.args) == 0 {
		return
	}
	fed, stdin := r.fedWords(in), r.stdin
	if !in.has("-a --arg-file") {
		r.stdin = input{kind: file}
	}
	defer func() { r.stdin = stdin }()
	placeholder, replaces := in.option("-I -i -J --replace")
	if !replaces {
		if marksIn(joinList(fed)) == 0 && len(fed) > 1 && in.has("-n -L -l -s --max-args --max-lines --max-chars") {
			fed = []string{r.summary(joinList(fed))}
		}
		r.spawn(slices.Concat(in.args, fed))
		return
	}
	if placeholder == "" {
		placeholder = "{}"
	}
	line := inputWord
	switch {
	case marksIn(placeholder) != 0:
		r.giveUp(causeCode)
	case in.has("-J") && slices.Equal(fed, anyList):
		line = splitWord
	case len(fed) == 1:
		line = oneAtATime.Replace(fed[0])
	}
	r.spawn(r.replaced(in.args, placeholder, line))
	// A later -n or -L cancels -I.
	if in.has("-n -L -l --max-args --max-lines") && !slices.ContainsFunc(in.args, func(word string) bool { return strings.Contains(word, placeholder) }) {
		r.spawn(slices.Concat(in.args, fed))
	}
}

var parallelPlaceholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{-?\d*(\.|/|//|/\.|#|%)?\}`)
})

func runsParallel(r *reader, in invocation) {
	end := slices.IndexFunc(in.args, func(word string) bool { return strings.HasPrefix(word, ":::") })
	fed := r.fedWords(in)
	if end < 0 {
		end = len(in.args)
	} else {
		fed = nil
		for _, word := range in.args[end:] {
			if strings.HasPrefix(word, "::::") {
				fed = append(fed, splitWord)
			} else if !strings.HasPrefix(word, ":::") {
				fed = append(fed, word)
			}
		}
	}
	text := strings.Join(in.args[:end], " ")
	if placeholder, _ := in.option("-I --replace"); placeholder != "" {
		text = strings.ReplaceAll(text, placeholder, "{}")
	}
	switch {
	case strings.Contains(text, "{="), len(in.args) == 0:
		r.giveUp(causeCode)
	case end == 0:
		// With no command, the words are the commands, alone or one from each source.
		for _, word := range append(fed, strings.Join(fed, " ")) {
			r.childShell(word)
		}
	case in.has("-q --quote"):
		r.spawn(slices.Concat(r.replaced(in.args[:end], "{}", r.summary(fed...)), fed))
	default:
		filled := parallelPlaceholder().ReplaceAllLiteralString(text, `"$@"`)
		if filled == text {
			filled += ` "$@"`
		}
		// Each job gets only some of the words, so none can be counted on to be there.
		if len(fed) > 1 {
			fed = []string{r.summary(joinList(fed))}
		}
		r.childShell(filled, append([]string{"sh"}, fed...)...)
	}
}
