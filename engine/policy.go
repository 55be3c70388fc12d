package engine

import "github.com/toolgate/toolgate/engine/internal/detect"

// Policy is a compiled policy. It is immutable, and safe for concurrent use.
type Policy struct {
	name, version  string
	defaultVerdict Verdict
	autonomy       string
	shadow         bool
	rules          []*rule // in the order of evaluation
	index          index
	finders        []*detect.Finder // of all sanitize rules
	// unmatched is the decision when no rule matches.
	unmatched Decision
	limits    limits
	tests     []Test
	file      string // as it was named to Load
}

// prepare works out all that does not depend on the call.
func (p *Policy) prepare() {
	p.index = newIndex(p.rules)
	p.unmatched = p.Shadow(defaultDecision(p.defaultVerdict))
	for _, r := range p.rules {
		r.matched = p.Shadow(r.decision())
		r.named = r.namedDecisions()
		if r.finder != nil {
			p.finders, r.clean = append(p.finders, r.finder), r.cleanDecision()
		}
	}
}

// Name is the policy's own name, or else its file's without the extension.
func (p *Policy) Name() string { return p.name }

// Version is a digest of the policy's text and of the presets that it uses.
func (p *Policy) Version() string { return p.version }

// DefaultVerdict is the verdict on a call that no rule matches.
func (p *Policy) DefaultVerdict() Verdict { return p.defaultVerdict }

// ShadowMode reports whether the policy only records what it would stop.
func (p *Policy) ShadowMode() bool { return p.shadow }

// Rules lists the rules in the order of evaluation, those of presets included.
func (p *Policy) Rules() []*Rule {
	rules := make([]*Rule, len(p.rules))
	for i, r := range p.rules {
		rules[i] = &r.Rule
	}
	return rules
}

// PassesUnmatched reports whether a tool that no rule names is let through, by
// the default verdict or by a rule that matches everything.
func (p *Policy) PassesUnmatched() bool {
	for _, r := range p.rules {
		if r.catchesAll() {
			return r.Verdict > PendingApproval
		}
	}
	return p.defaultVerdict.Passes()
}

// Tests lists the tests that the policy's file carries.
func (p *Policy) Tests() []Test { return p.tests }
