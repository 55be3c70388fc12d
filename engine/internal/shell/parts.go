package shell

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// processFile stands for the name of a process substitution.
const processFile = "/dev/fd/63"

// parts appends the expansion of a word's parts to the buffer.
func (r *reader) parts(parts []syntax.WordPart, q quoting) {
	if !r.enter() {
		return
	}
	for i, part := range parts {
		start := len(r.buf)
		switch part := part.(type) {
		case *syntax.Lit:
			text := part.Value
			if i == 0 && q <= unsplit && (text == "~" || strings.HasPrefix(text, "~/")) {
				r.buf = append(r.buf, r.lookUp("HOME")...)
				text = text[1:]
			}
			r.unescape(text, q, i < len(parts)-1)
		case *syntax.SglQuoted:
			r.singleQuoted(part, q)
		case *syntax.DblQuoted:
			r.parts(part.Parts, doubleQuoted)
			if len(r.buf) == start && !isWholeList(part) {
				r.buf = append(r.buf, markEmpty)
			}
		case *syntax.ParamExp:
			r.parameter(part, q)
		case *syntax.CmdSubst:
			r.appendValue(r.substitution(part), q)
		case *syntax.ProcSubst:
			r.subshell(func() {
				r.forks++
				if part.Op == syntax.CmdOut {
					r.stdin = input{kind: stream}
				}
				r.within(part.Stmts)
			})
			r.buf = append(r.buf, processFile...)
		case *syntax.ArithmExp:
			r.arithmetic(part.X)
			r.buf = append(r.buf, markEnv)
		case *syntax.ExtGlob:
			// The parser keeps the pattern as text, though bash expands it.
			if pattern := part.Pattern.Value; hasSubstitution(pattern) || strings.Contains(pattern, "<(") || strings.Contains(pattern, ">(") {
				r.giveUp(causeFeature)
			}
			r.buf = append(r.buf, markStar)
		default:
			r.giveUp(causeFeature)
		}
		if !r.spend(1 + (len(r.buf)-start)/bytesPerStep) {
			break
		}
	}
	r.leave()
}

// unescape appends literal text. more says whether the word goes on after it.
func (r *reader) unescape(text string, q quoting, more bool) {
	lastBracket := strings.LastIndexByte(text, ']')
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text):
			if next := text[i+1]; q <= unsplit || next == '$' || next == '`' || next == '\\' || next == '"' && q == doubleQuoted {
				c = next
				i++
			}
		case q <= unsplit && (c == '<' || c == '>') && strings.HasPrefix(text[i+1:], "("):
			// Within ${...}, the parser takes a process substitution for text.
			r.giveUp(causeFeature)
		case q != bare:
		case c == ' ' || c == '\t' || c == '\n': // only in the default of a parameter
			c = markNext
		case c == '*':
			c = markStar
		case c == '?':
			c = markOne
		case c == '[' && lastBracket > i+1:
			c = markOne
			i += 2 + strings.IndexByte(text[i+2:], ']')
		case c == '[' && more:
			c = markStar
		}
		r.buf = append(r.buf, c)
	}
}

func (r *reader) singleQuoted(part *syntax.SglQuoted, q quoting) {
	// Single quotes protect nothing in "${x:-'...'}", nor a backquote within backquotes.
	if q >= doubleQuoted && (hasSubstitution(part.Value) || strings.Contains(part.Value, "}")) ||
		r.backquotes > 0 && strings.Contains(part.Value, "`") {
		r.giveUp(causeFeature)
	}
	start := len(r.buf)
	if part.Dollar {
		r.buf = appendANSI(r.buf, part.Value)
	} else {
		r.buf = append(r.buf, part.Value...)
	}
	if len(r.buf) == start {
		r.buf = append(r.buf, markEmpty)
	}
}

// appendANSI appends the text of $'...', which ends at a NUL.
func appendANSI(buf []byte, text string) []byte {
	for text != "" {
		if text[0] != '\\' || len(text) == 1 {
			buf, text = append(buf, text[0]), text[1:]
			continue
		}
		if strings.HasPrefix(text, `\x{`) { // shells disagree on it
			return append(buf, markOpaque)
		}
		var c rune
		switch c, text = ansiEscape(text[1:]); {
		case c == 0:
			return buf
		case c >= markEnv && c <= markEmpty:
			c = inert
		}
		buf = utf8.AppendRune(buf, c)
	}
	return buf
}

// ansiEscape reads what follows a backslash in $'...'.
func ansiEscape(text string) (c rune, rest string) {
	if i := strings.IndexByte(`abeEfnrtv\'"?`, text[0]); i >= 0 {
		return rune("\a\b\x1b\x1b\f\n\r\t\v\\'\"?"[i]), text[1:]
	}
	digits, base, width := text[1:], 16, 2
	switch text[0] {
	case 'c':
		if digits != "" {
			return rune(digits[0] & 0x1f), digits[1:]
		}
	case 'x':
	case 'u':
		width = 4
	case 'U':
		width = 8
	default:
		digits, base, width = text, 8, 3
	}
	for n := min(width, len(digits)); n > 0; n-- {
		if value, err := strconv.ParseUint(digits[:n], base, 32); err == nil {
			if width <= 3 {
				value &= 0xff
			}
			return rune(value), digits[n:]
		}
	}
	return '\\', text
}

// appendValue appends the value of a parameter or substitution, split and globbed if it is bare.
func (r *reader) appendValue(value string, q quoting) {
	if q != bare {
		r.buf = append(r.buf, value...)
		return
	}
	separators := r.separators()
	unknown := marksIn(separators) != 0
	for i := range len(value) {
		c := value[i]
		switch mark := markOf(c); {
		case c == markEmpty:
			continue
		case c == markEnv:
			c = markEnvList
		case mark&unbounded != 0, c == markLost && separators != defaultIFS, mark == 0 && unknown:
			c = markSplit
		case mark != 0:
		case strings.IndexByte(separators, c) >= 0:
			c = markNext
		case c == '*', c == '[' && i+1 < len(value):
			c = markStar
		case c == '?':
			c = markOne
		}
		r.buf = append(r.buf, c)
	}
}

// separators returns the value of IFS.
func (r *reader) separators() string {
	v := r.variable("IFS")
	value := r.pick(v, r.read(v))
	if len(value) > maxValues {
		return opaqueWord
	}
	return value
}

// substitution reads the commands of $(...), and returns what stands for their output.
func (r *reader) substitution(part *syntax.CmdSubst) string {
	body := func() {
		outer := r.captured
		r.captured = true
		r.within(part.Stmts)
		r.captured = outer
	}
	if part.Backquotes {
		r.backquotes++
		defer func() { r.backquotes-- }()
	}
	before := len(r.commands)
	if part.TempFile || part.ReplyVar {
		r.maybe(body)
		return opaqueWord
	}
	r.subshell(body)
	return r.printed(part.Stmts, before)
}

// within reads the statements of a substitution, whose words are not those of the command around it.
func (r *reader) within(stmts []*syntax.Stmt) {
	outer := r.takesFileLists
	r.takesFileLists = false
	r.statements(stmts)
	r.takesFileLists = outer
}
