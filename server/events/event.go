// Package events records decisions, off the path that answers them, and reads them back.
//
// Decisions are queued (log.go), masked and packed into blocks (pack.go), and
// the blocks go to the decision log (lines.go) and to the store (write.go).
// The store has one sequence of blocks for all replicas (head.go). Each stretch
// of them has summaries (summary.go), from which readers know which to read.
package events

import (
	"time"

	"github.com/toolgate/toolgate/engine"
)

// Event is one decision, or the mark of a loss.
type Event struct {
	Time                  time.Time
	DecisionID            string
	Policy, PolicyVersion string
	KeyID, KeyName        string
	AgentID, RunID        string
	Tool                  string
	Surface               engine.Surface

	// Arguments are given to Record as the caller sent them. Everywhere else they are masked.
	Arguments string
	// Masked is set if masking changed or withheld any of them, and Truncated if they were then cut.
	Masked, Truncated bool
	// CostCents is what the caller said that the call costs, if HasCost.
	CostCents int64
	HasCost   bool

	Verdict engine.Verdict
	// Shadowed is set when shadow mode turned ShadowVerdict into Verdict.
	Shadowed           bool
	ShadowVerdict      engine.Verdict
	Reason, ReasonCode string
	RuleLabel          string
	RiskFactors        []string
	// ApprovalID is the hold that the call opened, met or spent.
	ApprovalID string

	// Lost is above 0 in a mark of that many missing decisions, which has only a Time besides.
	Lost int64
}

// class is a verdict, or else shadowed plus the verdict that shadow mode turned into audit.
type class uint8

const (
	shadowed = class(engine.Allow) + 1
	classes  = shadowed + class(engine.Sanitize) + 1
)

func (e *Event) class() class {
	if e.Shadowed {
		return shadowed + class(e.ShadowVerdict)
	}
	return class(e.Verdict)
}

func (e *Event) setClass(c class) {
	e.Verdict, e.Shadowed, e.ShadowVerdict = engine.Verdict(c), false, 0
	if c >= shadowed {
		e.Verdict, e.Shadowed, e.ShadowVerdict = engine.Audit, true, engine.Verdict(c-shadowed)
	}
}

// Counts counts each decision once: as shadowed if shadow mode changed its verdict.
type Counts [classes]int64

// Enforced is the number of decisions with a verdict that shadow mode did not give.
func (c *Counts) Enforced(verdict engine.Verdict) int64 { return c[verdict] }

// Shadowed is the number of decisions in which shadow mode spared a verdict that stops or changes a call.
func (c *Counts) Shadowed(verdict engine.Verdict) int64 { return c[shadowed+class(verdict)] }

func (c *Counts) add(other *Counts) {
	for i, n := range other {
		c[i] += n
	}
}

// Loss marks decisions that were answered before Time and are missing from the record.
type Loss struct {
	Time  time.Time
	Count int64
}
