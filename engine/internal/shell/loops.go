package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// exactPasses is how often a loop is read before the variables that still change are summarized.
	exactPasses = 2
	// exactLoops is how many levels of loops each find out anew that a variable keeps growing.
	exactLoops = 2
)

// loop reads a body until another round could show nothing new. key stands for the body.
func (r *reader) loop(key any, body func()) {
	if r.loops++; r.loops == 1 {
		r.nest = r.tick()
	}
	repeated := r.repeated
	for pass, again := 1, true; again && r.spend(1); pass++ {
		since, reads, learned, among := len(r.trail), len(r.reads), r.learned, systemFiles(r.dir)
		if r.loops > 1 {
			r.once(key, body)
		} else {
			r.noting(body)
		}
		again = r.carry(since, reads, pass > exactPasses) || r.learned != learned
		// In the root folder or among the devices, the same names mean more.
		if now := systemFiles(r.dir); now != "" && now != among {
			again = true
		}
		r.repeated = true
	}
	r.repeated = repeated
	r.loops--
}

// carry reports whether a pass has given a new value to a variable that the next would read.
func (r *reader) carry(since, reads int, summarizes bool) (again bool) {
	wasRead := r.tick()
	for _, c := range r.reads[reads:] {
		c.variable.mark(wasRead)
	}
	for _, c := range r.trail[since:] {
		v := c.variable
		if v.marked != wasRead || covers(c.old.values, v.values) {
			continue
		}
		if summarizes {
			r.rebind(v, binding{r.summarized(v.values), v.level, v.setAt})
			if r.loops > exactLoops {
				v.growsIn = r.nest
			}
		}
		again = again || !covers(c.old.values, v.values)
	}
	return again
}

// curb lets an assignment that extends a variable, in a later pass of the loops
// in which it is known to grow without end, go on from its summary alone.
func (r *reader) curb(assign *syntax.Assign) {
	if !r.repeated {
		return
	}
	name := assign.Name.Value
	if v := r.byName[name]; v != nil && v.growsIn == r.nest && (assign.Append || assign.Value != nil && includes(assign.Value.Parts, name)) {
		if values := r.read(v); slices.ContainsFunc(values, func(value string) bool { return marksIn(value)&runtimeMade != 0 }) {
			r.bind(v, r.summarized(values))
		}
	}
}

// includes reports whether a word's parts have a variable's value among them.
func includes(parts []syntax.WordPart, name string) bool {
	return slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		if quoted, ok := part.(*syntax.DblQuoted); ok {
			return includes(quoted.Parts, name)
		}
		p, ok := part.(*syntax.ParamExp)
		return ok && p.Param != nil && p.Param.Value == name && p.Exp == nil
	})
}

func covers(all, some []string) bool {
	return slices.Equal(all, some) || !slices.ContainsFunc(some, func(value string) bool { return !slices.Contains(all, value) })
}
