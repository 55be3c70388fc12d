package engine

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func mustLoad(t *testing.T, text string) *Policy {
	t.Helper()
	p, err := Load("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// Under a dense stream a budget stays small, never lets too much through, and is late by one slot at most.
func TestAWindowIsLateButNeverEarly(t *testing.T) {
	const window, slot, most = 60_000, 1000, 2000
	p := mustLoad(t, "budgets: [{sum: $.n, max: 2000, per: key, window: 1m}]")
	h, random := p.NewHistory(), rand.New(rand.NewPCG(1, 2))
	var passed [][2]int64
	within := func(now, span int64) (total int64) {
		for i := len(passed) - 1; i >= 0 && passed[i][0]+span > now; i-- {
			total += passed[i][1]
		}
		return total
	}
	for now, calls := int64(1e12), 0; calls < 20_000; calls++ {
		now += random.Int64N(120)
		n := random.Int64N(9)
		passes := h.Decide(Call{Tool: "a", Arguments: `{"n":` + strconv.FormatInt(n, 10) + "}"}, Origin{Time: time.UnixMilli(now)}).Verdict == Audit
		if passes && within(now, window)+n > most || !passes && within(now, window+slot)+n <= most {
			t.Fatalf("call %d of %d passes: %v, with %d in the window", calls, n, passes, within(now, window))
		}
		if passes {
			passed = append(passed, [2]int64{now, n})
		}
		for _, b := range h.buckets {
			if len(b.times) > exactEntries+windowSlots+2 {
				t.Fatalf("the tally has %d entries", len(b.times))
			}
		}
	}
	if len(passed) < 5000 || len(passed) > 19_000 {
		t.Errorf("%d calls passed, so the budget was hardly tested", len(passed))
	}
}

func TestHistoryForgetsOldRuns(t *testing.T) {
	h := mustLoad(t, "budgets: [{max: 1, per: run, window: 100s}]").NewHistory()
	for i := range int64(20_000) {
		h.Decide(Call{Tool: "a"}, Origin{Run: strconv.FormatInt(i, 10), Time: time.Unix(i, 0)})
		old := h.Decide(Call{Tool: "a"}, Origin{Run: strconv.FormatInt(max(0, i-99), 10), Time: time.Unix(i, 0)})
		if old.Verdict != Deny || len(h.buckets) > 1500 {
			t.Fatalf("run %d: an earlier one gets %v, and there are %d buckets", i, old.Verdict, len(h.buckets))
		}
	}
}
