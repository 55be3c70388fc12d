package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file words what budgets and sequences decide. It tells neither a call's
// amount nor how much is used, from which earlier amounts would follow.

// The reason codes of budgets and sequences. An amount that cannot be read is CodeUndecidableArgument.
const (
	CodeBudgetExceeded  = "budget_exceeded"
	CodeSequenceMatched = "sequence_matched"
)

// Breach is a budget or a sequence that stops a call.
type Breach struct {
	Charge
	now  time.Time
	wait int64
	// all has this breach, and then those of the call's other limits.
	all []Breach
}

// RetryAfter is the time, rounded up to seconds, until the call may succeed. It is 0 if waiting will not help.
func (b *Breach) RetryAfter() time.Duration {
	switch b.wait {
	case never:
		return 0
	case b.Limit.lifetime() + 1: // Calls are dated to the next millisecond, which is no cause to say 24h1s.
		return wholeSeconds(b.wait - 1)
	default:
		return wholeSeconds(b.wait)
	}
}

func wholeSeconds(milliseconds int64) time.Duration {
	return time.Duration((milliseconds+999)/1000) * time.Second
}

// Name is as in: budget "refunds per day".
func (l *Limit) Name() string { return l.Kind + " " + strconv.Quote(l.Label) }

// scope is as in "per agent in 24h".
func (l *Limit) scope() string {
	if l.Window == 0 {
		return "per " + l.Per
	}
	return "per " + l.Per + " in " + spellDuration(l.Window)
}

// spellDuration writes a duration as a policy would, such as 7d or 1h30m.
func spellDuration(d time.Duration) (text string) {
	if d >= 2*day {
		text, d = strconv.Itoa(int(d/day))+"d", d%day
	}
	if d > 0 {
		text += strings.NewReplacer("h0m0s", "h", "m0s", "m", "h0m", "h").Replace(d.String())
	}
	return text
}

// maxNamedBreaches bounds the reason of a hold.
const maxNamedBreaches = 8

// Reasons is Reason for every limit in the call's way. A reviewer is told this, and so may lift the Waiver.
func (b *Breach) Reasons() string {
	var reasons []string
	for i := range min(len(b.all), maxNamedBreaches) {
		reasons = append(reasons, b.all[i].Reason())
	}
	if more := len(b.all) - len(reasons); more > 0 {
		reasons = append(reasons, "budgets and sequences beyond these stop it, "+strconv.Itoa(more)+" in all")
	}
	return strings.Join(reasons, "; also, ")
}

// Reason says what stops the call, and until when.
func (b *Breach) Reason() string {
	l, what := b.Limit, ""
	switch {
	case b.doubt != "":
		return l.Name() + " cannot count this call, since " + l.Sum + " is undecidable: " + b.doubt
	case l.Kind == KindSequence:
		what = " would be completed by this call (" + l.scope() + ")"
	case l.Sum == "":
		what = " would be exceeded (its limit on calls is " + l.Max.String() + " " + l.scope() + ")"
	default:
		what = " would be exceeded (its limit on " + l.Sum + " is " + l.Max.String() + " " + l.scope() + ")"
	}
	can := "succeed"
	if l.Verdict == PendingApproval {
		can = "run without approval"
	}
	switch {
	case b.wait != never:
		at := time.UnixMilli(b.now.UnixMilli() + b.wait + 999).UTC().Format(time.RFC3339)
		return l.Name() + what + "; the call may next " + can + " in " + spellDuration(b.RetryAfter()) + ", at " + at
	case len(l.pattern) == 1 || l.Kind == KindBudget && b.amount.Compare(l.Max) > 0:
		return l.Name() + what + "; the call alone does that, so it can never " + can
	default:
		return l.Name() + what + "; the call can never " + can + " in this run"
	}
}

// Stop returns the decision on a call that a limit stops, given that of the rules. It applies shadow mode.
func (p *Policy) Stop(ruled Decision, b *Breach) Decision {
	l := b.Limit
	d := Decision{Verdict: l.Verdict, ReasonCode: CodeBudgetExceeded, Reason: b.Reason(), Rule: &l.Rule}
	if l.Verdict == PendingApproval {
		d.Reason = b.Reasons()
	}
	advice := l.own.message
	switch {
	case l.Kind == KindSequence:
		d.ReasonCode = CodeSequenceMatched
	case b.doubt != "":
		if d.ReasonCode = CodeUndecidableArgument; l.Verdict == Deny {
			advice = "It can never succeed as it is: send " + l.Sum + " as a plain number of 0 or more."
		}
	}
	if b.wait != never && l.Verdict == Deny {
		advice = cmp.Or(advice, "Do not retry before then, or work around the block. Choose another approach, or ask the user.")
	}
	d.RiskFactors = append(slices.Clip(l.own.riskFactors), d.ReasonCode)
	if l.path != nil {
		d.RiskFactors = append(d.RiskFactors, "argument:"+l.Sum)
	}
	if d.Message = toolError(d.Verdict, d.Reason, advice); d.Verdict == PendingApproval {
		d.SanitizedArguments = ruled.SanitizedArguments
	}
	return p.Shadow(d)
}
