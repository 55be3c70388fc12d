package engine

import (
	"cmp"
	"fmt"
	"slices"
)

// MaxFindings is how many findings are listed. One further entry counts the rest.
const MaxFindings = 100

// Work is counted in about the time that the engine takes to try one rule, so the
// findings of a policy are the same on every machine.
const (
	costOfReading = 16
	workAlways    = 10_000_000
	workPerRule   = 1000
)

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
func (p *Policy) Findings() []Finding {
	a := newAnalysis(p)
	var unchecked []*analysed
	for _, r := range a.rules {
		if r.Preset != "" {
			continue
		}
		if a.work >= 0 {
			a.check(r)
		}
		if a.work < 0 {
			unchecked = append(unchecked, r)
		}
	}
	a.findLimitFilters()
	slices.SortStableFunc(a.found, func(x, y Finding) int { return cmp.Or(x.Line-y.Line, x.Column-y.Column) })
	if more := len(a.found) - MaxFindings; more > 0 {
		next := a.found[MaxFindings]
		a.found = a.found[:MaxFindings]
		a.note(position{next.Line, next.Column}, "more_findings", fmt.Sprintf("and %d more from here on", more), "mend these, and check again", nil)
	}
	if len(unchecked) > 0 {
		a.note(unchecked[0].position(), "not_checked", fmt.Sprintf("the search for findings reached its limit here, with %d of %d rules left", len(unchecked), len(a.rules)),
			"mend the other findings, merge rules that differ in one value, or split the policy", nil)
	}
	return slices.Clone(a.found)
}

// analysis is the state of one search for findings.
type analysis struct {
	// policy has shadow mode off.
	policy *Policy
	rules  []*analysed
	byRule map[*Rule]*analysed
	tools  *toolSets
	found  []Finding
	work   int
	// A rule is compared with this many others, and a shared call is sought with this many.
	// Both shrink as policies grow, which keeps the time linear.
	comparisons, searches int
}

// analysed is a rule with what the analysis knows of it.
type analysed struct {
	*rule
	order      int
	conditions []*condition
	tools      []*toolSet
}

// lets reports whether the tool runs when the rule matches.
func (r *analysed) lets() bool { return r.Verdict > PendingApproval }

func (r *analysed) position() position { return position{r.Line, r.column} }

// String names the rule in a message about another.
func (r *analysed) String() string {
	if r.Preset != "" {
		return quote(r.Label) + " of the preset " + r.Preset
	}
	return fmt.Sprintf("%s (line %d)", quote(r.Label), r.Line)
}

var verdictVerbs = [...]string{Deny: "denies", PendingApproval: "holds", Sanitize: "passes", Audit: "passes", Allow: "allows"}

func newAnalysis(p *Policy) *analysis {
	count := max(len(p.rules), 1)
	a := &analysis{
		policy: p.enforcing(), byRule: make(map[*Rule]*analysed, count), work: workAlways + workPerRule*count,
		comparisons: max(32, 1_000_000/count), searches: max(2, 10_000/count),
	}
	for order, r := range a.policy.rules {
		one := &analysed{rule: r, order: order}
		for i := range r.clauses {
			one.conditions = append(one.conditions, newCondition(&r.clauses[i]))
		}
		a.rules, a.byRule[&r.Rule] = append(a.rules, one), one
	}
	a.tools = newToolSets(a.rules)
	for _, test := range p.tests {
		if test.Expect > PendingApproval && test.Call.Surface == Response {
			for _, set := range a.tools.covering(test.Call.Tool) {
				set.passed = append(set.passed, test.Call)
			}
		}
	}
	return a
}

// enforcing returns the policy as it is with shadow mode off.
func (p *Policy) enforcing() *Policy {
	if !p.shadow {
		return p
	}
	twin := new(*p)
	twin.shadow, twin.rules, twin.finders = false, nil, nil
	for _, r := range p.rules {
		twin.rules = append(twin.rules, new(*r))
	}
	twin.prepare()
	return twin
}

func (a *analysis) check(r *analysed) {
	if r.skips[Response] && len(r.clauses) > 0 {
		a.note(r.clauses[0].position, "inbound_clauses", "these clauses are never read: an advertised tool has no arguments",
			`remove them, or "stage: inbound"`, nil)
		return
	}
	if a.findContradiction(r) || a.findUnreachable(r) || r.skips[Response] {
		return
	}
	if !r.lets() {
		a.findHidden(r)
		a.findOmissions(r)
	}
	a.findFilters(r)
	a.findShellText(r)
}

func (a *analysis) note(at position, code, message, fix string, s *shown) {
	finding := Finding{Problem: Problem{a.policy.file, at.line, at.column, code, message, fix}}
	if s != nil {
		finding.Call, finding.Decision = s.call, s.decision
	}
	a.found = append(a.found, finding)
}

// tested reports whether one of the policy's tests expects such a call to the rule's tools to run.
// The author then means it to.
func (a *analysis) tested(r *analysed, such func(Call) bool) bool {
	return slices.ContainsFunc(r.tools, func(set *toolSet) bool {
		return slices.ContainsFunc(set.passed[:min(len(set.passed), a.comparisons)], such)
	})
}
