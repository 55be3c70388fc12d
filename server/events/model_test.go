package events

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// model is all that was recorded, newest first.
type model []Event

// skewed makes low numbers common and high ones rare.
func skewed(random *rand.Rand, prefix string, n int) string {
	if i := random.IntN(1 + random.IntN(1+random.IntN(n))); i != 1 {
		return fmt.Sprint(prefix, i)
	}
	return ""
}

// recordMixed has two replicas record side by side, in batches of all sizes, with clocks that differ and times that tie.
func recordMixed(t *testing.T, random *rand.Rand, replicas [2]testLog) (m model) {
	start := time.Now().Add(-time.Hour).Round(0)
	for len(m) < 6000 {
		replica := random.IntN(2)
		for range 1 + random.IntN(1+random.IntN(600)) {
			n := len(m)
			e := ordinary(random, n, start.Add(time.Duration(n+random.IntN(3)-replica*200)*100*time.Millisecond))
			e.RunID, e.AgentID, e.Policy = skewed(random, "run", 400), skewed(random, "agent", 40), skewed(random, "policy", 3)
			e.Tool, e.Arguments = e.Tool+skewed(random, "_", 30), `{"a":"`+strings.Repeat("x ", random.IntN(400))+`"}`
			if e.setClass(class(random.IntN(1 + random.IntN(int(classes))))); n%7 == 0 {
				e.ApprovalID, e.CostCents, e.HasCost = "apr_1", int64(n-50), true
			} else if n%11 == 0 {
				e.Surface, e.Arguments = engine.Inbound, ""
			}
			replicas[replica].record(e)
			m = append(m, e)
		}
		if random.IntN(3) > 0 {
			replicas[replica].Flush(t.Context())
		}
	}
	replicas[1].Flush(t.Context())
	slices.SortStableFunc(m, func(a, b Event) int { return b.Time.Compare(a.Time) })
	return m
}

func (m model) randomFilter(random *rand.Rand) (f Filter) {
	like := m[random.IntN(len(m))]
	for range random.IntN(4) {
		switch random.IntN(9) {
		case 0:
			f.RunID = like.RunID
		case 1:
			f.AgentID = like.AgentID
		case 2:
			f.Policy = like.Policy
		case 3:
			f.ToolGlob = []string{like.Tool, "crm.*", "*_17", "nothing*"}[random.IntN(4)]
		case 4:
			f.Verdict = new(engine.Verdict(random.IntN(5)))
		case 5:
			f.ShadowOnly = true
		case 6:
			f.Since = m[random.IntN(len(m))].Time
		case 7:
			f.Until = m[random.IntN(len(m))].Time
		default:
			f.RunID = fmt.Sprint("run", random.IntN(500))
		}
	}
	return f
}

func (m model) where(f Filter) model {
	glob, is := engine.NewToolGlob(cmp.Or(f.ToolGlob, "*")), func(want, got string) bool { return want == "" || want == got }
	return slices.DeleteFunc(slices.Clone(m), func(e Event) bool {
		hasVerdict := f.Verdict == nil || e.Verdict == *f.Verdict || e.Shadowed && e.ShadowVerdict == *f.Verdict
		inTime := !e.Time.Before(f.Since) && (f.Until.IsZero() || e.Time.Before(f.Until))
		hasNames := is(f.RunID, e.RunID) && is(f.AgentID, e.AgentID) && is(f.Policy, e.Policy) && glob.Match(e.Tool)
		return !hasVerdict || !inTime || !hasNames || f.ShadowOnly && !e.Shadowed
	})
}

func (l testLog) listAll(f Filter, size int, forwards bool) (all model) {
	for paging := (Paging{Size: size}); ; {
		page := must(l.List(l.tb.Context(), f, paging, forwards))
		if all, paging.Token = append(all, page.Events...), page.NextToken; page.NextToken == "" {
			return all
		} else if len(page.Events) != size {
			l.tb.Fatalf("a page of %d has %d", size, len(page.Events))
		}
	}
}

func sameEvents(a, b model) bool {
	return slices.EqualFunc(a, b, func(a, b Event) bool { return a.DecisionID == b.DecisionID })
}

func TestReadsAgreeWithAPlainModel(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		random, config := rand.New(rand.NewPCG(1, 0)), Config{Limits: Limits{MaxBytes: 6 << 20}}
		replicas := [2]testLog{open(t, a, config), open(t, b, config)}
		m, l := recordMixed(t, random, replicas), replicas[0]
		if v := must(l.view(t.Context())); len(v.head.segments) < 3 {
			t.Fatalf("%d segments show too little", len(v.segments))
		}
		// Events of the same time may come in any order, but always in the same.
		all, byID := l.listAll(Filter{}, 777, false), func(a, b Event) int { return cmp.Compare(a.DecisionID, b.DecisionID) }
		if !slices.EqualFunc(all, m, func(a, b Event) bool { return a.Time.Equal(b.Time) }) ||
			!reflect.DeepEqual(slices.SortedFunc(slices.Values(all), byID), slices.SortedFunc(slices.Values(m), byID)) {
			t.Fatalf("the %d events listed are not the %d recorded, newest first", len(all), len(m))
		}
		for i := range 60 {
			f := all.randomFilter(random)
			want, forwards := all.where(f), i%3 == 0
			if forwards {
				slices.Reverse(want)
			}
			if got := replicas[i%2].listAll(f, min(1+len(want)/5, maxPageSize), forwards); !sameEvents(got, want) {
				t.Fatalf("%+v gives %d events, want %d", f, len(got), len(want))
			}
		}
		checkRuns(t, l, all)
		checkTools(t, l, all)
		for range 20 {
			since := all[random.IntN(len(all))].Time.Truncate(time.Second)
			checkCount(t, l, all, Filter{Since: since, Until: since.Add(time.Second << random.IntN(14)), Policy: skewed(random, "policy", 3)})
		}
	})
}

func checkRuns(t *testing.T, l testLog, m model) {
	want := map[string]Run{}
	for _, e := range slices.Backward(m) {
		if run := want[e.RunID]; e.RunID != "" {
			run.ID, run.AgentID, run.First, run.Last = e.RunID, e.AgentID, cmp.Or(run.First, e.Time), e.Time
			run.Counts[e.class()]++
			want[e.RunID] = run
		}
	}
	var got []Run
	for paging, more := (Paging{Size: 23}), true; more; more = paging.Token != "" {
		runs, next, err := l.Runs(t.Context(), paging)
		got, paging.Token = append(got, must(runs, err)...), next
	}
	if len(got) != len(want) || !slices.IsSortedFunc(got, func(a, b Run) int { return b.Last.Compare(a.Last) }) {
		t.Errorf("%d runs, want %d with the latest first", len(got), len(want))
	}
	for _, run := range got {
		if run != want[run.ID] {
			t.Fatalf("got %+v, want %+v", run, want[run.ID])
		}
		delete(want, run.ID)
	}
}

func checkTools(t *testing.T, l testLog, m model) {
	want := map[string]Tool{}
	for _, e := range slices.Backward(m) {
		tool := want[e.Tool+" "+e.Policy]
		tool.Name, tool.Policy, tool.Last = e.Tool, e.Policy, e.Time
		tool.Counts[e.class()]++
		want[e.Tool+" "+e.Policy] = tool
	}
	got, truncated, err := l.Tools(t.Context(), "")
	if !slices.EqualFunc(got, slices.Sorted(maps.Keys(want)), func(tool Tool, key string) bool { return tool == want[key] }) || truncated || err != nil {
		t.Errorf("%d tools, want %d; truncated %v, %v", len(got), len(want), truncated, err)
	}
}

func checkCount(t *testing.T, l testLog, m model, f Filter) {
	steps, length, err := l.Count(t.Context(), f.Since, f.Until, f.Policy)
	if err != nil || len(steps) > maxSteps || steps[0].Start.After(f.Since) || steps[len(steps)-1].Start.Add(length).Before(f.Until) {
		t.Fatalf("%d steps of %v for %+v: %v", len(steps), length, f, err)
	}
	want := make([]Counts, len(steps))
	for _, e := range m.where(f) {
		want[e.Time.Sub(steps[0].Start)/length][e.class()]++
	}
	if !slices.EqualFunc(steps, want, func(s Step, c Counts) bool { return s.Counts == c }) {
		t.Fatalf("for %+v: got %v, want %v", f, steps, want)
	}
}

func TestMadeUpToolNamesAreBoundedAndStillFound(t *testing.T) {
	l, random := open(t, storetest.Bolt(t), Config{}), rand.New(rand.NewPCG(1, 0))
	l.recordOrdinary(0, 100)
	for n := range 40_000 {
		e := ordinary(random, n, time.Now())
		e.Tool = fmt.Sprint("a", n)
		l.record(e)
	}
	tools, truncated, err := l.Tools(t.Context(), "")
	if len(tools) != maxTools || !truncated || err != nil || tools[len(tools)-1].Name != "shell.exec" {
		t.Errorf("%d tools, truncated %v, %v", len(tools), truncated, err)
	}
	if found := l.listAll(Filter{ToolGlob: "a9000"}, 10, false); len(found) != 1 {
		t.Errorf("a tool past the bound is found %d times", len(found))
	}
}
