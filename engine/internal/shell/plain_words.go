package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// The places where a byte is plain text, each including those after it.
const (
	inQuotes = iota + 1
	inArgument
	inName
)

var plainBytes = func() (places [256]uint8) {
	for c := byte(' '); c <= '~'; c++ {
		switch {
		case strings.IndexByte(" \"'`$\\;&|<>()#!", c) >= 0:
			places[c] = inQuotes
		case strings.IndexByte("=[]{}*?~@+", c) >= 0:
			places[c] = inArgument
		default:
			places[c] = inName
		}
	}
	for c := markEnv; c <= markEmpty; c++ {
		places[c] = inArgument
	}
	return places
}()

// isPlainText reports whether text is one word that stands for itself.
func isPlainText(text string) bool {
	for i := range len(text) {
		if plainBytes[text[i]] != inName {
			return false
		}
	}
	return text != ""
}

// word reads up to a space or a separator, or returns nil.
func (p *plainParser) word() *syntax.Word {
	parts := make([]syntax.WordPart, 0, 4)
	for p.atWord() {
		part := p.part()
		if part == nil {
			return nil
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	return p.words.add(syntax.Word{Parts: p.partLists.addAll(parts)})
}

func (p *plainParser) part() syntax.WordPart {
	switch text := p.rest; text[0] {
	case '$':
		return p.expansion()
	case '"':
		return p.doubleQuoted()
	case '\'':
		end := 1 + quotedLength(text[1:], '\'')
		if !strings.HasPrefix(text[end:], "'") {
			return nil
		}
		p.rest = text[end+1:]
		return p.singles.add(syntax.SglQuoted{Value: text[1:end]})
	default:
		end := 0
		for ; end < len(text); end++ {
			if text[end] == '\\' && end+1 < len(text) && plainBytes[text[end+1]] != 0 {
				end++
			} else if plainBytes[text[end]] < inArgument {
				break
			}
		}
		return p.lit(end)
	}
}

// lit takes the next bytes as they are, or returns nil if there are none.
func (p *plainParser) lit(length int) syntax.WordPart {
	if length == 0 {
		return nil
	}
	lit := p.lits.add(syntax.Lit{Value: p.rest[:length]})
	p.rest = p.rest[length:]
	return lit
}

// quotedLength returns how many bytes of text are plain within a kind of quotes.
func quotedLength(text string, quote byte) int {
	for i := range len(text) {
		if c := text[i]; c == quote || plainBytes[c] == 0 || quote == '"' && (c == '$' || c == '`' || c == '\\') {
			return i
		}
	}
	return len(text)
}

func (p *plainParser) doubleQuoted() syntax.WordPart {
	parts := make([]syntax.WordPart, 0, 4)
	for p.rest = p.rest[1:]; !p.skip(`"`); {
		part := p.lit(quotedLength(p.rest, '"'))
		if part == nil {
			part = p.expansion()
		}
		if part == nil {
			return nil
		}
		parts = append(parts, part)
	}
	return p.doubles.add(syntax.DblQuoted{Parts: p.partLists.addAll(parts)})
}

// expansion reads $name, ${name} or $(...), or returns nil.
func (p *plainParser) expansion() syntax.WordPart {
	if !p.skip("$") {
		return nil
	}
	if p.skip("(") {
		if stmts := p.parenthesized(); stmts != nil {
			return p.substs.add(syntax.CmdSubst{Stmts: stmts})
		}
		return nil
	}
	braced := p.skip("{")
	name, ok := p.lit(nameLength(p.rest)).(*syntax.Lit)
	if !ok || braced && !p.skip("}") {
		return nil
	}
	return p.params.add(syntax.ParamExp{Param: name, Short: !braced})
}

// nameLength returns the length of the variable name that text begins with.
func nameLength(text string) int {
	for i := range len(text) {
		if c := text[i]; c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (i == 0 || c < '0' || c > '9') {
			return i
		}
	}
	return len(text)
}
