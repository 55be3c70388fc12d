package engine

// findLimitFilters reports each filter that a budget or a sequence leans on.
func (a *analysis) findLimitFilters() {
	note := func(l *Limit, at position) {
		a.note(at, "filter_in_stopping_rule",
			"this "+l.Kind+` leans on a filter, whose comparisons know no doubt: "5" for 5, or a key in another letter case, is not counted`,
			"choose the calls with clauses on plain paths", nil)
	}
	for _, l := range a.policy.limits.all {
		if l.path != nil && l.path.Filtered() {
			note(l, l.sumAt)
		}
		for _, step := range l.steps {
			for _, c := range step.clauses {
				if c.path.Filtered() {
					note(l, c.position)
				}
			}
		}
	}
}
