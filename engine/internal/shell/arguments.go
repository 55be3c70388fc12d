package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/glob"
)

// fitArguments holds flags and operands against the pattern. flagged is the fit of the flags already seen.
// atTop says that a subcommand may still come.
func (p *pattern) fitArguments(c *command, arg scanner, atTop bool, flagged fit) fit {
	if len(p.flags)+len(p.operands) == 0 {
		return exact
	}
	if c.traits&deletes != 0 && slices.Contains(p.flags, "-delete") {
		flagged = exact
	}
	var (
		letters     [256]bool
		operands    int
		best, worst = mismatch, exact
		// doubts counts the words that may be a wanted flag or operand; a word that may split counts twice.
		doubts    int
		lastDoubt string
	)
	for arg.next() {
		doubt := false
		if arg.option != "" {
			if len(arg.option) == 2 {
				letters[arg.option[1]] = true
			}
			f := p.fitFlag(&arg)
			flagged, doubt = max(flagged, f), f == undecided
		} else {
			if atTop && operands == 0 && arg.program.subcommands != nil {
				arg.descend()
			}
			operands++
			if doubt = !arg.ended && p.mayHideFlag(arg.program, arg.value); doubt {
				flagged = max(flagged, undecided)
			}
			if len(p.operands) > 0 {
				f := p.fitOperand(c.dir, arg.value)
				best, worst, doubt = max(best, f), min(worst, f), doubt || f == undecided
			}
		}
		if marksIn(arg.value)&hasSplit != 0 || marksIn(arg.option)&hasSplit != 0 {
			if !arg.ended {
				flagged = max(flagged, undecided)
			}
			best, worst, doubts = max(best, undecided), min(worst, undecided), doubts+2
		} else if doubt {
			doubts, lastDoubt = doubts+1, arg.value
		}
	}
	if len(p.flags) == 0 || p.hasBundle(arg.program, &letters) {
		flagged = exact
	}
	if len(p.operands) == 0 {
		// The one word given to rm is its file: as a flag it would leave nothing to remove.
		if flagged == undecided && doubts == 1 && operands == 1 && arg.program.removes && marksIn(lastDoubt)&unbounded == hasInput {
			return mismatch
		}
		return flagged
	}
	if flagged == undecided && best == undecided && doubts == 1 {
		return mismatch // one word cannot be both
	}
	if worst != exact {
		best = min(best, tainted)
	}
	return min(flagged, best)
}

// fitFlag holds the scanner's present option against the pattern's flags.
func (p *pattern) fitFlag(arg *scanner) fit {
	best, option := mismatch, arg.option
	head := knownHead(option)
	for _, flag := range p.flags {
		switch {
		case option == flag, arg.word == flag, len(flag) > 2 && option == "-"+flag, len(flag) > 2 && hasValue(arg.word, flag):
			best = exact
		case head != option:
			if strings.HasPrefix(flag, head) {
				best = max(best, undecided)
			}
		case len(option) > 2 && option[1] == '-' && strings.HasPrefix(flag, option) && (arg.kind == unlisted || arg.full != option):
			// --force may be an option of its own rather than short for --force-with-lease.
			if flag[len(option)] == '-' {
				best = max(best, tainted)
			} else {
				best = exact
			}
		}
	}
	if best == exact && arg.hasValue && slices.Contains([]string{"false", "no", "none", "0"}, arg.value) {
		return tainted
	}
	return best
}

func hasValue(word, flag string) bool {
	return len(word) > len(flag) && word[len(flag)] == '=' && word[:len(flag)] == flag
}

// hasBundle reports whether a flag of the pattern is a bundle, like -rf, whose letters were all given.
func (p *pattern) hasBundle(of *program, letters *[256]bool) bool {
	return slices.ContainsFunc(p.flags, func(flag string) bool {
		return len(flag) > 2 && of.isBundle(flag) && !strings.ContainsFunc(flag[1:], func(c rune) bool { return !letters[c] })
	})
}

// isBundle reports whether a word is made of the program's known one-letter switches.
func (p *program) isBundle(word string) bool {
	return len(word) > 1 && word[0] == '-' &&
		!strings.ContainsFunc(word[1:], func(c rune) bool { return c >= 128 || p.letters[c] != isSwitch })
}

// mayHideFlag reports whether a word that does not begin with a dash may yet be one of the pattern's flags.
func (p *pattern) mayHideFlag(of *program, word string) bool {
	if len(p.flags) == 0 || word == "" || markOf(word[0]) == 0 {
		return false
	}
	if mayBeFlag(word) {
		// No option has a slash or a dot in its name, though one in a bundle may in its value.
		return of == unknownProgram || !strings.ContainsAny(knownTail(word), "/.") || !of.wordOptions && slices.Contains(of.letters[:], isValued)
	}
	// In ${X}-rf, the variable may be empty.
	rest := strings.TrimLeft(word, envWord+envListWord+lostWord)
	if !strings.HasPrefix(rest, "-") {
		return false
	}
	rest = knownHead(rest)
	return slices.ContainsFunc(p.flags, func(flag string) bool {
		return rest == flag || len(rest) > 2 && rest[1] == '-' && strings.HasPrefix(flag, rest) ||
			len(flag) == 2 && of.isBundle(rest) && strings.IndexByte(rest, flag[1]) > 0
	})
}

// fitOperand holds one operand against the pattern's globs.
func (p *pattern) fitOperand(dir, word string) fit {
	found, clean := marksIn(word), path.Clean(word)
	asWritten, cleaned := matchesAny(p.operands, word), word != "" && matchesAny(p.operands, clean)
	switch {
	case slices.ContainsFunc(p.operands, isEverything):
		return exact
	case asWritten || cleaned:
		// Steps up, and unknown text, may lead out of what the glob describes.
		if found&^wildcards != 0 || climbs(word) && (!asWritten || !cleaned || !slices.ContainsFunc(p.operands, climbsItself)) {
			return tainted
		}
		return exact
	case word == "":
		return mismatch
	}
	resolved := resolve(dir, word)
	if resolved != clean && matchesAny(p.operands, resolved) {
		return tainted
	}
	for i := range p.operands {
		g := &p.operands[i]
		if found&runtimeMade != 0 && (mayMatch(g, word) || mayMatch(g, clean)) {
			return undecided
		}
		if found == found&wildcards && found != 0 && g.Literal() && fileGlobCovers(resolved, g.Prefix()) {
			return tainted
		}
	}
	return mismatch
}

func isEverything(g glob.Glob) bool {
	return !g.Literal() && g.Prefix() == "" && g.Suffix() == "" && g.Match("")
}

func climbsItself(g glob.Glob) bool { return strings.HasPrefix(g.Prefix(), "..") }

// climbs reports whether a path has a ".." in it, or a file glob that may match one.
func climbs(word string) bool {
	for name := range strings.SplitSeq(word, "/") {
		if name == ".." || strings.HasPrefix(name, ".") && marksIn(name)&wildcards != 0 && strings.Trim(name, "."+starWord+oneWord) == "" {
			return true
		}
	}
	return false
}

var asPathPattern = strings.NewReplacer(starWord, "*", oneWord, "?", "*", `\*`, "?", `\?`, "[", `\[`, `\`, `\\`)

// fileGlobCovers reports whether a file glob may match a path, or is everything in it.
func fileGlobCovers(fileGlob, name string) bool {
	dir, last := path.Split(fileGlob)
	if dir != "" && strings.Trim(last, starWord) == "" && path.Clean(dir) == name {
		return true
	}
	if strings.HasPrefix(path.Base(name), ".") && !strings.HasPrefix(last, ".") || len(fileGlob) > maxDirBytes {
		return false
	}
	matched, _ := path.Match(asPathPattern.Replace(fileGlob), name) // the pattern is escaped, so never bad
	return matched
}
