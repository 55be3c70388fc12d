package shell

import "slices"

// widen lets a variable also hold what it held before a change.
func (r *reader) widen(c change) {
	if v := c.variable; r.spendOn(c.old.values) {
		v.binding = binding{union(v.values, c.old.values), min(v.level, c.old.level), min(v.setAt, c.old.setAt)}
	}
}

// merge lets each variable hold any value that it has held since a point of the trail.
func (r *reader) merge(since int) {
	for i := since; i < len(r.trail) && r.steps >= 0; i++ {
		r.widen(r.trail[i])
	}
}

func (r *reader) rollBack(since int) {
	for _, c := range slices.Backward(r.trail[since:]) {
		c.variable.binding = c.old
	}
	r.trail = r.trail[:since]
}

// firstChanges calls visit with each variable's first change since a point of the trail.
func (r *reader) firstChanges(since int, visit func(change)) {
	if now := r.tick(); r.spend(len(r.trail) - since) {
		for _, c := range r.trail[since:] {
			if c.variable.visit != now {
				c.variable.visit = now
				visit(c)
			}
		}
	}
}

// maybe reads statements that may run wholly, in part or not at all.
func (r *reader) maybe(body func()) {
	since := len(r.trail)
	body()
	r.merge(since)
}

// either reads two branches of which one runs.
func (r *reader) either(first, second func()) {
	since := len(r.trail)
	first()
	between := len(r.trail)
	r.firstChanges(since, func(c change) { r.rebind(c.variable, c.old) })
	second()
	r.firstChanges(between, r.widen)
}

// loop reads a body until another round could show nothing new.
func (r *reader) loop(body func()) {
	r.loops++
	for pass, again := 1, true; again && r.spend(1); pass++ {
		since, reads, learned, began := len(r.trail), len(r.reads), r.learned, r.tick()
		r.maybe(body)
		again = r.learned != learned
		var carried map[*variable]bool
		if len(r.trail) > since && r.spend(len(r.reads)-reads) {
			carried = readFromBefore(r.reads[reads:], began)
		}
		r.firstChanges(since, func(c change) {
			v := c.variable
			if !carried[v] || covers(c.old.values, v.values) {
				return
			}
			if pass > exactPasses {
				v.values = []string{summarize(v.values...)}
			}
			again = again || !covers(c.old.values, v.values)
		})
	}
	r.loops--
}

// readFromBefore returns the variables that were read while they might hold a value set before a time.
func readFromBefore(reads []change, time int) map[*variable]bool {
	var found map[*variable]bool
	for _, read := range reads {
		if read.old.setAt < time {
			if found == nil {
				found = map[*variable]bool{}
			}
			found[read.variable] = true
		}
	}
	return found
}

func covers(all, some []string) bool {
	return !slices.ContainsFunc(some, func(value string) bool { return !slices.Contains(all, value) })
}
