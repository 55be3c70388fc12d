package main

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/toolgate/toolgate/bench/workload"
	"github.com/toolgate/toolgate/engine"
)

const shellPolicy = "../testdata/cases/core/shell-regex.json"

func engineRows(b *bench) (rows []row, err error) {
	for _, size := range []int{10, 100, 1000, 10_000} {
		w, encodings := workload.Mixed(b.seed, size), workload.RegoEncodings
		if b.quick && size > 1000 {
			encodings = []workload.RegoEncoding{workload.SetWithMin} // the else-chain takes half a minute to compile
		}
		deciders, err := lineUp(w, encodings)
		if err != nil {
			return nil, err
		}
		cedar, err := newCedar(w)
		if err != nil {
			return nil, err
		}
		if err := agree(w.Calls, deciders[0], cedar); err != nil {
			return nil, err
		}
		times, err := b.timeAll(w, append(deciders, cedar))
		if err != nil {
			return nil, err
		}
		name, last := fmt.Sprintf("Engine, raw JSON to verdict, %s rules", thousands(size)), len(times)-1
		rows = append(rows,
			row{name: name, unit: "µs", ours: times[0], theirs: best(times[1:last]), goal: timesBetter(25)},
			row{name: name, unit: "µs", ours: times[0], theirs: times[last], goal: timesBetter(10)})
	}
	return rows, nil
}

func allocationRows(b *bench) (rows []row, err error) {
	for _, c := range []struct {
		name string
		workload.Workload
	}{
		{"name paths, 1,000 rules", workload.Mixed(b.seed, 1000)},
		{"an index path, 100 `eq` rules on one tool", workload.ListIndex(b.seed, 100)},
	} {
		deciders, err := lineUp(c.Workload, workload.RegoEncodings)
		if err != nil {
			return nil, err
		}
		var counts []figure
		for _, d := range deciders {
			calls := c.Calls[:256]
			perPass := testing.AllocsPerRun(10, func() {
				for _, call := range calls {
					_, _ = d.allows(call) // lineUp has seen each call succeed
				}
			})
			counts = append(counts, figure{name: d.name, value: perPass / float64(len(calls))})
		}
		rows = append(rows, row{name: "Allocations a decision: " + c.name, ours: counts[0], theirs: best(counts[1:]), goal: zero})
	}
	return rows, nil
}

func scalingRows(b *bench) ([]row, error) {
	var contenders []contender
	for _, w := range []workload.Workload{workload.Mixed(b.seed, 10), workload.Mixed(b.seed, 10_000), workload.OneTool(b.seed, 1000)} {
		toolgate, err := newToolgate(w)
		if err != nil {
			return nil, err
		}
		toolgate.name = fmt.Sprintf("Toolgate, %s rules", thousands(len(w.Rules)))
		contenders = append(contenders, b.timeDecisions(toolgate, w.Calls))
	}
	times, err := b.interleave(contenders...)
	if err != nil {
		return nil, err
	}
	return []row{
		{name: "Engine, 10,000 rules", unit: "µs", ours: times[1], theirs: times[0], goal: atMost(1.5)},
		{name: "Engine, 1,000 `eq` rules on one tool", unit: "µs", ours: times[2], theirs: times[0], goal: atMost(3)},
	}, nil
}

// compileRows leaves out OPA's else-chain, which compiles many times slower than its set.
func compileRows(b *bench) ([]row, error) {
	w := workload.Mixed(b.seed, 10_000)
	asJSON, asYAML, asRego := w.JSON(), w.YAML(), w.Rego(workload.SetWithMin)
	times, err := b.interleave(
		timeOnce("Toolgate", func() (any, error) { return engine.Load("bench.json", asJSON) }),
		timeOnce("Toolgate", func() (any, error) { return engine.Load("bench.yaml", asYAML) }),
		timeOnce("OPA, "+string(workload.SetWithMin), func() (any, error) { return compileRego(workload.SetWithMin, asRego) }))
	if err != nil {
		return nil, err
	}
	return []row{
		{name: "Compiling 10,000 rules from JSON", unit: "ms", ours: times[0], theirs: times[2], goal: timesBetter(5)},
		{name: "Compiling 10,000 rules from YAML", unit: "ms", ours: times[1], theirs: times[2], goal: timesBetter(5)},
	}, nil
}

func regexRows(b *bench) ([]row, error) {
	w, err := nearMisses(b.seed)
	if err != nil {
		return nil, err
	}
	deciders, err := lineUp(w, workload.RegoEncodings)
	if err != nil {
		return nil, err
	}
	times, err := b.timeAll(w, deciders)
	if err != nil {
		return nil, err
	}
	return []row{{name: "Regex rule on a 16 KB command full of near misses", unit: "µs", ours: times[0], theirs: best(times[1:]), goal: timesBetter(10)}}, nil
}

func nearMisses(seed uint64) (workload.Workload, error) {
	policy, err := os.ReadFile(shellPolicy)
	if err != nil {
		return workload.Workload{}, err
	}
	return workload.NearMisses(seed, policy)
}

func (b *bench) timeAll(w workload.Workload, deciders []decider) ([]figure, error) {
	var contenders []contender
	for _, d := range deciders {
		contenders = append(contenders, b.timeDecisions(d, w.Calls))
	}
	return b.interleave(contenders...)
}

// timeDecisions samples the microseconds a decision, going round the calls.
func (b *bench) timeDecisions(d decider, calls []engine.Call) contender {
	next := 0
	return func() (figure, error) {
		runtime.GC() // nobody pays for another's garbage
		start, done := time.Now(), 0
		for time.Since(start) < b.slice/5 {
			for range done/8 + 1 { // growing batches keep the clock out of the figure
				if _, err := d.allows(calls[next]); err != nil {
					return figure{name: d.name}, err
				}
				if next++; next == len(calls) {
					next = 0
				}
				done++
			}
		}
		return figure{name: d.name, value: microseconds(time.Since(start)) / float64(done)}, nil
	}
}

// timeOnce samples the milliseconds that one compilation takes.
func timeOnce(name string, compile func() (any, error)) contender {
	return func() (figure, error) {
		runtime.GC()
		start := time.Now()
		_, err := compile()
		return figure{name: name, value: milliseconds(time.Since(start))}, err
	}
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
