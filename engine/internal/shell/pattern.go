package shell

import (
	"math"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/glob"
)

// Builtins are the names of the patterns that need no fields.
var Builtins = []string{"fork_bomb", "device_write", "unreadable"}

// Pattern describes commands. It is one of Builtins, or has Programs; an empty list asks nothing.
type Pattern struct {
	Builtin string
	// Programs are globs.
	Programs []string
	// Subcommands are each one or more globs, separated by spaces.
	Subcommands []string
	// Flags are written with their dashes. One of them must be given.
	Flags []string
	// Operands are globs. Every operand must match one.
	Operands []string
}

type pattern struct {
	programs, operands []glob.Glob
	subcommands        [][]glob.Glob
	flags              []string
}

// Matcher matches commands against a list of patterns. It is safe for concurrent use.
type Matcher struct {
	patterns []pattern
	// A command can match only if it has one of these initials or traits.
	initials uint64
	traits   traits
}

// Compile prepares patterns for matching.
func Compile(patterns []Pattern) *Matcher {
	m := new(Matcher)
	for _, source := range patterns {
		switch source.Builtin {
		case "fork_bomb":
			m.traits |= forkBomb
		case "device_write":
			m.traits |= writesDevice | mayWriteDevice
		case "unreadable":
			// Like every pattern it is undecidable for a script that is partly unread, and it matches no command.
		default:
			p := pattern{programs: compileGlobs(source.Programs), operands: compileGlobs(source.Operands), flags: source.Flags}
			for _, words := range source.Subcommands {
				p.subcommands = append(p.subcommands, compileGlobs(strings.Fields(words)))
			}
			for _, name := range source.Programs {
				if m.initials |= initial(name); strings.HasPrefix(name, "*") {
					m.initials = math.MaxUint64
				}
			}
			m.patterns = append(m.patterns, p)
		}
	}
	return m
}

func compileGlobs(patterns []string) []glob.Glob {
	globs := make([]glob.Glob, len(patterns))
	for i, text := range patterns {
		globs[i] = glob.Compile(text)
	}
	return globs
}

func matchesAny(globs []glob.Glob, text string) bool {
	for i := range globs {
		if globs[i].Match(text) {
			return true
		}
	}
	return false
}

// fit is how well a command, or a part of one, matches. The fit of a whole is the least of its parts.
type fit uint8

const (
	mismatch fit = iota
	undecided
	tainted
	exact
)

// Tally says which kinds of command a script has.
type Tally struct {
	// Matching commands match a pattern, and Other commands match none.
	Matching, Other bool
	// Tainted commands match, but come with something that may change what they do.
	Tainted bool
	// Undecidable, unless empty, says why some command may or may not match.
	Undecidable string
}

// Match holds every command of a script against the patterns.
func (m *Matcher) Match(s *Script) Tally {
	tally := Tally{Undecidable: s.unread}
	if s.initials&m.initials == 0 && s.traits&m.traits == 0 {
		tally.Other = s.initials != 0
		return tally
	}
	for i := range s.commands {
		switch m.fit(&s.commands[i]) {
		case mismatch:
			tally.Other = true
		case tainted:
			tally.Tainted = true
		case exact:
			tally.Matching = true
		case undecided:
			if tally.Undecidable == "" {
				tally.Undecidable = causeWord
			}
		}
	}
	return tally
}

func (m *Matcher) fit(c *command) fit {
	best := mismatch
	if found := c.traits & m.traits; found == mayWriteDevice {
		best = undecided
	} else if found != 0 {
		return exact
	}
	if (initial(c.name)|initial(c.usual))&m.initials == 0 {
		return best
	}
	for i := range m.patterns {
		best = max(best, m.patterns[i].fit(c))
	}
	return best
}

func (p *pattern) fit(c *command) fit {
	limit := exact
	if !matchesAny(p.programs, c.name) {
		if c.usual == c.name || !matchesAny(p.programs, c.usual) {
			return mismatch
		}
		limit = tainted
	}
	if c.traits&altered != 0 {
		limit = tainted
	}
	if p.subcommands == nil {
		return min(limit, p.fitArguments(c, scanner{program: c.program, rest: c.args}, true, mismatch))
	}
	best := mismatch
	for _, words := range p.subcommands {
		best = max(best, p.fitSubcommand(c, words))
	}
	return min(limit, best)
}

// fitSubcommand looks for the words of a subcommand, and holds the rest of the command against the pattern.
func (p *pattern) fitSubcommand(c *command, words []glob.Glob) fit {
	limit, flagged, mayBeValue := exact, mismatch, false
	arg := scanner{program: c.program, rest: c.args}
	for len(words) > 0 {
		if !arg.next() {
			return mismatch
		}
		found := marksIn(arg.value)
		switch {
		case found&hasSplit != 0:
			return undecided
		case arg.option != "":
			limit, flagged, mayBeValue = min(limit, tainted), max(flagged, p.fitFlag(&arg)), arg.mayTakeNext()
			continue
		case found == 0 && words[0].Match(arg.value):
			words = words[1:]
			arg.descend()
		case found != 0 && mayMatch(&words[0], arg.value):
			limit, words = undecided, words[1:]
			arg.program = unknownProgram
		case mayBeValue, strings.HasPrefix(arg.value, "+"): // as in cargo +nightly publish
			limit = min(limit, tainted)
		default:
			return mismatch
		}
		mayBeValue = false
	}
	arg.ended = false
	return min(limit, p.fitArguments(c, arg, false, flagged))
}

// descend takes the present operand as a subcommand, whose options then apply.
func (s *scanner) descend() {
	if sub := s.program.subcommands[s.value]; sub != nil {
		s.program = sub
	} else if s.program.does != nil {
		// Such a program's own options mean something else after its subcommand.
		s.program = unknownProgram
	}
}

// mayMatch reports whether a word with unknown parts could turn out to match a glob.
func mayMatch(g *glob.Glob, word string) bool {
	if marksIn(word)&hasSplit != 0 {
		return true
	}
	head, tail := knownHead(word), knownTail(word)
	if g.Literal() {
		return strings.HasPrefix(g.Prefix(), head) && strings.HasSuffix(g.Prefix(), tail)
	}
	return (strings.HasPrefix(g.Prefix(), head) || strings.HasPrefix(head, g.Prefix())) &&
		(strings.HasSuffix(g.Suffix(), tail) || strings.HasSuffix(tail, g.Suffix()))
}
