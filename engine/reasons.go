package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// This file words decisions. Nothing here sees an argument's value.

const (
	factorNotAllowlisted = "not_allowlisted"
	blocked              = "Blocked by policy: "
	changeCourse         = "Do not retry this call or work around the block. Choose another approach, or ask the user."
)

// Refusal is the denial of a call that is at fault itself, whatever the rules
// say. The reason is a phrase that names the cause.
func Refusal(code, reason string) Decision {
	return Decision{
		Verdict: Deny, Reason: reason, ReasonCode: code, RiskFactors: []string{code},
		Message: blocked + reason + ". The call was not run, and would fail the same way if sent again unchanged.",
	}
}

// Shadow applies the policy's shadow mode to a decision: one that would stop or
// change the call becomes an audit that records it.
func (p *Policy) Shadow(d Decision) Decision {
	if !p.shadow || d.Verdict.Passes() {
		return d
	}
	d.Reason = "[shadow] would " + d.Verdict.String() + ": " + d.Reason
	d.Verdict, d.Shadowed, d.ShadowVerdict = Audit, true, d.Verdict
	d.Message, d.SanitizedArguments = "", ""
	return d
}

func defaultDecision(verdict Verdict) Decision {
	d := Decision{Verdict: verdict, ReasonCode: CodeDefaultVerdict, Reason: "no rule matched, and the default verdict is " + verdict.String()}
	if verdict == Deny {
		d.RiskFactors = []string{factorNotAllowlisted}
		d.Message = blocked + "no rule allows this tool with these arguments. " + changeCourse
	}
	return d
}

func (r *rule) name() string { return "rule " + strconv.Quote(r.Label) }

// decision is the answer when the rule surely matches.
func (r *rule) decision() Decision {
	d := Decision{Verdict: r.Verdict, ReasonCode: CodeRuleMatched, Reason: r.name() + " matched", Rule: &r.Rule, RiskFactors: slices.Clip(r.riskFactors)}
	if !r.stops() {
		return d
	}
	var paths []string
	for i := range r.clauses {
		if path := r.clauses[i].subject; !slices.Contains(paths, path) {
			paths, d.RiskFactors = append(paths, path), append(d.RiskFactors, "argument:"+path)
		}
	}
	switch {
	case len(paths) > 0:
		d.Reason += " on " + strings.Join(paths, " and ")
	case r.Verdict == Deny && r.catchesAll():
		d.RiskFactors = append(d.RiskFactors, factorNotAllowlisted)
	default:
		d.RiskFactors = append(d.RiskFactors, "restricted_tool")
	}
	d.RiskFactors = slices.Clip(d.RiskFactors)
	d.Message = toolError(r.Verdict, d.Reason, r.message)
	return d
}

// advertisedDecision lets a model see a tool whose calls are held or sanitized.
func (r *rule) advertisedDecision() Decision {
	return Decision{
		Verdict: Allow, ReasonCode: CodeRuleMatched, Rule: &r.Rule, RiskFactors: slices.Clip(r.riskFactors),
		Reason: r.name() + " matched; its " + r.Verdict.String() + " applies when the tool is called",
	}
}

// decision is the answer when a rule that may match is stricter than the sure one.
func (why doubt) decision() Decision {
	r, path := why.rule, why.clause.subject
	d := Decision{
		Verdict: r.Verdict, ReasonCode: CodeUndecidableArgument, Rule: &r.Rule,
		Reason:      r.name() + " may match, since " + path + " is undecidable: " + why.cause,
		RiskFactors: append(slices.Clip(r.riskFactors), CodeUndecidableArgument, "argument:"+path),
	}
	advice := r.message
	if r.Verdict == Deny {
		advice = "If the call is within policy, send that argument plainly, in the form that the tool documents."
		if r.message != "" {
			advice += " Of calls that it does match, the rule says: " + r.message
		}
	}
	d.Message = toolError(r.Verdict, d.Reason, advice)
	return d
}

func toolError(verdict Verdict, reason, advice string) string {
	switch verdict {
	case Deny:
		return blocked + reason + ". " + cmp.Or(advice, changeCourse)
	case PendingApproval:
		return "Held for a person's approval: " + reason + ". " +
			cmp.Or(advice, "The call has not run. Tell the user that it awaits approval, and do not work around it.")
	default:
		return ""
	}
}
