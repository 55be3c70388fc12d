package shell

import "slices"

// widen lets a variable also hold what it held before a change.
func (r *reader) widen(c change) {
	if v := c.variable; r.spendOn(c.old.values) {
		v.binding = binding{r.union(v.values, c.old.values), min(v.level, c.old.level), min(v.setAt, c.old.setAt)}
	}
}

// merge lets each variable hold any value that it has held since a point of the trail.
// Only its first change stays there, so that the merges around this one have little to do.
func (r *reader) merge(since int) {
	if since == len(r.trail) || r.steps < 0 {
		return
	}
	kept, now := r.trail[:since], r.tick()
	for _, c := range r.trail[since:] {
		if r.widen(c); c.variable.mark(now) {
			kept = append(kept, c)
		}
	}
	r.trail = kept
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
			if c.variable.mark(now) {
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
