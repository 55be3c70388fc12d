package shell

// traits are what comes with a command besides its words.
type traits uint8

const (
	// altered: something comes with the command that may change what it does.
	altered traits = 1 << iota
	writesDevice
	mayWriteDevice
	forkBomb
	// deletes: a find that hands what it finds, by -exec or a pipe, to a program that removes files.
	deletes
)

// command is one thing that a script would run.
type command struct {
	// name is the program without its directory; a bare assignment or redirect has none.
	name string
	// usual is the name in lower case and without ".exe": some systems run the same program for it.
	usual   string
	args    []string
	program *program
	// dir is the absolute folder that the script last changed to, if any.
	dir    string
	traits traits
}

// Script is the commands of one script.
type Script struct {
	commands []command
	// initials and traits sum up the commands, so that most patterns need look at none.
	initials uint64
	traits   traits
	// unread, unless empty, says why the script may run more than these.
	unread string
}

// giveUp records that something runs here which cannot be known.
func (r *reader) giveUp(cause string) {
	if r.unread == "" {
		r.unread = cause
	}
}

// tentatively reads what only might be meant as code: its commands count, its gaps do not.
func (r *reader) tentatively(body func()) {
	unread := r.unread
	if r.subshell(body); r.steps >= 0 && r.unread != unread {
		r.unread = unread
		r.upsets++
	}
}

// record adds a command, and returns its index.
func (r *reader) record(c command) int {
	c.dir = r.dir
	c.traits |= r.inherited
	r.traits |= c.traits
	r.initials |= initial(c.name) | initial(c.usual)
	if c.program.removes || c.usual == "find" {
		r.notables++
	}
	r.noteWords(&c)
	r.commands = push(r.commands, c)
	return len(r.commands) - 1
}

// recordKeyword adds a command that the grammar has a construct for.
func (r *reader) recordKeyword(name string) {
	r.record(command{name: name, usual: name, program: unknownProgram})
}

// recordNameless adds a bare assignment or redirect.
func (r *reader) recordNameless() { r.record(command{program: unknownProgram, traits: altered}) }

func (r *reader) addTraits(index int, t traits) {
	r.commands[index].traits |= t
	r.traits |= t
}

// initial hashes a name's first byte to a bit.
func initial(name string) uint64 {
	if name == "" {
		return 1
	}
	return 1 << (name[0] & 63)
}
