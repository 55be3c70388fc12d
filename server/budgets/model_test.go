package budgets

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// The model keeps every call that has run, and reads them all again for each answer.
// Its times are whole seconds, and no window has longer slots, so it is exact.
type modelCall struct {
	second int
	tool   string
	amount *big.Rat
	origin engine.Origin
}

type modelLimit struct {
	per, verdict string
	window       int
	// A budget has one step, and a sequence one for each call. A step is the letters of its tools.
	steps []string
	max   *big.Rat
	sums  bool
}

func (l modelLimit) whose(c modelCall) string {
	return cmp.Or(map[string]string{"policy": "all", "run": c.origin.Run, "agent": c.origin.Agent}[l.per], "key "+c.origin.Key)
}

func (l modelLimit) stops(ran []modelCall, c modelCall) bool {
	if !strings.Contains(l.steps[len(l.steps)-1], c.tool) {
		return false
	}
	total, next := new(big.Rat), 0
	for _, earlier := range append(ran[:len(ran):len(ran)], c) {
		switch {
		case l.whose(earlier) != l.whose(c) || l.window > 0 && earlier.second+l.window <= c.second:
		case l.max == nil:
			if next < len(l.steps)-1 && earlier.amount != c.amount && strings.Contains(l.steps[next], earlier.tool) {
				next++
			}
		case !strings.Contains(l.steps[0], earlier.tool):
		case l.sums:
			total.Add(total, earlier.amount)
		default:
			total.Add(total, big.NewRat(1, 1))
		}
	}
	return l.max == nil && next == len(l.steps)-1 || l.max != nil && total.Cmp(l.max) > 0
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomPolicy(random *rand.Rand, name string) (text string, limits []modelLimit) {
	var budgets, sequences []string
	tools := func() (letters, glob string) {
		letters = pick(random, "a", "b", "c", "ab", "bc")
		return letters, "tool_name_glob: [" + strings.Join(strings.Split(letters, ""), ",") + "]"
	}
	for range 1 + random.IntN(4) {
		l := modelLimit{per: pick(random, "run", "agent", "key", "policy"), verdict: pick(random, "deny", "pending_approval"), window: pick(random, 6, 30, 60)}
		common := fmt.Sprintf("per: %s, verdict: %s", l.per, l.verdict)
		if l.per == "run" && random.IntN(3) == 0 {
			l.window = 0
		} else {
			common += fmt.Sprintf(", window: %ds", l.window)
		}
		if random.IntN(2) == 0 {
			letters, glob := tools()
			if l.steps, l.max, l.sums = []string{letters}, big.NewRat(1+random.Int64N(8), 1), random.IntN(2) == 0; l.sums {
				common += ", sum: $.n"
			}
			budgets = append(budgets, fmt.Sprintf("{%s, %s, max: %s}", common, glob, l.max.FloatString(0)))
		} else {
			var steps []string
			for range 1 + random.IntN(3) {
				letters, glob := tools()
				count := 1 + random.IntN(3)
				for range count {
					l.steps = append(l.steps, letters)
				}
				steps = append(steps, fmt.Sprintf("{%s, min_count: %d}", glob, count))
			}
			sequences = append(sequences, fmt.Sprintf("{%s, steps: [%s]}", common, strings.Join(steps, ", ")))
		}
		limits = append(limits, l)
	}
	return fmt.Sprintf("{name: %s, budgets: [%s], sequences: [%s]}", name, strings.Join(budgets, ", "), strings.Join(sequences, ", ")), limits
}

func TestTwoReplicasAndAHistoryAgreeWithTheModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		seen := map[string]int{}
		for seed := range uint64(25) {
			random := rand.New(rand.NewPCG(seed, 7))
			text, limits := randomPolicy(random, fmt.Sprint("p", seed))
			p := load(t, text)
			// The clock runs ahead of the store's, which therefore drops no record early.
			start := time.Now().Add(time.Hour).Truncate(time.Second)
			now, history := start, p.NewHistory()
			replicas := []*Ledger{New(&watched{Store: a, now: &now}, Config{}), New(&watched{Store: b, now: &now}, Config{})}
			var ran []modelCall
			for step, second := 0, 0; step < 120; step++ {
				second += pick(random, 0, 0, 0, 1, 1, 2, 6)
				now = start.Add(time.Duration(second) * time.Second)
				c := modelCall{second, pick(random, "a", "b", "c"), big.NewRat(random.Int64N(25), 10), engine.Origin{
					Key: pick(random, "k", "k", "l"), Agent: pick(random, "", "x"), Run: pick(random, "x", "x", "y"), Time: now, Approved: random.IntN(4) == 0,
				}}
				want := "audit"
				for _, l := range limits {
					if l.stops(ran, c) && want != "deny" {
						want = l.verdict
					}
				}
				runs := want == "audit" || want == "pending_approval" && c.origin.Approved
				if seen[want]++; runs {
					ran = append(ran, c)
				}
				arguments := `{"n":` + c.amount.FloatString(1) + "}"
				if got := history.Decide(engine.Call{Tool: c.tool, Arguments: arguments}, c.origin).Verdict.String(); got != want {
					t.Fatalf("seed %d, step %d: the history says %s, and the model %s, under %s", seed, step, got, want, text)
				}
				err := settleAs(t, pick(random, replicas...), callOf(p, c.tool, arguments, c.origin))
				if stopped, _ := errors.AsType[Stopped](err); passes(t, err) != runs || !runs && stopped.Limit.Verdict.String() != want {
					t.Fatalf("seed %d, step %d: the ledger says %v, and the model %s, under %s", seed, step, err, want, text)
				}
			}
		}
		if min(seen["audit"], seen["deny"], seen["pending_approval"]) < 200 {
			t.Errorf("some verdict was hardly tested: %v", seen)
		}
	})
}

func settleAs(t *testing.T, l *Ledger, call *Call) error {
	if !call.Origin.Approved {
		return l.Settle(t.Context(), call)
	}
	spend := new(store.Tx)
	spend.Put("approval", nil, 0)
	_, err := l.SettleApproved(t.Context(), call, spend, engine.WaiveAll)
	return err
}
