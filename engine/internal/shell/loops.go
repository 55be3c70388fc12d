package shell

import "slices"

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
		since, reads, learned := len(r.trail), len(r.reads), r.learned
		if r.loops > 1 {
			r.once(key, body)
		} else {
			r.noting(body)
		}
		again = r.carry(since, reads, pass > exactPasses) || r.learned != learned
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
			r.rebind(v, binding{[]string{summarize(v.values...)}, v.level, v.setAt})
			if r.loops > exactLoops {
				v.growsIn = r.nest
			}
		}
		again = again || !covers(c.old.values, v.values)
	}
	return again
}

// regrows reports whether values only go on from the summary of a variable that grows in the present loops.
func (r *reader) regrows(v *variable, values []string) bool {
	return r.repeated && v.growsIn == r.nest && slices.ContainsFunc(values, func(value string) bool { return marksIn(value)&runtimeMade != 0 })
}

func covers(all, some []string) bool {
	return slices.Equal(all, some) || !slices.ContainsFunc(some, func(value string) bool { return !slices.Contains(all, value) })
}
