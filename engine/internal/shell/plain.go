package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxPlainBytes is the longest line that plainParser tries.
const maxPlainBytes = 1024

// plainParser builds the syntax tree of the commonest kind of script without
// allocating, which is most of the full parser's cost: one line of programs
// with literal words, simple variables and redirects, joined by |, &&, || or ;. It declines
// anything else. A fuzz test holds it to the full parser's reading.
type plainParser struct {
	rest string

	stmts     arena[syntax.Stmt]
	binaries  arena[syntax.BinaryCmd]
	calls     arena[syntax.CallExpr]
	redirects arena[syntax.Redirect]
	words     arena[syntax.Word]
	lits      arena[syntax.Lit]
	singles   arena[syntax.SglQuoted]
	doubles   arena[syntax.DblQuoted]
	params    arena[syntax.ParamExp]

	stmtLists     []*syntax.Stmt
	redirectLists []*syntax.Redirect
	wordLists     []*syntax.Word
	partLists     []syntax.WordPart
	quotedLists   []syntax.WordPart
}

// arena hands out nodes that last until it is emptied.
type arena[T any] []T

func (a *arena[T]) add(node T) *T {
	*a = append(*a, node)
	return &(*a)[len(*a)-1]
}

// reset takes back every node.
func (p *plainParser) reset() {
	p.stmts, p.binaries, p.calls, p.redirects = p.stmts[:0], p.binaries[:0], p.calls[:0], p.redirects[:0]
	p.words, p.lits, p.singles, p.doubles, p.params = p.words[:0], p.lits[:0], p.singles[:0], p.doubles[:0], p.params[:0]
	p.stmtLists, p.redirectLists, p.wordLists = p.stmtLists[:0], p.redirectLists[:0], p.wordLists[:0]
	p.partLists, p.quotedLists = p.partLists[:0], p.quotedLists[:0]
}

// parse returns the statements of a plain line, or nil.
func (p *plainParser) parse(text string) []*syntax.Stmt {
	if len(text) > maxPlainBytes || strings.Contains(text, "$(") {
		return nil
	}
	p.rest = text
	for first := len(p.stmtLists); ; {
		stmt := p.chain()
		if stmt == nil {
			return nil
		}
		if p.stmtLists = append(p.stmtLists, stmt); p.rest == "" {
			return p.stmtLists[first:]
		}
		if !p.skip(";") {
			return nil
		}
	}
}

func (p *plainParser) skip(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *plainParser) skipSpaces() {
	p.rest = strings.TrimLeft(p.rest, " ")
}

func (p *plainParser) join(left *syntax.Stmt, op syntax.BinCmdOperator, right *syntax.Stmt) *syntax.Stmt {
	if right == nil {
		return nil
	}
	return p.stmts.add(syntax.Stmt{Cmd: p.binaries.add(syntax.BinaryCmd{Op: op, X: left, Y: right})})
}

func (p *plainParser) chain() *syntax.Stmt {
	stmt := p.pipeline()
	for stmt != nil {
		switch {
		case p.skip("&&"):
			stmt = p.join(stmt, syntax.AndStmt, p.pipeline())
		case p.skip("||"):
			stmt = p.join(stmt, syntax.OrStmt, p.pipeline())
		default:
			return stmt
		}
	}
	return nil
}

func (p *plainParser) pipeline() *syntax.Stmt {
	stmt := p.call()
	for stmt != nil && !strings.HasPrefix(p.rest, "||") && p.skip("|") {
		stmt = p.join(stmt, syntax.Pipe, p.call())
	}
	return stmt
}

func (p *plainParser) call() *syntax.Stmt {
	firstWord, firstRedirect := len(p.wordLists), len(p.redirectLists)
	for p.skipSpaces(); p.rest != "" && p.rest[0] != ';' && p.rest[0] != '&' && p.rest[0] != '|'; p.skipSpaces() {
		rd := p.redirectOperator()
		word := p.word()
		switch {
		case word == nil:
			return nil
		case rd == nil:
			p.wordLists = append(p.wordLists, word)
		default:
			rd.Word = word
			p.redirectLists = append(p.redirectLists, rd)
		}
	}
	args := slices.Clip(p.wordLists[firstWord:])
	if len(args) == 0 || !isPlainProgram(args[0]) {
		return nil
	}
	return p.stmts.add(syntax.Stmt{Cmd: p.calls.add(syntax.CallExpr{Args: args}), Redirs: p.redirectLists[firstRedirect:]})
}

// isPlainProgram reports whether a first word is sure to be no assignment or reserved word.
func isPlainProgram(word *syntax.Word) bool {
	lit, ok := word.Parts[0].(*syntax.Lit)
	if !ok {
		return false
	}
	switch lit.Value {
	case "declare", "typeset", "local", "export", "readonly", "nameref", "let", "elif":
		return false
	}
	for i := range len(lit.Value) {
		if plainBytes[lit.Value[i]] != inName {
			return false
		}
	}
	return !syntax.IsKeyword(lit.Value)
}

func (p *plainParser) redirectOperator() *syntax.Redirect {
	if p.rest[0] != '>' && !strings.HasPrefix(p.rest, "2>") {
		return nil
	}
	rd := p.redirects.add(syntax.Redirect{Op: syntax.RdrOut})
	if p.skip("2") {
		rd.N = p.lits.add(syntax.Lit{Value: "2"})
	}
	switch p.rest = p.rest[1:]; {
	case p.skip(">"):
		rd.Op = syntax.AppOut
	case p.skip("&"):
		rd.Op = syntax.DplOut
	}
	p.skipSpaces()
	return rd
}
