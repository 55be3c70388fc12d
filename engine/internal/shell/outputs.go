package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file knows the few commands whose output comes from outside the script,
// as a variable of the environment or a file glob does, and so is an operand.

// printer is a simple statement whose output is one program's own.
type printer struct {
	name string
	// read is the commands found in the statement: one for each reading, and those of substitutions.
	read []command
}

// printer describes a statement that was read from an index on. Its name is
// empty if the statement is anything but a plain call of a program.
func (r *reader) printer(stmt *syntax.Stmt, before int) printer {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) == 0 || len(r.commands) == before || !r.spend(len(r.commands)-before) {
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
	if r.commands[len(r.commands)-1].name != name || r.redefined(name) {
		return printer{}
	}
	return printer{name, r.commands[before:]}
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
	out := input{kind: stream, finder: r.stdin.finder}
	if r.spend(len(r.commands) - before) {
		if i := slices.IndexFunc(r.commands[before:], func(c command) bool { return c.usual == "find" }); i >= 0 {
			out.finder = before + i + 1
		}
	}
	switch p := r.printer(stage, before); {
	case catsDocument(stage) && !r.redefined("cat"):
		out.kind, out.texts = echoed, r.document(stage.Redirs[0])
	case p.name == "echo":
		args, ok := p.only()
		if text := strings.Join(args, " "); ok && !strings.HasPrefix(text, "-") && !strings.Contains(text, `\`) {
			out.kind, out.texts = echoed, []string{text}
		}
	case p.always(listsFiles), r.stdin.kind == fileNames && p.always(onlyFilters):
		out.kind = fileNames
	}
	return out
}

// catsDocument reports whether a statement is cat <<EOF and no more.
func catsDocument(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(stmt.Redirs) == 1 && stmt.Redirs[0].Hdoc != nil && stmt.Redirs[0].N == nil &&
		len(call.Args) == 1 && len(call.Assigns) == 0 && call.Args[0].Lit() == "cat"
}

func listsFiles(c *command) bool {
	lists := c.name == "find" || c.name == "ls" || c.name == "seq" || c.name == "git" && len(c.args) > 0 &&
		(c.args[0] == "ls-files" || c.args[0] == "diff" && slices.Contains(c.args, "--name-only"))
	return lists && !slices.ContainsFunc(c.args, func(arg string) bool {
		return strings.Contains(arg, "printf") || strings.HasPrefix(arg, "--f") || strings.HasPrefix(arg, "--t") || strings.HasPrefix(arg, "--l") ||
			c.name == "seq" && strings.HasPrefix(arg, "-") || marksIn(arg)&unbounded != 0
	})
}

// onlyFilters reports whether a command passes on whole lines of its standard input and no others.
func onlyFilters(c *command) bool {
	operands := 0
	switch c.name {
	case "grep":
		operands = -1 // the pattern
	case "sort", "uniq", "head", "tail":
	default:
		return false
	}
	for arg := (scanner{program: c.program, rest: c.args}); arg.next(); {
		if arg.option == "" {
			operands++
		} else if strings.HasPrefix(arg.option, "--") || c.name != "sort" && arg.is("-o -c -e -f -r -R") {
			return false
		}
	}
	return operands <= 0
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
	p := r.printer(stmts[0], before)
	switch {
	case p.name == "which" || p.name == "command":
		return r.located(p)
	case p.always(printsOperand), r.takesFileLists && p.always(listsFiles):
		return envWord
	}
	return opaqueWord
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

// operandCommands print a name, when given exactly these arguments.
var operandCommands = eachFields(
	"git branch --show-current", "git rev-parse --abbrev-ref HEAD", "git symbolic-ref --short HEAD",
	"git rev-parse HEAD", "git rev-parse --short HEAD", "git rev-parse --show-toplevel", "git rev-parse --git-dir",
	"git describe --tags", "git describe --tags --abbrev=0",
	"go env GOPATH", "go env GOROOT", "go env GOBIN", "npm bin", "npm config get prefix", "brew --prefix",
)

func eachFields(lines ...string) (lists [][]string) {
	for _, line := range lines {
		lists = append(lists, strings.Fields(line))
	}
	return lists
}

// printsOperand reports whether a command prints only names or numbers that the script does not choose.
func printsOperand(c *command) bool {
	switch c.name {
	case "pwd":
		return c.dir != "/"
	case "whoami", "id", "nproc", "hostname", "uname", "tty", "logname", "uuidgen":
		return true
	case "mktemp", "date", "dirname", "basename", "realpath", "readlink", "seq":
		return !slices.ContainsFunc(c.args, func(arg string) bool { return steersOutput(c.name, arg) })
	case "git", "go", "npm", "brew":
		return c.name == "git" && len(c.args) > 1 && c.args[0] == "merge-base" ||
			slices.ContainsFunc(operandCommands, func(words []string) bool { return words[0] == c.name && slices.Equal(words[1:], c.args) })
	case "docker":
		return len(c.args) > 1 && (c.args[0] == "ps" || c.args[0] == "compose" && c.args[1] == "ps") &&
			!slices.ContainsFunc(c.args, func(arg string) bool { return strings.HasPrefix(arg, "--fo") || marksIn(arg)&unbounded != 0 })
	}
	return false
}

// steersOutput reports whether an argument could make a program that rewrites
// it print a flag, a forcing refspec, the root folder, a device or code.
func steersOutput(name, arg string) bool {
	if strings.HasPrefix(arg, "-") {
		if name == "date" || name == "mktemp" {
			return arg == "--" || looksLikeCode(arg) || marksIn(arg)&runtimeMade != 0
		}
		return arg != "-f" && arg != "-e" && arg != "-m" || name == "seq"
	}
	if name == "date" {
		arg = strings.TrimPrefix(arg, "+")
	}
	if strings.HasPrefix(arg, "/") && (name != "mktemp" || strings.HasPrefix(arg, "/dev")) {
		return true
	}
	return marksIn(arg)&runtimeMade != 0 || startsFlag(arg) || strings.ContainsAny(arg, ";&|<>$`\n+") ||
		strings.Contains(arg, "/-") || strings.Contains(arg, "%n") || strings.Contains(arg, "%t") || strings.Contains(arg, "../..")
}
