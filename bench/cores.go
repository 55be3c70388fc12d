package main

import (
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolgate/toolgate/bench/workload"
)

// coreRows sets two cores against one. On two, a server shares one of them with its load.
func coreRows(b *bench) ([]row, error) {
	w := workload.Mixed(b.seed, b.wireRules)
	engine, err := newToolgate(w)
	if err != nil {
		return nil, err
	}
	t, err := newTraffic(w)
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	onOne := f.toolgate(policyFile, t.JSON())
	f.cpus = b.cores.load + "," + b.cores.server
	onTwo := f.toolgate(policyFile, t.JSON())
	if f.err != nil {
		return nil, f.err
	}
	routes := []*route{t.batch(onTwo), t.batch(onOne), t.unary(onTwo), t.unary(onOne)}
	var contenders []contender
	for _, r := range routes {
		r.Connections = 2 // A connection has one reader and one writer.
		if err := r.warmUp(b.slice); err != nil {
			return nil, err
		}
		contenders = append(contenders, func() (figure, error) {
			before := r.answered
			cpu, err := r.sampleCPU(b.slice)
			return figure{name: "one core", value: microseconds(r.loaded) / float64((r.answered-before)*r.decisions), note: cpu.note}, err
		})
	}
	times, err := b.interleave(contenders...)
	if err == nil {
		err = allStored(routes...)
	}
	if err == nil {
		err = pin(b.cores.load, b.cores.server)
	}
	if err != nil {
		return nil, err
	}
	inProcess, err := b.interleave(b.timeInParallel(engine, w, 2), b.timeInParallel(engine, w, 1))
	if err != nil {
		return nil, err
	}
	const name = "Wall time a decision on two cores: "
	return []row{
		{name: name + "the engine, in process", unit: "µs", ours: inProcess[0], theirs: inProcess[1]},
		{name: name + "batch of 32, the load on one of them", unit: "µs", ours: times[0], theirs: times[1]},
		{name: name + "unary gRPC, the load on one of them", unit: "µs", ours: times[2], theirs: times[3]},
	}, nil
}

func (b *bench) timeInParallel(d decider, w workload.Workload, goroutines int) contender {
	const passes = 100
	return func() (figure, error) {
		var group errgroup.Group
		start := time.Now()
		for range goroutines {
			group.Go(func() (err error) {
				for i := 0; i < passes*len(w.Calls) && err == nil; i++ {
					_, err = d.allows(w.Calls[i%len(w.Calls)])
				}
				return err
			})
		}
		err := group.Wait()
		each := microseconds(time.Since(start)) / float64(goroutines*passes*len(w.Calls))
		return figure{name: "one core", value: each, note: threeDigits(1e6/each) + "/s"}, err
	}
}
