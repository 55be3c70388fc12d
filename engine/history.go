package engine

import (
	"maps"
	"time"
)

// History decides calls in order, with the budgets and sequences of one policy,
// in memory. It forgets what has left the windows. It is not safe for concurrent use.
type History struct {
	policy  *Policy
	buckets map[BucketID]remembered
	// sweepAt is the number of buckets at which expired ones are next dropped.
	sweepAt int
}

type remembered struct {
	*Tally
	limit *Limit
}

// NewHistory returns a history with no calls in it.
func (p *Policy) NewHistory() *History { return &History{policy: p} }

// Decide answers a call as a server would after the earlier ones, and counts it
// if it is let through. A held call stays PendingApproval even if origin.Approved.
func (h *History) Decide(call Call, origin Origin) Decision {
	decision := h.policy.Decide(call)
	if len(h.policy.limits.all) == 0 {
		return decision
	}
	return h.limit(decision, call, &origin)
}

func (h *History) limit(ruled Decision, call Call, origin *Origin) Decision {
	charges := h.charges(ruled, call, origin)
	if len(charges) == 0 {
		return ruled
	}
	breach := h.Settle(charges, origin.Time, "")
	if breach != nil && origin.Approved {
		_ = h.Settle(charges, origin.Time, WaiveAll)
	}
	if breach == nil || breach.Limit.Verdict == ruled.Enforced() {
		return ruled
	}
	return h.policy.Stop(ruled, breach)
}

// charges are those of a call that is about to run.
func (h *History) charges(ruled Decision, call Call, origin *Origin) []Charge {
	if verdict := ruled.Enforced(); verdict == Deny || verdict == PendingApproval && !origin.Approved {
		return nil
	}
	return h.policy.Charges(call, origin)
}

// Settle is the package's Settle on the history's tallies.
func (h *History) Settle(charges []Charge, now time.Time, waiver Waiver) *Breach {
	tallies := h.Tallies(charges)
	breach := Settle(charges, tallies, now, waiver)
	if len(h.buckets) >= h.sweepAt {
		// A new map gives back the old one's memory.
		maps.DeleteFunc(h.buckets, func(_ BucketID, r remembered) bool { return !r.Expiry(r.limit).After(now) })
		h.buckets = maps.Collect(maps.All(h.buckets))
		h.sweepAt = 2*len(h.buckets) + 1024
	}
	for i := range charges {
		if c := &charges[i]; tallies[i].Changed {
			h.buckets[c.Bucket], tallies[i].Changed = remembered{tallies[i], c.Limit}, false
		}
	}
	return breach
}

// Tallies returns the tally for each charge.
func (h *History) Tallies(charges []Charge) []*Tally {
	tallies := make([]*Tally, len(charges))
	for i := range charges {
		if tallies[i] = h.buckets[charges[i].Bucket].Tally; tallies[i] == nil {
			tallies[i] = new(Tally)
		}
	}
	return tallies
}
