package shell

import (
	"slices"
	"strings"
)

// This file knows the few commands whose output comes from outside the script,
// as a variable of the environment or a file glob does, and so is an operand.

// listsFiles reports whether a command prints only the names of files.
func listsFiles(c *command) bool {
	lists := false
	switch c.name {
	case "find", "ls", "seq":
		lists = true
	case "grep":
		lists = listsMatches(c.args)
	case "rg": // a later option would override -l
		lists = len(c.args) > 0 && c.args[0] == "-l" && !slices.ContainsFunc(c.args[1:], startsFlag)
	case "git":
		lists = len(c.args) > 0 && (c.args[0] == "ls-files" || c.args[0] == "diff" && slices.Contains(c.args, "--name-only") ||
			c.args[0] == "grep" && listsMatches(c.args[1:]))
	}
	return lists && !slices.ContainsFunc(c.args, func(arg string) bool {
		return strings.Contains(arg, "printf") || strings.HasPrefix(arg, "--f") || strings.HasPrefix(arg, "--t") || strings.HasPrefix(arg, "--l") ||
			c.name == "seq" && strings.HasPrefix(arg, "-") || marksIn(arg)&unbounded != 0
	})
}

// listsMatches reports whether grep's first argument asks for the names of the files that match, as -rl does.
func listsMatches(args []string) bool {
	return len(args) > 0 && strings.HasPrefix(args[0], "-") && strings.Contains(args[0], "l") && strings.Trim(args[0][1:], "lrRiwEFIZ") == ""
}

// systemFilesAmong is systemFiles for the widest of a command's arguments and its folder.
func systemFilesAmong(dir string, args []string) string {
	found := systemFiles(dir)
	for _, arg := range args {
		if dir == "" && !strings.HasPrefix(arg, "/") {
			continue
		}
		if files := systemFiles(resolve(dir, arg)); files != "" && (found == "" || len(files) < len(found)) {
			found = files
		}
	}
	return found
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

// namePrinter is a subcommand that prints names or ids.
type namePrinter struct {
	// words are the only arguments that it may have, besides any names if it takesNames.
	words      string
	takesNames bool
}

var namePrinters = map[[2]string]namePrinter{
	{"git", "rev-parse"}:    {"--abbrev-ref --short --verify -q --quiet --show-toplevel --git-dir --git-common-dir", true},
	{"git", "symbolic-ref"}: {"--short -q --quiet", true},
	{"git", "describe"}:     {"--tags --always --dirty --long --abbrev=0", true},
	{"git", "merge-base"}:   {"--fork-point --all --octopus", true},
	{"git", "rev-list"}:     {"--max-parents=0 --count --tags --max-count=1 -1", true},
	{"go", "env"}:           {"GOPATH GOROOT GOBIN GOCACHE GOMODCACHE GOOS GOARCH", false},
	{"npm", "bin"}:          {"-g", false},
	{"npm", "root"}:         {"-g", false},
	{"npm", "prefix"}:       {"-g", false},
	{"brew", "--prefix"}:    {"", true},
}

func (p namePrinter) accepts(args []string) bool {
	for _, arg := range args {
		if !inList(p.words, arg) && (!p.takesNames || strings.HasPrefix(arg, "-") || steersOutput("", arg)) {
			return false
		}
	}
	return true
}

// printsOperand reports whether a command prints only names or numbers that the script does not choose.
func printsOperand(c *command) bool {
	switch c.name {
	case "pwd":
		return systemFiles(c.dir) == ""
	case "whoami", "id", "nproc", "hostname", "uname", "tty", "logname", "uuidgen":
		return true
	case "mktemp", "date", "dirname", "basename", "realpath", "readlink", "seq":
		return !slices.ContainsFunc(c.args, func(arg string) bool { return steersOutput(c.name, arg) })
	case "stat":
		return printsOwner(c.args)
	case "expr":
		return !slices.ContainsFunc(c.args, func(arg string) bool { return arg != "*" && arg != "+" && strings.Trim(arg, "0123456789") != "" }) &&
			len(c.args) > 2 && c.args[0] != "+"
	}
	if len(c.args) == 0 || slices.ContainsFunc(c.args, func(arg string) bool { return marksIn(arg)&unbounded != 0 }) {
		return false
	}
	switch rest := c.args[1:]; [2]string{c.name, c.args[0]} {
	case [2]string{"git", "branch"}:
		return slices.Equal(rest, []string{"--show-current"})
	case [2]string{"npm", "config"}:
		return slices.Equal(rest, []string{"get", "prefix"})
	case [2]string{"docker", "ps"}:
		return printsContainers(rest)
	case [2]string{"docker", "compose"}:
		return len(rest) > 0 && rest[0] == "ps" && printsContainers(rest[1:])
	case [2]string{"docker", "run"}:
		return len(rest) > 0 && rest[0] == "-d" && !slices.ContainsFunc(rest, func(arg string) bool { return strings.HasPrefix(arg, "--det") || strings.HasPrefix(arg, "-d=") })
	case [2]string{"kubectl", "get"}:
		return printsResources(c)
	}
	p, ok := namePrinters[[2]string{c.name, c.args[0]}]
	return ok && p.accepts(c.args[1:])
}

// printsContainers reports whether docker ps prints only ids: its table also has each container's command.
func printsContainers(args []string) bool {
	return slices.ContainsFunc(args, func(arg string) bool { return inList("-q -aq -qa -lq -ql -qf -aqf --quiet", arg) }) &&
		!slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--fo") })
}

// printsResources reports whether kubectl get prints only the names of resources.
func printsResources(c *command) bool {
	format, _ := invocation{program: c.program, args: c.args}.option("-o --output")
	return inList("name jsonpath={.items[0].metadata.name} jsonpath={.items[*].metadata.name}", format)
}

// printsOwner reports whether stat prints only a file's owner, group or mode.
func printsOwner(args []string) bool {
	words := strings.Join(args[:max(len(args)-1, 0)], "")
	return len(words) > 2 && (words[:2] == "-c" || words[:2] == "-f") && inList("%u %g %U %G %a %u:%g %U:%G", words[2:]) &&
		!strings.HasPrefix(args[len(args)-1], "-") && marksIn(args[len(args)-1])&unbounded == 0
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
