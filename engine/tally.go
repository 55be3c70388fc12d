package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/toolgate/toolgate/engine/internal/number"
)

// A budget keeps exactEntries calls apart. Beyond that, calls within one of
// the window's slots share an entry, which leaves with the last of them.
const (
	exactEntries = 16
	windowSlots  = 60
)

// never is the wait of a call that no time will help.
const never = math.MaxInt64

// Tally is what one bucket remembers. The zero Tally remembers nothing.
//
// A budget has an amount for each time, the oldest first. A sequence has times
// alone: the nth is the latest start of any match of its first n calls.
type Tally struct {
	times   []int64 // Unix milliseconds
	amounts []Amount
	// Changed is set when a call has counted.
	Changed bool
}

// Settle is the one step of all budgets and sequences. It holds a call's charges
// against their tallies, of which those of one bucket must be the same. The call
// counts in all of them, or in none if the result is not nil. The waiver is that of
// the call's approval, if it has one.
func Settle(charges []Charge, tallies []*Tally, now time.Time, waiver Waiver) *Breach {
	if breach := Judge(charges, tallies, now); breach != nil && !waiver.lifts(breach) {
		return breach
	}
	for i := range charges {
		if c := &charges[i]; !c.Shared {
			tallies[i].count(c, now)
		}
	}
	return nil
}

func (t *Tally) count(c *Charge, now time.Time) {
	if at := now.Add(time.Millisecond - 1).UnixMilli(); c.Limit.Kind == KindBudget {
		t.add(c, at)
	} else {
		t.advance(c, at)
	}
}

// Judge is Settle without counting. Of the limits that stop the call, it names
// the strictest, and of those the one that stops it longest.
func Judge(charges []Charge, tallies []*Tally, now time.Time) *Breach {
	var all []Breach
	for i := range charges {
		if wait := tallies[i].wait(&charges[i], now.UnixMilli()); wait > 0 {
			all = append(all, Breach{Charge: charges[i], now: now, wait: wait})
		}
	}
	if all == nil {
		return nil
	}
	slices.SortStableFunc(all, func(a, b Breach) int {
		return cmp.Or(cmp.Compare(a.Limit.Verdict, b.Limit.Verdict), cmp.Compare(b.wait, a.wait))
	})
	all[0].all = all
	return &all[0]
}

// forget drops what has left the window.
func (t *Tally) forget(l *Limit, now int64) {
	live := func(at int64) bool { return at+l.lifetime() > now }
	if l.Kind == KindSequence {
		for len(t.times) > 0 && !live(t.times[len(t.times)-1]) {
			t.times = t.times[:len(t.times)-1]
		}
		return
	}
	for len(t.times) > 0 && !live(t.times[0]) {
		t.times, t.amounts = t.times[1:], t.amounts[1:]
	}
}

// wait returns the milliseconds until the charge would pass: 0 if it does now, or never.
func (t *Tally) wait(c *Charge, now int64) int64 {
	l := c.Limit
	t.forget(l, now)
	inTheWay := -1 // the entry that must leave the window
	if last := len(l.pattern) - 1; l.Kind == KindSequence {
		if len(t.times) < last || c.steps&(1<<l.pattern[last]) == 0 {
			return 0
		}
		inTheWay = last - 1
	} else if total := c.amount; c.doubt == "" && total.Compare(l.Max) <= 0 {
		for inTheWay = len(t.times) - 1; inTheWay >= 0; inTheWay-- {
			if total = total.Plus(t.amounts[inTheWay]); total.Compare(l.Max) > 0 {
				break
			}
		}
		if inTheWay < 0 {
			return 0
		}
	}
	if inTheWay < 0 || l.Window == 0 {
		return never
	}
	return t.times[inTheWay] + l.lifetime() - now
}

func (t *Tally) add(c *Charge, at int64) {
	if c.amount == (Amount{}) {
		return
	}
	t.Changed = true
	if last := len(t.times) - 1; last >= 0 {
		slot := (c.Limit.lifetime() + windowSlots - 1) / windowSlots
		if at <= t.times[last] || c.Limit.Window == 0 || len(t.times) >= exactEntries && at/slot == t.times[last]/slot {
			t.times[last], t.amounts[last] = max(at, t.times[last]), t.amounts[last].Plus(c.amount)
			return
		}
	}
	t.times, t.amounts = append(t.times, at), append(t.amounts, c.amount)
}

// advance extends every partial match that the call continues, the longest first, so that the call is used once in each.
func (t *Tally) advance(c *Charge, at int64) {
	pattern := c.Limit.pattern
	if len(t.times) > 0 {
		at = max(at, t.times[0])
	}
	for n := min(len(t.times), len(pattern)-2); n >= 0; n-- {
		if c.steps&(1<<pattern[n]) == 0 {
			continue
		}
		start := at
		if n > 0 {
			start = t.times[n-1]
		}
		if t.Changed = true; n == len(t.times) {
			t.times = append(t.times, start)
		}
		t.times[n] = start
	}
	for n := 0; c.Limit.Window == 0 && n < len(t.times); n++ {
		t.times[n], t.Changed = at, true
	}
}

// Used is how much of a budget is used.
func (t *Tally) Used(l *Limit, now time.Time) (total Amount) {
	t.forget(l, now.UnixMilli())
	for _, amount := range t.amounts {
		total = total.Plus(amount)
	}
	return total
}

// Expiry is when the tally will have forgotten everything.
func (t *Tally) Expiry(l *Limit) time.Time {
	if len(t.times) == 0 {
		return time.Time{}
	}
	return time.UnixMilli(max(t.times[0], t.times[len(t.times)-1]) + l.lifetime())
}

// Append adds the tally's stored form to out.
func (t *Tally) Append(out []byte) []byte {
	previous := int64(0)
	for i, at := range t.times {
		out, previous = binary.AppendVarint(out, at-previous), at
		if i < len(t.amounts) {
			out = t.amounts[i].Append(out)
		}
	}
	return out
}

// ReadTally undoes Append.
func ReadTally(l *Limit, stored []byte) (*Tally, error) {
	t, damaged, at := new(Tally), false, int64(0)
	next := func() uint64 {
		value, size := binary.Uvarint(stored)
		damaged, stored = damaged || size <= 0, stored[max(size, 0):]
		return value
	}
	t.times = slices.Grow(t.times, len(stored)/4+1)
	for len(stored) > 0 && !damaged {
		zigzag := next()
		at += int64(zigzag>>1) ^ -int64(zigzag&1)
		if t.times = append(t.times, at); l.Kind == KindBudget {
			t.amounts = append(t.amounts, number.ReadAmount(next))
		}
	}
	if damaged {
		return nil, errors.New("the stored tally of " + l.Name() + " is damaged")
	}
	return t, nil
}

// Clone returns a copy that shares no memory.
func (t *Tally) Clone() Tally {
	return Tally{slices.Clone(t.times), slices.Clone(t.amounts), t.Changed}
}
