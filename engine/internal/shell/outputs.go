package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file works out what a stage of a pipeline, or a substitution, prints.

// printer is a simple statement whose output is one program's own.
type printer struct {
	name string
	// read is the commands found in the statement: one for each reading, and those of substitutions.
	read []command
}

// printer describes a statement, given the commands found in it. Its name is
// empty if the statement is anything but a plain call of a program.
func (r *reader) printer(stmt *syntax.Stmt, read []command) printer {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) == 0 || len(read) == 0 || !r.spend(len(read)) {
		return printer{}
	}
	for _, rd := range stmt.Redirs {
		if rd.N == nil || rd.N.Value != "2" || rd.Op != syntax.RdrOut {
			return printer{}
		}
	}
	name, _ := literal(call.Args[0])
	if name == "sudo" && len(call.Args) > 1 && !r.redefined(name) {
		name, _ = literal(call.Args[1])
	}
	if read[len(read)-1].name != name || r.redefined(name) {
		return printer{}
	}
	return printer{name, read}
}

// always reports whether something holds for every reading of the printer.
func (p printer) always(holds func(c *command) bool) bool {
	for i := range p.read {
		if p.read[i].name == p.name && !holds(&p.read[i]) {
			return false
		}
	}
	return p.name != ""
}

// only returns the printer's arguments if it has just one reading.
func (p printer) only() (args []string, ok bool) {
	last := &p.read[len(p.read)-1]
	return last.args, p.always(func(c *command) bool { return c == last })
}

// output returns what a stage of a pipeline, read from an index on, gives to the next.
func (r *reader) output(stage *syntax.Stmt, before int) input {
	out := input{kind: stream, finder: cmp.Or(r.finderSince(before), r.stdin.finder)}
	switch p := r.printer(stage, r.commands[before:]); {
	case catsDocument(stage) && !r.redefined("cat"):
		out.kind, out.texts = echoed, r.document(stage.Redirs[0])
	case p.name == "echo":
		args, ok := p.only()
		if text := strings.Join(args, " "); ok && !strings.HasPrefix(text, "-") && !strings.Contains(text, `\`) {
			out.kind, out.texts = echoed, []string{text}
		}
	case p.always(listsFiles):
		out.kind, out.name = fileNames, p.listedName()
	case r.stdin.kind == fileNames && p.always(onlyFilters):
		out.kind, out.name = fileNames, r.stdin.name
	}
	return out
}

// catsDocument reports whether a statement is cat <<EOF and no more.
func catsDocument(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(stmt.Redirs) == 1 && stmt.Redirs[0].Hdoc != nil && stmt.Redirs[0].N == nil &&
		len(call.Args) == 1 && len(call.Assigns) == 0 && call.Args[0].Lit() == "cat"
}

// listedName returns what stands for each of the files that the printer lists.
func (p printer) listedName() string {
	for _, c := range p.read {
		if name := systemFilesAmong(c.dir, c.args); name != "" {
			return name
		}
	}
	return envWord
}

// printed returns what stands for the output of a substitution's statements, read from an index on.
func (r *reader) printed(stmts []*syntax.Stmt, before int) string {
	if len(stmts) == 1 && len(stmts[0].Redirs) == 0 {
		if chain, ok := stmts[0].Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt {
			stmts = []*syntax.Stmt{chain.X, chain.Y}
		}
	}
	// The idiom $(cd dir && pwd).
	if len(stmts) == 2 && firstWord(stmts[0]) == "cd" && !r.redefined("cd") {
		stmts = stmts[1:]
	}
	if len(stmts) != 1 {
		return opaqueWord
	}
	p := r.firstPrinter(stmts[0], r.commands[before:])
	switch {
	case p.name == "which" || p.name == "command":
		return r.located(p)
	case p.always(printsOperand):
		return envWord
	case r.takesFileLists && p.always(listsFiles):
		return p.listedName()
	}
	return opaqueWord
}

// firstPrinter is printer, but looks past the stages of a pipeline that only filter its lines.
func (r *reader) firstPrinter(stmt *syntax.Stmt, read []command) printer {
	for {
		pipe, ok := stmt.Cmd.(*syntax.BinaryCmd)
		if !ok || pipe.Op != syntax.Pipe || len(stmt.Redirs) > 0 || len(read) == 0 {
			return r.printer(stmt, read)
		}
		// With literal words, a stage is one command.
		last := len(read) - 1
		if firstWord(pipe.Y) == "sudo" || !r.printer(pipe.Y, read[last:]).always(onlyFilters) || !isLiteral(pipe.Y) {
			return printer{}
		}
		stmt, read = pipe.X, read[:last]
	}
}

func isLiteral(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(stmt.Redirs) == 0 && !slices.ContainsFunc(call.Args, func(word *syntax.Word) bool {
		_, plain := literal(word)
		return !plain
	})
}

func firstWord(stmt *syntax.Stmt) string {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return call.Args[0].Lit()
	}
	return ""
}

// located returns what stands for the output of $(which name) or $(command -v name).
func (r *reader) located(p printer) string {
	args, ok := p.only()
	if p.name == "command" {
		ok = ok && len(args) == 2 && args[0] == "-v"
		args = args[min(1, len(args)):]
	}
	if !ok || len(args) != 1 || r.redefined(args[0]) || strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "/") || marksIn(args[0]) != 0 {
		return opaqueWord
	}
	return envWord + "/" + args[0]
}
