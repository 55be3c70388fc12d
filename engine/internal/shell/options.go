package shell

import "strings"

// optionKind is what the table knows of an option.
type optionKind uint8

const (
	unlisted optionKind = iota
	isSwitch
	isInert
	isHiding
	// isOptional takes a value only within its own word.
	isOptional
	isValued
	isCode
)

// lookUp returns an option's kind and, for an abbreviation, its full name.
func (p *program) lookUp(option string) (optionKind, string) {
	if kind, ok := p.options[option]; ok || !strings.HasPrefix(option, "--") {
		return kind, option
	}
	kind, full := unlisted, option
	for _, long := range p.longOptions {
		if strings.HasPrefix(long, option) {
			if kind != unlisted && kind != p.options[long] {
				return unlisted, option
			}
			kind, full = p.options[long], long
		}
	}
	return kind, full
}

// shortOptions spares an allocation for each letter of a bundle.
var shortOptions = func() (names [256]string) {
	for c := range names {
		names[c] = string([]byte{'-', byte(c)})
	}
	return names
}()

// scanner steps through arguments as their program would, one option or operand at a time.
type scanner struct {
	program *program
	// rest is the words not yet begun, and bundle the letters left in the present one.
	rest   []string
	bundle string
	// ended: a "--" has ended the options.
	ended bool

	// word is the word that the present option or operand began in.
	word string
	// option is "" for an operand. full is its name unabbreviated, if the table has it.
	option, full string
	kind         optionKind
	value        string
	hasValue     bool
}

func (s *scanner) next() bool {
	s.option, s.full, s.kind, s.value, s.hasValue = "", "", unlisted, "", false
	if s.bundle != "" {
		s.nextLetter()
		return true
	}
	if len(s.rest) == 0 {
		return false
	}
	s.word, s.rest = s.rest[0], s.rest[1:]
	switch word := s.word; {
	case s.ended || len(word) < 2 || word[0] != '-':
		s.value = word
	case word == "--":
		s.ended = !s.program.wordOptions
		return s.next()
	case word[1] == '-' || s.program.wordOptions:
		s.option, s.value, s.hasValue = strings.Cut(word, "=")
		s.kind, s.full = s.program.lookUp(s.option)
		s.takeValue()
	default:
		s.bundle = word[1:]
		s.nextLetter()
	}
	return true
}

func (s *scanner) nextLetter() {
	s.option, s.bundle = shortOptions[s.bundle[0]], s.bundle[1:]
	s.kind, s.full = s.program.letters[s.option[1]&0x7f], s.option
	if s.option[1] > 0x7f {
		s.kind = unlisted
	}
	if s.kind >= isOptional && s.bundle != "" {
		s.value, s.hasValue, s.bundle = s.bundle, true, ""
	}
	s.takeValue()
}

func (s *scanner) takeValue() {
	if s.kind >= isValued && !s.hasValue && len(s.rest) > 0 {
		s.value, s.hasValue, s.rest = s.rest[0], true, s.rest[1:]
	}
}

// mayTakeNext reports whether the present option is unknown, and the next word could be its value.
func (s *scanner) mayTakeNext() bool {
	return s.option != "" && s.kind == unlisted && !s.hasValue && s.bundle == "" &&
		len(s.rest) > 0 && !strings.HasPrefix(s.rest[0], "-")
}

// is reports whether the present option is in a list.
func (s *scanner) is(options string) bool { return inList(options, s.full) }

// inList reports whether a word is in a list separated by spaces.
func inList(list, word string) bool {
	for item := range strings.SplitSeq(list, " ") {
		if item == word && word != "" {
			return true
		}
	}
	return false
}

// invocation is a known program, or one of its subcommands, with the arguments that follow its name.
type invocation struct {
	program *program
	// index is the place of the command in the script.
	index int
	args  []string
	// own is the options before the command that the program runs; follow sets it.
	own []string
	// told: an option that the table lists has been read.
	told bool
}

func (in invocation) scan() scanner { return scanner{program: in.program, rest: in.args} }

// option returns the value of the last of the program's own options that is in the list.
// A wrapper's row in the table must list them too: see bothWays.
func (in invocation) option(options string) (value string, found bool) {
	arg := in.scan()
	if in.program.runs != nil {
		arg.rest = in.own
	}
	for arg.next() {
		if arg.is(options) {
			value, found = arg.value, true
		}
	}
	return value, found
}

func (in invocation) has(options string) bool {
	_, found := in.option(options)
	return found
}
