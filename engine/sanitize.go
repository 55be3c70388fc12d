package engine

import (
	"slices"

	"github.com/toolgate/toolgate/engine/internal/detect"
	"github.com/toolgate/toolgate/engine/internal/dfa"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

var sanitizeShape = shape{what: `"sanitize"`, fields: []string{"presets", "custom"}}

// sanitizer compiles the "sanitize" of the rule n.
func (l *loader) sanitizer(n *node) *detect.Finder {
	const example = "write it like sanitize: {presets: [secrets, pii]}"
	spec := n.field("sanitize")
	if spec == nil {
		l.fail(n.position, "missing_field", `a sanitize rule needs "sanitize", to say what to redact`, example)
	}
	if !l.object(spec, &sanitizeShape) {
		return nil
	}
	presets, sources := l.list(spec.field("presets"), `"presets"`), l.list(spec.field("custom"), `"custom"`)
	if len(presets)+len(sources) == 0 {
		l.fail(spec.position, "invalid_value", `"sanitize" lists nothing to redact`, example)
	}
	var custom []*dfa.Matcher
	for _, source := range sources {
		if matcher := l.customPattern(source); matcher != nil {
			custom = append(custom, matcher)
		}
	}
	return detect.New(l.detectors(presets), custom...)
}

func (l *loader) customPattern(n *node) *dfa.Matcher {
	if !l.expect(n, "a custom pattern", jsondoc.String) {
		return nil
	}
	matcher := l.pattern(n, n.text)
	if matcher != nil && matcher.MatchesEmpty() {
		l.fail(n.position, "invalid_regex", "the pattern can match an empty string, which cannot be redacted", "make it need a character, as with + for *")
	}
	return matcher
}

// sanitizers appends the finders of the tool's sanitize rules that match or may
// match, up to the rule last if there is one.
func (p *Policy) sanitizers(finders []*detect.Finder, ev *evaluation, last *rule) []*detect.Finder {
	ev.queueCandidates()
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		r := p.rules[at]
		if r.finder != nil && !r.skips[Response] {
			if r == last {
				return append(finders, r.finder)
			}
			if result, _ := r.test(ev); result != isFalse {
				finders = append(finders, r.finder)
			}
		}
		if r == last {
			break
		}
	}
	return finders
}

// redacts reports whether a sanitize rule would change the arguments.
func (r *rule) redacts(ev *evaluation) bool {
	_, found := detect.Redact(ev.arguments.Text(), r.finder)
	return len(found) > 0
}

// sanitized completes a decision whose verdict, shadow mode aside, is Sanitize
// or PendingApproval. A hold takes in sanitize rules wherever they stand.
func (p *Policy) sanitized(ev *evaluation, d Decision, verdict Verdict, sure *rule) Decision {
	last := sure
	if verdict == PendingApproval {
		last = nil
	}
	var buffer [4]*detect.Finder
	redacted, found := detect.Redact(ev.arguments.Text(), p.sanitizers(buffer[:0], ev, last)...)
	switch {
	case len(found) == 0 && verdict == Sanitize:
		return *sure.clean // A noted rule would have found something.
	case len(found) > 0 && !p.shadow:
		d.SanitizedArguments = redacted
	}
	for _, name := range found {
		d.RiskFactors = append(slices.Clip(d.RiskFactors), "detected:"+name)
	}
	return d
}

// cleanDecision is the answer when a sanitize rule matches and finds nothing.
func (r *rule) cleanDecision() *Decision {
	return &Decision{Verdict: Allow, ReasonCode: CodeRuleMatched, Rule: &r.Rule, Reason: r.name() + " matched and found nothing to redact"}
}
