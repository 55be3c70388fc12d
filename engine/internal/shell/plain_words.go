package shell

import (
	"slices"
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

// word reads up to a space or a separator, or returns nil.
func (p *plainParser) word() *syntax.Word {
	first := len(p.partLists)
	for p.rest != "" && p.rest[0] != ' ' && p.rest[0] != ';' && p.rest[0] != '&' && p.rest[0] != '|' {
		part := p.part()
		if part == nil {
			return nil
		}
		p.partLists = append(p.partLists, part)
	}
	if len(p.partLists) == first {
		return nil
	}
	return p.words.add(syntax.Word{Parts: slices.Clip(p.partLists[first:])})
}

func (p *plainParser) part() syntax.WordPart {
	switch text := p.rest; text[0] {
	case '$':
		return p.variable()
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
	first := len(p.quotedLists)
	for p.rest = p.rest[1:]; !p.skip(`"`); {
		part := p.lit(quotedLength(p.rest, '"'))
		if part == nil {
			part = p.variable()
		}
		if part == nil {
			return nil
		}
		p.quotedLists = append(p.quotedLists, part)
	}
	return p.doubles.add(syntax.DblQuoted{Parts: slices.Clip(p.quotedLists[first:])})
}

// variable reads $name or ${name}, or returns nil.
func (p *plainParser) variable() syntax.WordPart {
	if !p.skip("$") {
		return nil
	}
	braced := p.skip("{")
	end := 0
	for ; end < len(p.rest); end++ {
		if c := p.rest[end]; c != '_' && (c|0x20 < 'a' || c|0x20 > 'z') && (end == 0 || c < '0' || c > '9') {
			break
		}
	}
	name, ok := p.lit(end).(*syntax.Lit)
	if !ok || braced && !p.skip("}") {
		return nil
	}
	return p.params.add(syntax.ParamExp{Param: name, Short: !braced})
}
