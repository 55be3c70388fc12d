package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// plainParser builds the syntax tree of the commonest kind of script almost without
// allocating, which is most of the full parser's cost: programs with literal words, simple
// variables, substitutions and redirects, in pipes, chains, groups, loops, ifs and cases. It stops
// at the first line that has anything else. A fuzz test holds it to the full parser's reading.
type plainParser struct {
	rest string
	// open is a stack of the statements of unfinished lists, and depth counts those lists.
	open  []*syntax.Stmt
	depth int

	stmts     arena[syntax.Stmt]
	binaries  arena[syntax.BinaryCmd]
	calls     arena[syntax.CallExpr]
	ifs       arena[syntax.IfClause]
	items     arena[syntax.CaseItem]
	whiles    arena[syntax.WhileClause]
	redirects arena[syntax.Redirect]
	words     arena[syntax.Word]
	lits      arena[syntax.Lit]
	singles   arena[syntax.SglQuoted]
	doubles   arena[syntax.DblQuoted]
	params    arena[syntax.ParamExp]
	assigns   arena[syntax.Assign]
	substs    arena[syntax.CmdSubst]

	stmtLists     arena[*syntax.Stmt]
	assignLists   arena[*syntax.Assign]
	redirectLists arena[*syntax.Redirect]
	wordLists     arena[*syntax.Word]
	partLists     arena[syntax.WordPart]
}

// reset takes back every node.
func (p *plainParser) reset() {
	p.stmts.reset()
	p.binaries.reset()
	p.calls.reset()
	p.ifs.reset()
	p.items.reset()
	p.whiles.reset()
	p.redirects.reset()
	p.words.reset()
	p.lits.reset()
	p.singles.reset()
	p.doubles.reset()
	p.params.reset()
	p.assigns.reset()
	p.substs.reset()
	p.stmtLists.reset()
	p.assignLists.reset()
	p.redirectLists.reset()
	p.wordLists.reset()
	p.partLists.reset()
}

// parse returns the statements of the plain lines that text begins with, and the text after them.
func (p *plainParser) parse(text string) (stmts []*syntax.Stmt, rest string, err error) {
	p.rest, p.open, p.depth = text, p.open[:0], 0
	for {
		p.skipBlank()
		whole := len(p.open)
		if rest = p.rest; rest != "" && p.line() && (p.rest == "" || p.rest[0] == '\n') {
			continue
		}
		if p.depth > maxDepth {
			return nil, "", errTooDeep
		}
		return p.stmtLists.addAll(p.open[:whole]), rest, nil
	}
}

// list reads one statement or more up to a closer, or returns nil.
func (p *plainParser) list() []*syntax.Stmt {
	if p.depth++; p.depth > maxDepth {
		return nil
	}
	from := len(p.open)
	for p.skipBlank(); len(p.open) == from || !p.atCloser(); p.skipBlank() {
		if !p.line() {
			return nil
		}
	}
	stmts := p.stmtLists.addAll(p.open[from:])
	p.open, p.depth = p.open[:from], p.depth-1
	return stmts
}

// line adds statements to the open list, up to a line's end or a closer.
func (p *plainParser) line() bool {
	for {
		stmt := p.chain()
		if stmt == nil {
			return false
		}
		if p.open = append(p.open, stmt); p.atItemEnd() || !p.skip(";") {
			return p.rest == "" || p.rest[0] == '\n' || p.rest[0] == ')' || p.rest[0] == ';'
		}
		if p.skipSpaces(); p.atCloser() || p.rest[0] == '\n' {
			return true
		}
	}
}

// atWord reports whether there is more before a space, a separator or the end.
func (p *plainParser) atWord() bool {
	if p.rest == "" {
		return false
	}
	c := p.rest[0]
	return c != ' ' && c != '\t' && c != '\n' && c != ';' && c != '&' && c != '|' && c != ')'
}

func (p *plainParser) skip(token string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *plainParser) skipSpaces() {
	for p.rest != "" && (p.rest[0] == ' ' || p.rest[0] == '\t') {
		p.rest = p.rest[1:]
	}
}

// skipBlank skips spaces, empty lines and lines of plain comment.
func (p *plainParser) skipBlank() {
	for p.skipSpaces(); p.rest != ""; p.skipSpaces() {
		end := 0
		if p.rest[0] == '#' {
			end = quotedLength(p.rest, '\\')
		}
		if end == len(p.rest) || p.rest[end] != '\n' {
			return
		}
		p.rest = p.rest[end+1:]
	}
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
	stmt := p.command()
	for stmt != nil && !strings.HasPrefix(p.rest, "||") && p.skip("|") {
		stmt = p.join(stmt, syntax.Pipe, p.command())
	}
	return stmt
}

func (p *plainParser) command() *syntax.Stmt {
	if p.skipBlank(); p.rest == "" {
		return nil
	}
	cmd, found := p.compound()
	if !found {
		return p.call()
	}
	if cmd == nil {
		return nil
	}
	redirects := make([]*syntax.Redirect, 0, 4)
	for p.skipSpaces(); p.atWord(); p.skipSpaces() {
		rd := p.redirectOperator()
		if rd == nil {
			return nil
		}
		if rd.Word = p.word(); rd.Word == nil {
			return nil
		}
		redirects = append(redirects, rd)
	}
	return p.stmts.add(syntax.Stmt{Cmd: cmd, Redirs: p.redirectLists.addAll(redirects)})
}

func (p *plainParser) call() *syntax.Stmt {
	assigns, args, redirects := make([]*syntax.Assign, 0, 4), make([]*syntax.Word, 0, 16), make([]*syntax.Redirect, 0, 4)
	for p.skipSpaces(); p.atWord(); p.skipSpaces() {
		var assign *syntax.Assign
		rd := p.redirectOperator()
		if rd == nil && len(args) == 0 {
			assign = p.assignedName()
		}
		switch word := p.word(); {
		case word == nil:
			return nil
		case assign != nil:
			assign.Value, assigns = word, append(assigns, assign)
		case rd != nil:
			rd.Word, redirects = word, append(redirects, rd)
		case len(args) == 0 && !isPlainProgram(word):
			return nil
		default:
			args = append(args, word)
		}
	}
	if len(args)+len(assigns) == 0 {
		return nil
	}
	call := p.calls.add(syntax.CallExpr{Assigns: p.assignLists.addAll(assigns), Args: p.wordLists.addAll(args)})
	return p.stmts.add(syntax.Stmt{Cmd: call, Redirs: p.redirectLists.addAll(redirects)})
}

// assignedName reads name=, or returns nil.
func (p *plainParser) assignedName() *syntax.Assign {
	end := nameLength(p.rest)
	if end == 0 || !strings.HasPrefix(p.rest[end:], "=") {
		return nil
	}
	name := p.lits.add(syntax.Lit{Value: p.rest[:end]})
	p.rest = p.rest[end+1:]
	return p.assigns.add(syntax.Assign{Name: name})
}

// isPlainProgram reports whether a first word is sure to be no assignment or reserved word.
func isPlainProgram(word *syntax.Word) bool {
	lit, ok := word.Parts[0].(*syntax.Lit)
	return !ok || isPlainName(lit.Value) || lit.Value == "[" && len(word.Parts) == 1
}

func isPlainName(text string) bool {
	switch text {
	case "declare", "typeset", "local", "export", "readonly", "nameref", "let", "elif":
		return false
	}
	return isPlainText(text) && !syntax.IsKeyword(text)
}

func (p *plainParser) redirectOperator() *syntax.Redirect {
	if p.skip("<") {
		p.skipSpaces()
		return p.redirects.add(syntax.Redirect{Op: syntax.RdrIn})
	}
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
