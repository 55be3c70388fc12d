package shell

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxValues is how many possible values a variable keeps before they are summarized.
	maxValues  = 32
	defaultIFS = " \t\n"
)

// binding is what a variable may hold at one point of the script.
type binding struct {
	// values is never empty and never modified.
	values []string
	// level is the shell that set it: a child shell may not see it.
	level int
	// setAt is the time of the oldest assignment that may have given it.
	setAt int
}

type variable struct {
	binding
	readOnly bool
	// keyed: it has been declared an associative array, whose words are in no known order.
	keyed bool
	// overgrown: a value of it has passed maxGrowth, so only summaries are kept from then on.
	overgrown bool
	// growsIn is the nest of loops in which it was last found to grow without end.
	growsIn int
	// marked is the time of the last scan that met it.
	marked int
}

// mark reports whether a scan meets the variable for the first time.
func (v *variable) mark(scan int) (first bool) {
	first, v.marked = v.marked != scan, scan
	return first
}

type change struct {
	variable *variable
	old      binding
}

type variables struct {
	byName map[string]*variable
	all    arena[variable]
	// trail lists every assignment, so that branches can be undone and joined.
	trail []change
	// reads lists the bindings read while there are noters: see noting.
	reads  []change
	noters int
	// loops counts the loops being read, and nest is when the outermost began.
	loops, nest int
	clock       int
	// learned counts the changes, other than to variables, that alter how code reads.
	learned int
	// clobbered: the script has set a variable whose name is unknown.
	clobbered bool
	// lostDevice: a summary has taken the place of a device's name.
	lostDevice bool
	buried     burials
	// exprs has the patterns compiled so far.
	exprs map[search]*regexp.Regexp
	// liveSubscript: a variable holds text that runs if evaluated. evaluates: something is evaluated.
	liveSubscript, evaluates bool
}

var (
	fromEnv     = []string{envWord}
	fromEnvList = []string{envListWord}
	anything    = []string{opaqueWord}
	anyList     = []string{splitWord}
	lost        = []string{lostWord}
	unset       = []string{""}
	whiteSpace  = []string{defaultIFS}
	homeFolder  = []string{"~"}
)

// startingValues returns what a variable holds before the script sets it.
func startingValues(name string) []string {
	switch name {
	case "IFS":
		return whiteSpace
	case "HOME":
		return homeFolder
	case "_", "REPLY", "OPTARG", "BASH_COMMAND", "BASH_EXECUTION_STRING":
		return anything
	case "BASH_REMATCH", "MAPFILE", "BASH_ARGV", "FUNCNAME":
		return anyList
	}
	return fromEnv
}

func (r *reader) newVariable(values []string) *variable {
	return r.all.add(variable{binding: binding{values: values, level: math.MaxInt}})
}

// newParams returns the $1, $2... of a call that begins now.
func (r *reader) newParams(values []string) *variable {
	v := r.newVariable(values)
	v.setAt = r.tick()
	return v
}

func (r *reader) variable(name string) *variable {
	v := r.byName[name]
	if v == nil {
		v = r.newVariable(startingValues(name))
		r.byName[name] = v
	}
	return v
}

// positional returns the variable that holds $1, $2... as a list.
func (r *reader) positional() *variable {
	if r.params == nil {
		return r.variable("@")
	}
	return r.params
}

func (r *reader) tick() int {
	r.clock++
	return r.clock
}

// read returns the values that a variable may hold.
func (r *reader) read(v *variable) []string {
	if !r.spendOn(v.values) {
		return anything
	}
	r.noteRead(v)
	if v.level < r.level {
		return r.union(v.values, unset)
	}
	return v.values
}

func (r *reader) noteRead(v *variable) {
	if r.noters > 0 {
		r.reads = append(r.reads, change{v, v.binding})
	}
}

// spendOn pays for looking over values.
func (r *reader) spendOn(values []string) bool {
	size := 0
	for _, value := range values {
		size += len(value)
	}
	return r.spend(1 + size/bytesPerScan)
}

func (r *reader) rebind(v *variable, b binding) {
	r.trail = push(r.trail, change{v, v.binding})
	v.binding = b
}

func (r *reader) bind(v *variable, values []string) {
	if v.readOnly {
		values = r.union(r.read(v), values)
	}
	for _, value := range values {
		v.overgrown = v.overgrown || len(value) > r.bytes+maxGrowth
	}
	if len(values) > maxValues || v.overgrown {
		values = r.summarized(values)
	}
	r.rebind(v, binding{values: values, level: r.level, setAt: r.tick()})
}

// set assigns one of the values, which must not be modified afterwards.
func (r *reader) set(name string, values []string) {
	r.noteSubscripts(values)
	if r.buried&heldDisk == 0 && slices.ContainsFunc(values, mentionsDisk) {
		r.remember(heldDisk)
	}
	r.bind(r.variable(name), values)
	if use := variableUse(name); use != nil {
		for _, value := range values {
			use(r, value)
		}
	}
}

// setInPassing assigns from a loop header, an expansion or a builtin. That counts as a
// command only for a name like PATH, which other programs may obey.
func (r *reader) setInPassing(name string, values []string) {
	if len(name) > 1 && name == strings.ToUpper(name) {
		r.recordNameless()
	}
	r.set(name, r.withFirst(r.variable(name), values))
}

// setNamed assigns to the variable or array element that a word names.
func (r *reader) setNamed(word string, values []string) {
	r.evaluateNames([]string{word})
	name, _, element := strings.Cut(word, "[")
	if head := knownHead(name); head != name {
		if head == "" || marksIn(name)&^wildcards != 0 {
			r.clobber()
			return
		}
		name, element = head, true
	}
	if element {
		values = r.withElement(name, values)
	}
	r.setInPassing(name, values)
}

// withElement returns what an array may hold once one of its elements is set.
func (r *reader) withElement(name string, values []string) []string {
	return r.summarized(slices.Concat(r.read(r.variable(name)), values, []string{nextWord}))
}

// summarized is the summary of values as a variable's only value.
func (r *reader) summarized(values []string) []string {
	switch r.summary(values...) {
	case lostWord:
		return lost
	case splitWord:
		return anyList
	}
	return anything
}

func (r *reader) clobber() {
	if !r.clobbered {
		r.clobbered = true
		r.learned++
	}
}

func (r *reader) union(a, b []string) []string {
	added := make([]string, 0, maxValues)
	for _, value := range b {
		if !slices.Contains(a, value) && !slices.Contains(added, value) {
			added = append(added, value)
		}
	}
	switch {
	case len(added) == 0:
	case len(a)+len(added) == len(b) && covers(b, a):
		a = b
	default:
		a = r.concat(a, added)
	}
	if len(a) > maxValues {
		return r.summarized(a)
	}
	return a
}
