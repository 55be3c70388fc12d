package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/toolgate/toolgate/bench/load"
	"github.com/toolgate/toolgate/bench/workload"
)

const (
	policyFile  = "bench.json"
	decisionLog = "decisions.jsonl"
)

func cpuRows(b *bench) ([]row, error) {
	t, err := newTraffic(workload.Mixed(b.seed, b.wireRules))
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	toolgate, loggingToolgate := f.toolgate(policyFile, t.JSON()), f.toolgate(policyFile, t.JSON(), "--decision-log", decisionLog)
	opaServer, quietOPA, loggingOPA := f.opa(t.Workload), f.opa(t.Workload, quiet), f.opa(t.Workload, quiet, "--set", "decision_logs.console=true")
	cerbosServer, quietCerbos, floorServer := f.cerbos(t.Workload), f.cerbos(t.Workload, quiet), f.floor()
	redisToolgate := f.replica(f.redis(), policyFile, t.JSON())
	if f.err != nil {
		return nil, f.err
	}
	unary, spread, logged := t.unary(toolgate), t.unary(toolgate), t.unary(loggingToolgate)
	spread.Connections = load.InFlight
	stream, batch, connect := t.stream(toolgate), t.batch(toolgate), t.connect(toolgate)
	onRedis := []*route{t.unary(redisToolgate), t.stream(redisToolgate), t.batch(redisToolgate), t.connect(redisToolgate)}
	opa, opaLogged, cerbos, floor := t.opa(opaServer), t.opa(loggingOPA), t.cerbos(cerbosServer), t.floor(floorServer)
	opaQuiet, cerbosQuiet := t.opa(quietOPA), t.cerbos(quietCerbos)

	for _, ways := range []*[]*route{&opa, &opaQuiet, &opaLogged} {
		if *ways, err = b.shortlist(*ways); err != nil {
			return nil, err
		}
	}
	cost, err := b.cpuCosts(slices.Concat([]*route{unary, floor, cerbos, cerbosQuiet, stream, batch}, opa, opaQuiet, onRedis, []*route{spread, connect, logged}, opaLogged))
	if err != nil {
		return nil, err
	}
	unstoredBy, err := unstored(append(onRedis, unary, spread, stream, batch, connect, logged))
	if err != nil {
		return nil, err
	}
	lost, err := unlogged(decisionLog, logged)
	if err != nil {
		return nil, err
	}
	if missing, err := unlogged(outputFile, opaLogged...); err != nil || missing != "" {
		return nil, errors.Join(err, fmt.Errorf("OPA's decision log is not on: %s", missing))
	}
	compare := func(name string, ours *route, theirs figure, g goal) row {
		r := row{name: fmt.Sprintf("Server CPU a decision, %s rules: %s", thousands(b.wireRules), name), unit: "µs", ours: cost(ours), theirs: theirs, goal: g}
		if r.fault = unstoredBy[ours.server]; ours == logged {
			r.fault = cmp.Or(lost, r.fault)
		}
		return r
	}
	againstPeers := func(setting string, opa, cerbos figure) []row {
		return []row{
			compare("unary gRPC, "+setting, unary, opa, timesBetter(10)),
			compare("unary gRPC, "+setting, unary, cerbos, timesBetter(20)),
			compare("stream, "+setting, stream, opa, timesBetter(25)),
			compare("batch of 32, "+setting, batch, opa, timesBetter(40)),
			compare("Connect JSON, "+setting, connect, opa, timesBetter(2.5)),
		}
	}
	return slices.Concat(
		[]row{compare("unary gRPC, both with a decision log", logged, cost(opaLogged...), timesBetter(10))},
		againstPeers("all on default flags", cost(opa...), cost(cerbos)),
		againstPeers("peers' request logs off", cost(opaQuiet...), cost(cerbosQuiet)),
		[]row{
			compare("unary gRPC, events in Redis", onRedis[0], cost(opa...), timesBetter(10)),
			compare("unary gRPC, events in Redis", onRedis[0], cost(cerbos), timesBetter(20)),
			compare("stream, events in Redis", onRedis[1], cost(opa...), timesBetter(25)),
			compare("batch of 32, events in Redis", onRedis[2], cost(opa...), timesBetter(40)),
			compare("Connect JSON, events in Redis", onRedis[3], cost(opa...), timesBetter(2.5)),
			compare("unary gRPC, against the floor", unary, cost(floor), goal{share: true}),
			compare("unary gRPC on 50 connections, OPA's request log off", spread, cost(opaQuiet...), goal{}),
		},
	), nil
}

// cpuCosts warms up and measures every route. The function that it returns gives the cheapest of some routes.
func (b *bench) cpuCosts(routes []*route) (func(...*route) figure, error) {
	var contenders []contender
	for _, r := range routes {
		if err := r.warmUp(b.slice / 3); err != nil {
			return nil, err
		}
		contenders = append(contenders, func() (figure, error) { return r.sampleCPU(b.slice) })
	}
	medians, err := b.interleave(contenders...)
	return func(some ...*route) figure {
		var figures []figure
		for _, r := range some {
			figures = append(figures, medians[slices.Index(routes, r)])
		}
		return best(figures)
	}, err
}

// shortlist tries a peer's routes, and drops those that are clearly dearer than its cheapest.
func (b *bench) shortlist(routes []*route) ([]*route, error) {
	const margin = 1.1
	costs, least := map[*route]float64{}, math.Inf(1)
	for _, r := range routes {
		errWarm := r.warmUp(0)
		cost, err := r.sampleCPU(b.slice / 2)
		if err := errors.Join(errWarm, err); err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		costs[r], least = cost.value, min(least, cost.value)
	}
	return slices.DeleteFunc(routes, func(r *route) bool { return costs[r] > least*margin }), nil
}

// warmUp sends every request at least once, so it also proves that the server agrees with the engine.
func (r *route) warmUp(duration time.Duration) error {
	answered, err := load.Run(r.Target, duration, len(r.Requests))
	if r.answered += answered; err != nil {
		return fmt.Errorf("%s: %w", r.name, err)
	}
	return nil
}

// sampleCPU also notes how busy the server's core was, since a server that
// waits for its client spends more on each request.
func (r *route) sampleCPU(duration time.Duration) (figure, error) {
	before, errBefore := r.server.cpuTime()
	start := time.Now()
	answered, errLoad := load.Run(r.Target, duration, 1)
	elapsed := time.Since(start)
	atEnd, errEnd := r.server.cpuTime()
	settled, errSettled := r.server.settledCPUTime()
	r.answered, r.loaded = r.answered+answered, elapsed
	decisions := float64(answered * r.decisions)
	return figure{
		name:  r.name,
		value: microseconds(settled-before) / decisions,
		note:  fmt.Sprintf("%s/s, %.0f%% busy", threeDigits(decisions/elapsed.Seconds()), 100*float64(atEnd-before)/float64(elapsed)),
	}, errors.Join(errBefore, errLoad, errEnd, errSettled)
}

// unlogged stops the routes' server and says how many decisions its log lacks,
// or "" for none. A log that sheds lines under load would look cheap.
func unlogged(file string, routes ...*route) (string, error) {
	s, made, written := routes[0].server, 0, 0
	for _, r := range routes {
		made += r.answered * r.decisions
	}
	s.stop()
	log, err := os.Open(filepath.Join(s.dir, file))
	if err != nil {
		return "", err
	}
	defer log.Close()
	lines := bufio.NewScanner(log)
	for lines.Scan() {
		if bytes.Contains(lines.Bytes(), []byte(`"decision_id"`)) {
			written++
		}
	}
	if written >= made {
		return "", lines.Err()
	}
	return fmt.Sprintf("%s of %s decisions are not in the log", thousands(made-written), thousands(made)), lines.Err()
}

func memoryRows(b *bench) ([]row, error) {
	t, err := newTraffic(workload.Mixed(b.seed, 1000))
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	toolgate, cerbos := f.toolgate(policyFile, t.JSON()), f.cerbos(t.Workload, quiet)
	if f.err != nil {
		return nil, f.err
	}
	var peaks []figure
	for _, r := range []*route{t.unary(toolgate), t.cerbos(cerbos)} {
		if err := r.warmUp(5 * b.slice); err != nil {
			return nil, err
		}
		peak, err := r.server.peakMegabytes()
		if err != nil {
			return nil, err
		}
		peaks = append(peaks, figure{name: r.name, value: peak})
	}
	return []row{{name: "Peak memory under unary gRPC load, 1,000 rules", unit: "MB", ours: peaks[0], theirs: peaks[1], goal: below}}, nil
}
