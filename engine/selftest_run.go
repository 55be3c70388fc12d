package engine

import "time"

// TestReport is the outcome of a policy's tests.
type TestReport struct {
	// Results has one entry for each test, in order.
	Results        []TestResult
	Passed, Failed int
	// Unreached lists the policy's own rules that decide no test, and then its budgets and sequences that stop none.
	Unreached []Unreached
}

// TestResult is the outcome of one test. Err is nil if it passed.
type TestResult struct {
	Test
	Decision Decision
	Err      error
}

// Unreached is a part of a policy that no test reaches.
type Unreached struct {
	// Kind is KindRule, KindBudget or KindSequence.
	Kind  string `json:"kind"`
	Label string `json:"label"`
	Line  int    `json:"line"`
}

// RunTests runs the policy's tests in order, as the calls of one key. They share
// budgets and sequences, and no time passes between them but what they ask for.
//
// A test is held against what enforcement does, so switching shadow mode on fails
// none. In shadow mode a test also passes if it expects the audit that a caller gets.
func (p *Policy) RunTests() TestReport {
	shadow := p.Shadow
	p = p.enforcing()
	var report TestReport
	history, reached := p.NewHistory(), map[*Rule]bool{}
	now := time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range p.tests {
		now = now.Add(test.After)
		origin := test.Origin
		origin.Time = now
		ruled := p.Decide(test.Call)
		reached[ruled.Rule] = true
		charges := history.charges(ruled, test.Call, &origin)
		for i, tally := range history.Tallies(charges) {
			if tally.wait(&charges[i], now.UnixMilli()) > 0 {
				reached[&charges[i].Limit.Rule] = true
			}
		}
		result := TestResult{Test: test, Decision: history.limit(ruled, test.Call, &origin)}
		if result.Err = test.Check(result.Decision); result.Err == nil || test.Check(shadow(result.Decision)) == nil {
			result.Err = nil
			report.Passed++
		} else {
			report.Failed++
		}
		report.Results = append(report.Results, result)
	}
	note := func(kind string, r *Rule) {
		if !reached[r] && r.Preset == "" {
			report.Unreached = append(report.Unreached, Unreached{kind, r.Label, r.Line})
		}
	}
	for _, r := range p.rules {
		note(KindRule, &r.Rule)
	}
	for _, l := range p.limits.all {
		note(l.Kind, &l.Rule)
	}
	return report
}
