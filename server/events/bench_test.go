//go:build unix

package events

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func eachStore(b *testing.B, run func(b *testing.B, newStore func() store.Store)) {
	b.Run("bolt", func(b *testing.B) { run(b, func() store.Store { return storetest.Bolt(b) }) })
	b.Run("redis", func(b *testing.B) {
		run(b, func() store.Store {
			return storetest.Redis(b, redistest.Start(b).URL()+"?timeout=30s")
		})
	})
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkRecord reports all the CPU time of this process, from Record to the commit.
func BenchmarkRecord(b *testing.B) {
	random, events := rand.New(rand.NewPCG(1, 0)), make([]Event, 2000)
	for n := range events {
		events[n] = ordinary(random, n, time.Time{})
	}
	floor := make([]byte, 32<<20) // As the server has.
	eachStore(b, func(b *testing.B, newStore func() store.Store) {
		l, now, start := open(b, newStore(), Config{}), time.Now(), cpuTime()
		for n := 0; b.Loop(); n++ {
			e := &events[n%len(events)]
			e.Time = now.Add(time.Duration(n) * time.Microsecond)
			if l.Record(e, nil); n%100_000 == 0 {
				l.Flush(b.Context())
			}
		}
		l.Flush(b.Context())
		b.ReportMetric(float64(cpuTime()-start)/float64(b.N), "cpu-ns/event")
		b.ReportMetric(float64(l.writer.storedBytes.Load())/float64(b.N), "bytes/event")
		if stored := l.writer.storedEvents.Load(); stored != int64(b.N) {
			b.Fatalf("%d of %d events are stored", stored, b.N)
		}
	})
	floor[0]++
}

// fill stores events over the last hour. Five of them, evenly spread, are rare in every way.
func fill(b *testing.B, s store.Store, count int, shape string) {
	l, random, start := open(b, s, Config{}), rand.New(rand.NewPCG(1, 0)), time.Now().Add(-time.Hour)
	for n := range count {
		e := ordinary(random, n, start.Add(time.Hour/time.Duration(count)*time.Duration(n)))
		if shape == "run-each" {
			e.RunID = fmt.Sprintf("run-%024d", n)
		}
		if n%(count/5) == count/10 {
			e.RunID, e.AgentID, e.Tool = "rare", "rare", "rare.tool"
			e.setClass(shadowed)
		}
		// A commit for each would take an hour. These are merged into blocks in the same way.
		if l.record(e); shape == "trickled" {
			l.pack(true)
		}
		if n%20_000 == 0 {
			l.Flush(b.Context())
		}
	}
	if err := l.close(); err != nil || l.writer.storedEvents.Load() != int64(count) {
		b.Fatal(l.writer.storedEvents.Load(), err)
	}
}

type query struct {
	name string
	run  func(testLog) int
}

func queries() []query {
	page := func(name string, filter Filter) query {
		return query{name, func(l testLog) int { return len(must(l.List(l.tb.Context(), filter, Paging{}, false)).Events) }}
	}
	return []query{
		page("all", Filter{}),
		page("run/rare", Filter{RunID: "rare"}), page("run/absent", Filter{RunID: "absent"}),
		page("agent/common", Filter{AgentID: "agent-1"}), page("agent/rare", Filter{AgentID: "rare"}), page("agent/absent", Filter{AgentID: "absent"}),
		page("tool/common", Filter{ToolGlob: "crm.*"}), page("tool/rare", Filter{ToolGlob: "*are.*"}), page("tool/absent", Filter{ToolGlob: "*absent*"}),
		page("verdict/common", Filter{Verdict: new(engine.Deny)}), page("verdict/absent", Filter{Verdict: new(engine.Sanitize)}),
		page("shadow/rare", Filter{ShadowOnly: true}),
		{"runs", func(l testLog) int {
			runs, _, _ := l.Runs(l.tb.Context(), Paging{})
			return len(runs)
		}},
		{"chart", func(l testLog) int {
			steps, _, _ := l.Count(l.tb.Context(), time.Now().Add(-90*time.Minute), time.Now(), "")
			return len(steps)
		}},
		{"tools", func(l testLog) int {
			tools, _, _ := l.Tools(l.tb.Context(), "")
			return len(tools)
		}},
	}
}

// BenchmarkQueries sets each query on a million events against the same on ten
// thousand, in turns, by medians. cold is its first time on a server that has just started.
func BenchmarkQueries(b *testing.B) {
	eachStore(b, func(b *testing.B, newStore func() store.Store) {
		for _, shape := range []string{"ordinary", "run-each", "trickled"} {
			b.Run(shape, func(b *testing.B) {
				stores := [2]store.Store{newStore(), newStore()}
				fill(b, stores[0], 10_000, shape)
				fill(b, stores[1], 1_000_000, shape)
				for _, q := range queries() {
					b.Run(q.name, func(b *testing.B) { compare(b, q, open(b, stores[0], Config{}), open(b, stores[1], Config{})) })
				}
			})
		}
	})
}

func compare(b *testing.B, q query, small, large testLog) {
	var times [2][]float64
	for b.Loop() {
		var found [2]int
		for i, l := range []testLog{small, large} {
			start := time.Now()
			found[i] = q.run(l)
			times[i] = append(times[i], time.Since(start).Seconds()*1000)
		}
		if absent := strings.HasSuffix(q.name, "absent"); absent != (found[0] == 0) || absent != (found[1] == 0) {
			b.Fatal("found", found)
		}
	}
	b.ReportMetric(times[1][0], "cold-ms")
	median := func(all []float64) float64 { return slices.Sorted(slices.Values(all))[len(all)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(times[0]), "10k-ms")
	b.ReportMetric(median(times[1]), "1M-ms")
	b.ReportMetric(median(times[1])/median(times[0]), "ratio")
}

func BenchmarkScan(b *testing.B) {
	const count = 200_000
	eachStore(b, func(b *testing.B, newStore func() store.Store) {
		s := newStore()
		fill(b, s, count, "ordinary")
		l, start := open(b, s, Config{}), cpuTime()
		b.ReportAllocs()
		for b.Loop() {
			seen := 0
			if err := l.Scan(b.Context(), Filter{}, func(*Event) bool { seen++; return true }); err != nil || seen != count {
				b.Fatal(seen, err)
			}
		}
		b.ReportMetric(float64(cpuTime()-start)/float64(b.N*count), "cpu-ns/event")
	})
}
