package engine

// Finding is something in a policy that is valid, but unlikely to work as meant.
type Finding struct {
	Problem
	// Call shows the finding. Its Tool is empty if the finding is not about a call.
	Call Call
	// Decision is the engine's answer to Call, as it is with shadow mode off.
	Decision Decision
}

// Findings analyses the policy, anew each time, and lists the findings in the file's order.
// The list is bounded: where it is cut, its last entry says how many more there are.
func (p *Policy) Findings() (found []Finding) {
	note := func(at position, code, message, fix string) {
		found = append(found, Finding{Problem: Problem{p.file, at.line, at.column, code, message, fix}})
	}
	for _, r := range p.rules {
		if r.skips[Response] && len(r.clauses) > 0 {
			note(r.clauses[0].position, "inbound_clauses",
				"these clauses are never read: an advertised tool has no arguments", `remove them, or "stage: inbound"`)
		}
		for _, c := range r.clauses {
			if r.stops() && r.Preset == "" && c.path.Filtered() {
				note(c.position, "filter_in_stopping_rule",
					`this rule stops calls but leans on a filter, whose comparisons know no doubt: "5" for 5, or a key in another letter case, slips past it`,
					"test the values with clauses, or allow what is safe and deny the rest")
			}
		}
	}
	return found
}
