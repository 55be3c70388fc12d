package engine

import (
	"maps"
	"time"

	"github.com/toolgate/toolgate/engine/internal/number"
)

// RecordedHistory is a History for calls whose arguments may be masked or cut.
// It tells which of its verdicts are only guesses.
type RecordedHistory struct {
	history *History
	// doubtful has the buckets in which a call may or may not have counted.
	doubtful map[BucketID]*bounds
	sweepAt  int
}

// bounds are a bucket's tally with only what surely counted, and with all that may have.
type bounds struct {
	least, most Tally
	limit       *Limit
}

// NewRecordedHistory returns a history with no calls in it.
func (p *Policy) NewRecordedHistory() *RecordedHistory {
	return &RecordedHistory{history: p.NewHistory(), doubtful: map[BucketID]*bounds{}}
}

// Decide is History.Decide for a call as Restore left it. Unless the verdict is
// surely that of the call as sent, it also returns the rule, budget or sequence
// that reads what is hidden, in this call or in an earlier one that matters now.
func (h *RecordedHistory) Decide(call Call, hidden Hidden, origin Origin) (d Decision, doubter *Rule) {
	p := h.history.policy
	if hidden == (Hidden{}) && len(h.doubtful) == 0 {
		return h.history.Decide(call, origin), nil
	}
	doubter = p.readsHidden(call, hidden)
	charges, reader := p.greatestCharges(call, hidden, &origin)
	if len(charges) > 0 && doubter == nil {
		if ruled := p.Decide(call); !runs(&ruled, &origin) {
			return ruled, nil
		}
		if doubter = reader; doubter == nil {
			doubter = h.undecided(charges, origin.Time)
		}
	}
	if doubter != nil {
		h.startDoubting(charges, origin.Time)
	}
	d = h.history.Decide(call, origin)
	for i := range charges {
		switch c, b := &charges[i], h.doubtful[charges[i].Bucket]; {
		case b == nil || c.Shared:
		case doubter != nil:
			b.most.count(c, origin.Time)
		case runs(&d, &origin):
			b.least.count(c, origin.Time)
			b.most.count(c, origin.Time)
		}
	}
	return d, doubter
}

func runs(d *Decision, origin *Origin) bool {
	return d.Enforced() > PendingApproval || d.Enforced() == PendingApproval && origin.Approved
}

// greatestCharges is Charges with all that is hidden counted against the call. The reader is the first limit that meets any.
func (p *Policy) greatestCharges(call Call, hidden Hidden, origin *Origin) (charges []Charge, reader *Rule) {
	if hidden == (Hidden{}) || len(p.limits.all) == 0 || call.Surface == Inbound {
		return p.Charges(call, origin), nil
	}
	ev := acquireEvaluation()
	defer ev.release()
	if ev.admit(&p.limits.index, call) != nil {
		return nil, nil
	}
	ev.queueAll()
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		limit, i := p.limits.places[at].limit, p.limits.places[at].step
		result, sure := ev.testDespite(limit.steps[i].clauses, hidden)
		if result == isFalse {
			continue
		}
		charges = limit.charge(charges, i, ev, origin)
		if limit.path != nil && ev.pathReadsHidden(limit.path, hidden, isMarked) {
			charges[len(charges)-1].amount, sure = limit.Max.Plus(number.Whole(1)), false
		}
		if !sure && reader == nil {
			reader = &limit.Rule
		}
	}
	return charges, reader
}

// undecided returns the first limit that stops the call or not, depending on what has counted.
func (h *RecordedHistory) undecided(charges []Charge, now time.Time) *Rule {
	for i := range charges {
		c := &charges[i]
		if b := h.doubtful[c.Bucket]; b != nil && b.most.wait(c, now.UnixMilli()) > 0 && b.least.wait(c, now.UnixMilli()) == 0 {
			return &c.Limit.Rule
		}
	}
	return nil
}

func (h *RecordedHistory) startDoubting(charges []Charge, now time.Time) {
	if len(h.doubtful) >= h.sweepAt {
		maps.DeleteFunc(h.doubtful, func(_ BucketID, b *bounds) bool { return !b.most.Expiry(b.limit).After(now) })
		h.sweepAt = 2*len(h.doubtful) + 1024
	}
	for i, tally := range h.history.Tallies(charges) {
		if c := &charges[i]; h.doubtful[c.Bucket] == nil {
			h.doubtful[c.Bucket] = &bounds{tally.Clone(), tally.Clone(), c.Limit}
		}
	}
}
