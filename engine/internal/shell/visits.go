package shell

import "slices"

// This file spares reading code again when all that it depends on is as it was.

// maxVisits is how many readings of one piece of code are looked at. A test sets it to 0, to skip nothing.
var maxVisits = 4

// situation is everything but variables that bears on how code reads.
type situation struct {
	learned, upsets, deferred, forks, level, backquotes int

	inherited traits
	repeated  bool
	captured  bool
	dir       string
	params    *variable

	stdin  inputKind
	name   string
	finder int
	text   *string
}

// visit is a reading that changed nothing but variables.
type visit struct {
	situation
	began int
	// notable: it found a command that watchers look for.
	notable bool
	// reads and writes have the bindings that it began with, and results those that the writes ended with.
	reads, writes, results []change
	// earlier is the visit before it to the same code.
	earlier *visit
}

type memory struct {
	latest  map[any]*visit
	visits  arena[visit]
	changes arena[change]
	// upsets counts the events after which no earlier visit holds, besides those in learned.
	upsets int
	// notables counts the commands that find or remove files.
	notables int
	// plainWords is the last list found to need no parsing.
	plainWords []string
}

func (m *memory) forget() {
	if m.plainWords = nil; len(m.latest) > 0 {
		m.latest = emptiedMap(m.latest)
		m.visits.reset()
		m.changes.reset()
	}
}

func (r *reader) situation() situation {
	s := situation{
		learned: r.learned, upsets: r.upsets, deferred: len(r.deferred), forks: r.forks, level: r.level, backquotes: r.backquotes,
		inherited: r.inherited, repeated: r.repeated, captured: r.captured, dir: r.dir, params: r.params,
		stdin: r.stdin.kind, name: r.stdin.name, finder: r.stdin.finder,
	}
	if len(r.stdin.texts) > 0 {
		s.text = &r.stdin.texts[0]
	}
	return s
}

// once is noting, unless the code that key stands for has been read from the same state.
// Its commands are then on record, and only its effect on variables is repeated.
func (r *reader) once(key any, body func()) {
	at := r.situation()
	for v, n := r.latest[key], 0; v != nil && n < maxVisits; v, n = v.earlier, n+1 {
		if v.situation == at && (!v.notable || v.began > r.watchedSince) && r.stillBound(v.reads) && r.stillBound(v.writes) {
			r.repeat(v)
			return
		}
	}
	since, reads, notables, began := len(r.trail), len(r.reads), r.notables, r.tick()
	if r.noting(body); r.steps < 0 || r.situation() != at {
		return
	}
	// Younger bindings are the parameters of calls that have returned.
	writes := slices.DeleteFunc(r.changes.addAll(r.trail[since:]), func(c change) bool { return c.old.setAt > began })
	results, read := r.changes.addAll(writes), r.changes.addAll(r.reads[reads:])
	// A read may have met a binding that the code had widened, so step back to take each as it began.
	for i, c := range results {
		results[i].old, c.variable.binding = c.variable.binding, c.old
	}
	for i, c := range read {
		read[i].old = c.variable.binding
	}
	for _, c := range results {
		c.variable.binding = c.old
	}
	r.latest[key] = r.visits.add(visit{
		situation: at, began: began, notable: r.notables != notables,
		reads: read, writes: writes, results: results, earlier: r.latest[key],
	})
}

func (r *reader) stillBound(changes []change) bool {
	return !slices.ContainsFunc(changes, func(c change) bool {
		v := c.variable
		return !r.spendOn(v.values) || v.level != c.old.level || !slices.Equal(v.values, c.old.values)
	})
}

func (r *reader) repeat(v *visit) {
	for _, c := range v.reads {
		r.noteRead(c.variable)
	}
	for _, c := range v.results {
		r.rebind(c.variable, binding{c.old.values, c.old.level, c.variable.setAt})
	}
	if v.notable {
		r.notables++
	}
}

// noting is maybe, and adds to reads each variable that the body read while it might hold a value from before.
func (r *reader) noting(body func()) {
	from, began := len(r.reads), r.tick()
	r.noters++
	r.maybe(body)
	r.noters--
	r.spend(len(r.reads) - from)
	kept, now := r.reads[:from], r.tick()
	for _, c := range r.reads[from:] {
		if c.old.setAt < began && c.variable.mark(now) {
			kept = append(kept, c)
		}
	}
	r.reads = kept
}

// watching reads code whose commands will be searched for those that find or remove files.
func (r *reader) watching(body func()) {
	outer := r.watchedSince
	r.watchedSince = r.tick()
	body()
	r.watchedSince = outer
}
