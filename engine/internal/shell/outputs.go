package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// This file knows the few commands whose output comes from outside the script,
// as a variable of the environment or a file glob does, and so is an operand.

// soleCommand returns the command of a simple statement that was read from an index on, if nothing can change its output.
func (r *reader) soleCommand(stmt *syntax.Stmt, before int) *command {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) == 0 || len(r.commands) == before {
		return nil
	}
	for _, rd := range stmt.Redirs {
		if rd.N == nil || rd.N.Value != "2" || rd.Op != syntax.RdrOut {
			return nil
		}
	}
	// The commands of substitutions come first; a second reading, or a command behind this one, would come after.
	c := &r.commands[len(r.commands)-1]
	name, _ := literal(call.Args[0])
	first := c
	if (name == "sudo" || name == "nice") && len(r.commands)-before == 2 {
		first = &r.commands[before]
	}
	if first.name != name || c.name == "sudo" || r.redefined(name) || !r.spend(len(r.commands)-before) {
		return nil
	}
	if slices.ContainsFunc(r.commands[before:len(r.commands)-1], func(other command) bool { return other.name == c.name }) {
		return nil
	}
	return c
}

// output returns what a stage of a pipeline, read from an index on, gives to the next.
func (r *reader) output(stage *syntax.Stmt, before int) input {
	out := input{kind: stream, finder: r.stdin.finder}
	if r.spend(len(r.commands) - before) {
		if i := slices.IndexFunc(r.commands[before:], func(c command) bool { return c.usual == "find" }); i >= 0 {
			out.finder = before + i + 1
		}
	}
	c := r.soleCommand(stage, before)
	if c == nil {
		return out
	}
	switch c.name {
	case "echo":
		if text := strings.Join(c.args, " "); !strings.HasPrefix(text, "-") && !strings.Contains(text, `\`) {
			out.kind, out.texts = echoed, []string{text}
		}
	case "find", "ls", "seq":
		if !slices.ContainsFunc(c.args, formatsOutput) {
			out.kind = fileNames
		}
	case "git":
		if len(c.args) > 0 && c.args[0] == "ls-files" && !slices.ContainsFunc(c.args, formatsOutput) {
			out.kind = fileNames
		}
	case "sort", "uniq", "head", "tail", "grep":
		if r.stdin.kind == fileNames && onlyFilters(c) {
			out.kind = fileNames
		}
	}
	return out
}

func formatsOutput(arg string) bool {
	return strings.Contains(arg, "printf") || strings.HasPrefix(arg, "--f") || strings.HasPrefix(arg, "--t") || marksIn(arg)&unbounded != 0
}

// onlyFilters reports whether a command passes on whole lines of its standard input and no others.
func onlyFilters(c *command) bool {
	operands := 0
	if c.name == "grep" {
		operands = -1 // the pattern
	}
	for arg := (scanner{program: c.program, rest: c.args}); arg.next(); {
		if arg.option == "" {
			operands++
		} else if strings.HasPrefix(arg.option, "--") || strings.Contains("-o -c -e -f -r -R", arg.option) && c.name != "sort" {
			return false
		}
	}
	return operands <= 0
}

// operandCommands print a name or a number, when given exactly these arguments.
var operandCommands = []string{
	"git branch --show-current", "git rev-parse --abbrev-ref HEAD", "git symbolic-ref --short HEAD",
	"git rev-parse HEAD", "git rev-parse --short HEAD", "git rev-parse --show-toplevel", "git rev-parse --git-dir",
	"git describe --tags --abbrev=0", "go env GOPATH", "go env GOROOT", "go env GOBIN", "npm bin", "brew --prefix",
}

// printsOperand reports whether a statement, read from an index on, prints only names or numbers that the script does not choose.
func (r *reader) printsOperand(stmt *syntax.Stmt, before int) bool {
	// The idiom $(cd dir && pwd).
	if chain, ok := stmt.Cmd.(*syntax.BinaryCmd); ok && chain.Op == syntax.AndStmt && len(stmt.Redirs) == 0 {
		first, ok := chain.X.Cmd.(*syntax.CallExpr)
		if !ok || len(first.Args) == 0 || first.Args[0].Lit() != "cd" || r.redefined("cd") {
			return false
		}
		stmt = chain.Y
	}
	c := r.soleCommand(stmt, before)
	if c == nil {
		return false
	}
	switch c.name {
	case "pwd":
		return r.dir != "/"
	case "whoami", "id", "nproc", "hostname", "uname", "tty", "logname", "uuidgen":
		return true
	case "mktemp", "dirname", "basename", "realpath", "readlink", "date", "seq":
		return !slices.ContainsFunc(c.args, steersOutput)
	case "git", "go", "npm", "brew":
		if c.name == "git" && len(c.args) > 1 && c.args[0] == "merge-base" {
			return true
		}
		return slices.Contains(operandCommands, c.name+" "+strings.Join(c.args, " "))
	case "docker":
		return len(c.args) > 1 && c.args[0] == "ps" && !slices.ContainsFunc(c.args, func(arg string) bool {
			return strings.HasPrefix(arg, "--fo") || marksIn(arg)&unbounded != 0
		})
	}
	return false
}

// locatedProgram returns the path that $(which name) prints, for a statement read from an index on.
func (r *reader) locatedProgram(stmt *syntax.Stmt, before int) (path string, ok bool) {
	c := r.soleCommand(stmt, before)
	if c == nil || !(c.name == "which" && len(c.args) == 1 || c.name == "command" && len(c.args) == 2 && c.args[0] == "-v") {
		return "", false
	}
	name := c.args[len(c.args)-1]
	return envWord + "/" + name, !r.redefined(name) && !strings.HasPrefix(name, "-") && !strings.Contains(name, "/") && marksIn(name) == 0
}

// steersOutput reports whether an argument could make a program that rewrites
// it print a flag, a forcing refspec, the root folder, a device or code.
func steersOutput(arg string) bool {
	if len(arg) == 2 && arg[0] == '-' && strings.IndexByte("defmuPtqpI", arg[1]) >= 0 {
		return false
	}
	arg = strings.TrimPrefix(arg, "+")
	if strings.HasPrefix(arg, "/") && !strings.HasPrefix(arg, "/tmp/") {
		return true
	}
	return strings.HasPrefix(arg, "-") || marksIn(arg)&runtimeMade != 0 || startsFlag(arg) || strings.ContainsAny(arg, ";&|<>$`\n+") ||
		strings.Contains(arg, "/-") || strings.Contains(arg, "%n") || strings.Contains(arg, "%t") || strings.Contains(arg, "../..")
}
