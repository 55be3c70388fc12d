package engine

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// Origin is what budgets and sequences know of a call besides its tool and arguments.
type Origin struct {
	// Key is the id of the caller's key. Agent and Run are the caller's own word.
	Key, Agent, Run string
	// CostCents is nil when the caller gave none.
	CostCents *int64

	// Time is when the call is made. Only a History reads it, or Approved.
	Time time.Time
	// Approved says that a person let the call run if it was held. It then counts, unless a limit denies it.
	Approved bool
}

// BucketID names the tally of one limit for one run, agent, key or policy.
type BucketID [16]byte

// Charge is what one call means to one budget or sequence.
type Charge struct {
	Limit  *Limit
	Bucket BucketID

	amount Amount
	// doubt says why the amount is unknown.
	doubt string
	// steps has a bit for each step that the call matches or may match.
	steps uint64
	// Shared is set if an earlier charge of the call has the same bucket.
	Shared bool
}

// Enforced is the verdict with shadow mode left aside.
func (d *Decision) Enforced() Verdict {
	if d.Shadowed {
		return d.ShadowVerdict
	}
	return d.Verdict
}

// Charges lists the budgets and sequences that a call falls under, or may. It is for
// a call that Decide has not denied. A tool that is only advertised falls under none.
func (p *Policy) Charges(call Call, origin *Origin) (charges []Charge) {
	if len(p.limits.all) == 0 || call.Surface == Inbound {
		return nil
	}
	ev := acquireEvaluation()
	defer ev.release()
	ev.findBuckets(&p.limits.index, call.Tool)
	ev.queueAll()
	read := false
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		limit, i := p.limits.places[at].limit, p.limits.places[at].step
		if !read && (limit.path != nil || len(limit.steps[i].clauses) > 0) {
			if read = true; ev.readArguments(call.Arguments, true) != nil {
				return nil
			}
		}
		if result, _ := limit.steps[i].test(ev); result == isFalse {
			continue
		}
		charges = limit.charge(charges, i, ev, origin)
	}
	return charges
}

// charge notes that the call matches one of the limit's steps. Those of one limit come together.
func (l *Limit) charge(charges []Charge, step int, ev *evaluation, origin *Origin) []Charge {
	if len(charges) == 0 || charges[len(charges)-1].Limit != l {
		c := Charge{Limit: l, Bucket: l.bucket(origin)}
		c.amount, c.doubt = l.amount(ev, origin)
		c.Shared = slices.ContainsFunc(charges, func(earlier Charge) bool { return earlier.Limit.ID == l.ID })
		charges = append(charges, c)
	}
	charges[len(charges)-1].steps |= 1 << step
	return charges
}

// queueAll queues every rule for this tool.
func (ev *evaluation) queueAll() {
	ev.queue = ev.queue[:0]
	for _, b := range ev.buckets {
		ev.queue.add(b.all)
	}
}

// Subject is the caller's own name for the bucket: its run or agent id, if the limit goes by one.
func (l *Limit) Subject(origin *Origin) string {
	switch l.Per {
	case PerRun:
		return origin.Run
	case PerAgent:
		return origin.Agent
	default:
		return ""
	}
}

func (l *Limit) bucket(origin *Origin) BucketID {
	name := append(make([]byte, 0, 128), l.ID[:]...)
	if subject := l.Subject(origin); subject != "" {
		name = append(append(name, 's'), subject...)
	} else if l.Per != PerPolicy {
		name = append(append(name, 'k'), origin.Key...)
	}
	sum := sha256.Sum256(name)
	return BucketID(sum[:])
}

// amount is what a call adds to a budget. A doubt says why that is unknown, and quotes nothing.
func (l *Limit) amount(ev *evaluation, origin *Origin) (total Amount, doubt string) {
	const missing, negative = "it is missing", "it is negative"
	switch {
	case l.Sum == "":
		return number.Whole(1), ""
	case l.path != nil:
	case origin.CostCents == nil:
		return total, missing
	case *origin.CostCents < 0:
		return total, negative
	default:
		return number.Whole(uint64(*origin.CostCents)), ""
	}
	// What can be read still counts, should a person approve the call.
	expected := 1
	if l.items != nil {
		expected = max(expected, len(ev.selected(l.items).Values))
	}
	selection := ev.selected(l.path)
	if doubt = selection.Doubt; doubt == "" && len(selection.Values) < expected {
		doubt = missing
	}
	for _, v := range selection.Values {
		switch n, ok := numberOf(v); {
		case v.Kind() == jsondoc.Null:
			doubt = missing
		case !ok:
			doubt = "it is " + v.Kind().String() + " where the budget expects a number"
		case n.Negative():
			doubt = negative
		default:
			amount, _ := n.Amount()
			total = total.Plus(amount)
		}
	}
	return total, doubt
}
