package events

import (
	"math"
	"time"

	"github.com/toolgate/toolgate/engine"
)

// A block is events one after another. Each has its time as a step from the one
// before, its flags, and then either the count of a loss, or: five entries of
// the block's dictionary (source, ruling, tool, agent, run), its id, its
// arguments and what its flags announce. An entry is a number, which its text
// follows where the number is new.
type block struct {
	span
	data []byte
	// events counts the decisions, and lost those that its marks say are missing.
	events, lost int64
}

// blockBytes leaves room for what the back ends add, since both round sizes up, to 32 KiB in this case.
const blockBytes = 32<<10 - 128

// The flags of an event, above the three bits of its class.
const (
	classBits   = 7
	flagInbound = 4 << iota
	flagMasked
	flagTruncated
	flagApproval
	flagCost
	flagLoss
)

// span is the times of the earliest and the latest of some events, in Unix nanoseconds.
type span struct{ first, last int64 }

var emptySpan = span{math.MaxInt64, math.MinInt64}

func (s *span) include(other span) {
	s.first, s.last = min(s.first, other.first), max(s.last, other.last)
}

func (s span) overlaps(other span) bool { return s.first <= other.last && other.first <= s.last }

// row is an event of an unpacked block.
type row struct {
	time int64
	// number is the cost, or the count of a loss.
	number                           int64
	id, arguments, approval          string
	source, ruling, tool, agent, run uint16
	flags                            uint16
	// index is its place in the block.
	index uint16
}

func (r *row) class() class { return class(r.flags & classBits) }
func (r *row) isLoss() bool { return r.flags&flagLoss != 0 }

// unpacked is a block ready to be read. Its strings are parts of the block's data, and its slices are used again.
type unpacked struct {
	rows       []row
	dictionary []string
}

func (u *unpacked) read(data []byte) error {
	u.rows, u.dictionary = u.rows[:0], u.dictionary[:0]
	in := readerOf(data)
	for at := int64(0); in.rest != ""; {
		at += in.int()
		u.rows = append(u.rows, row{time: at, flags: uint16(in.uint()), index: uint16(len(u.rows))})
		r := &u.rows[len(u.rows)-1]
		if r.isLoss() {
			r.number = in.int()
			continue
		}
		r.source, r.ruling, r.tool, r.agent, r.run = u.entry(&in), u.entry(&in), u.entry(&in), u.entry(&in), u.entry(&in)
		r.id, r.arguments = in.text(), in.text()
		if r.flags&flagApproval != 0 {
			r.approval = in.text()
		}
		if r.flags&flagCost != 0 {
			r.number = in.int()
		}
	}
	if in.failed {
		u.rows = u.rows[:0]
	}
	return in.err()
}

func (u *unpacked) entry(in *reader) uint16 {
	n := in.uint()
	if n == uint64(len(u.dictionary)) {
		u.dictionary = append(u.dictionary, in.text())
	} else if n > uint64(len(u.dictionary)) {
		in.fail()
	}
	return uint16(n)
}

// policy is the first part of an event's source.
func (u *unpacked) policy(r *row) string {
	source := reader{rest: u.dictionary[r.source]}
	return source.text()
}

// fill overwrites e, and the memory of its risk factors, with a row.
func (u *unpacked) fill(e *Event, r *row) {
	if r.isLoss() {
		*e = Event{Time: time.Unix(0, r.time), Lost: r.number}
		return
	}
	e.Time, e.DecisionID, e.Arguments, e.ApprovalID, e.Lost = time.Unix(0, r.time), r.id, r.arguments, r.approval, 0
	e.Tool, e.AgentID, e.RunID = u.dictionary[r.tool], u.dictionary[r.agent], u.dictionary[r.run]
	e.Masked, e.Truncated = r.flags&flagMasked != 0, r.flags&flagTruncated != 0
	e.CostCents, e.HasCost = r.number, r.flags&flagCost != 0
	if e.Surface = engine.Response; r.flags&flagInbound != 0 {
		e.Surface = engine.Inbound
	}
	e.setClass(r.class())

	in := reader{rest: u.dictionary[r.source]}
	e.Policy, e.PolicyVersion, e.KeyID, e.KeyName = in.text(), in.text(), in.text(), in.text()
	in = reader{rest: u.dictionary[r.ruling]}
	e.Reason, e.ReasonCode, e.RuleLabel = in.text(), in.text(), in.text()
	for e.RiskFactors = e.RiskFactors[:0]; in.rest != ""; {
		e.RiskFactors = append(e.RiskFactors, in.text())
	}
}
