package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// keyword reads a reserved word.
func (p *plainParser) keyword(word string) bool {
	before := p.rest
	if p.skip(word) && !p.atWord() {
		return true
	}
	p.rest = before
	return false
}

// atCloser reports whether a list of statements ends here.
func (p *plainParser) atCloser() bool {
	before := p.rest
	if before == "" {
		return true
	}
	closes := false
	switch before[0] {
	case ')':
		closes = true
	case ';':
		closes = p.atItemEnd()
	case '}':
		closes = p.keyword("}")
	case 'd':
		closes = p.keyword("do") || p.keyword("done")
	case 'e':
		closes = p.keyword("else") || p.keyword("elif")
	case 'f':
		closes = p.keyword("fi")
	case 't':
		closes = p.keyword("then")
	}
	p.rest = before
	return closes
}

// compound reads a command that the grammar has a construct for. If one begins here but is not plain, it returns nil and true.
func (p *plainParser) compound() (cmd syntax.Command, found bool) {
	switch first := p.rest[0]; {
	case first == 'f' && p.keyword("for"):
		return p.forClause(), true
	case first == 'c' && p.keyword("case"):
		return p.caseClause(), true
	case first == 'e' && p.keyword("export"):
		return p.export(), true
	case first == 'w' && p.keyword("while"):
		if cond := p.listUntil("do"); cond != nil {
			if body := p.listUntil("done"); body != nil {
				return p.whiles.add(syntax.WhileClause{Cond: cond, Do: body}), true
			}
		}
	case first == 'i' && p.keyword("if"):
		if clause := p.ifClause(); clause != nil {
			return clause, true
		}
	case first == '{' && p.keyword("{"):
		if stmts := p.listUntil("}"); stmts != nil {
			return &syntax.Block{Stmts: stmts}, true
		}
	case p.skip("("):
		if stmts := p.parenthesized(); stmts != nil {
			return &syntax.Subshell{Stmts: stmts}, true
		}
	default:
		return nil, false
	}
	return nil, true
}

func (p *plainParser) listUntil(closer string) []*syntax.Stmt {
	if stmts := p.list(); stmts != nil && p.keyword(closer) {
		return stmts
	}
	return nil
}

// parenthesized reads what follows an opening parenthesis, unless a second one makes it arithmetic.
func (p *plainParser) parenthesized() []*syntax.Stmt {
	if strings.HasPrefix(p.rest, "(") {
		return nil
	}
	if stmts := p.list(); stmts != nil && p.skip(")") {
		return stmts
	}
	return nil
}

func (p *plainParser) ifClause() *syntax.IfClause {
	first := p.ifs.add(syntax.IfClause{})
	for clause := first; ; clause = clause.Else {
		if clause.Cond = p.listUntil("then"); clause.Cond == nil {
			return nil
		}
		switch clause.Then = p.list(); {
		case clause.Then == nil:
			return nil
		case p.keyword("fi"):
			return first
		case p.keyword("elif"):
			clause.Else = p.ifs.add(syntax.IfClause{})
		case p.keyword("else"):
			if clause.Else = p.ifs.add(syntax.IfClause{Then: p.listUntil("fi")}); clause.Else.Then == nil {
				return nil
			}
			return first
		default:
			return nil
		}
	}
}

func (p *plainParser) forClause() syntax.Command {
	p.skipSpaces()
	name, named := p.lit(nameLength(p.rest)).(*syntax.Lit)
	if !named || !p.skip(" ") || !p.keyword("in") {
		return nil
	}
	items := make([]*syntax.Word, 0, 16)
	for p.skipSpaces(); p.atWord(); p.skipSpaces() {
		word := p.word()
		if word == nil {
			return nil
		}
		items = append(items, word)
	}
	p.skip(";")
	if p.skipBlank(); !p.keyword("do") {
		return nil
	}
	body := p.listUntil("done")
	if body == nil {
		return nil
	}
	return &syntax.ForClause{Loop: &syntax.WordIter{Name: name, InPos: syntax.NewPos(0, 1, 1), Items: p.wordLists.addAll(items)}, Do: body}
}

func (p *plainParser) caseClause() syntax.Command {
	p.skipSpaces()
	clause := &syntax.CaseClause{Word: p.word()}
	if clause.Word == nil || !p.skip(" ") || !p.keyword("in") {
		return nil
	}
	for p.skipBlank(); !p.keyword("esac"); p.skipBlank() {
		item := p.caseItem()
		if item == nil {
			return nil
		}
		clause.Items = push(clause.Items, item)
	}
	return clause
}

// caseItem reads patterns, statements, and the ;; or ;& after them.
func (p *plainParser) caseItem() *syntax.CaseItem {
	patterns := make([]*syntax.Word, 0, 4)
	for len(patterns) == 0 || p.skip("|") {
		pattern := p.word()
		if pattern == nil {
			return nil
		}
		patterns = append(patterns, pattern)
	}
	if !p.skip(")") {
		return nil
	}
	item := p.items.add(syntax.CaseItem{Op: syntax.Break, Patterns: p.wordLists.addAll(patterns)})
	if p.skipBlank(); !p.atItemEnd() {
		if item.Stmts = p.list(); item.Stmts == nil {
			return nil
		}
	}
	if p.skip(";&") {
		item.Op = syntax.Fallthrough
	} else if !p.skip(";;") {
		return nil
	}
	return item
}

func (p *plainParser) atItemEnd() bool {
	return strings.HasPrefix(p.rest, ";;") || strings.HasPrefix(p.rest, ";&")
}

var exportWord = &syntax.Lit{Value: "export"}

func (p *plainParser) export() syntax.Command {
	assigns := make([]*syntax.Assign, 0, 4)
	for p.skipSpaces(); p.atWord(); p.skipSpaces() {
		assign := p.assignedName()
		if assign == nil {
			return nil
		}
		if assign.Value = p.word(); assign.Value == nil {
			return nil
		}
		assigns = append(assigns, assign)
	}
	return &syntax.DeclClause{Variant: exportWord, Args: p.assignLists.addAll(assigns)}
}
