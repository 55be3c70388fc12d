package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/bench/load"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	rulesOnly    = "default_verdict: allow\nrules: [{tool_name_glob: pay, args_match: {clauses: [{path: $.cents, op: gt, value: 1000}]}, verdict: deny}]\n"
	withBudgets  = rulesOnly + "budgets: [{tool_name_glob: pay, sum: $.cents, max: 1e18, per: policy, window: 1m}, {tool_name_glob: search, max: 100, per: run}]"
	bareBudget   = `if (redis.call('GET', KEYS[1]) or 0) + ARGV[1] > 1e18 then return 0 end redis.call('INCRBY', KEYS[1], ARGV[1]) return 1`
	bytesEachRun = 512
)

// budgetRig is a Redis, and Toolgates with budgets on it and on the embedded store.
type budgetRig struct {
	fleet
	redis                   *redis.Client
	first, second, embedded *server
}

func (b *bench) startBudgetRig() (*budgetRig, error) {
	r := &budgetRig{fleet: fleet{bench: b}}
	shared := r.fleet.redis()
	r.first, r.second = r.replica(shared, "p.yaml", []byte(withBudgets)), r.replica(shared, "p.yaml", []byte(withBudgets))
	r.embedded = r.toolgate("p.yaml", []byte(withBudgets))
	if r.err != nil {
		r.stop()
		return nil, r.err
	}
	r.redis = redis.NewClient(&redis.Options{Addr: shared.address, PoolSize: load.InFlight})
	return r, nil
}

// passing is a route on which every call must be let through, and counted or not.
func passing(name string, s *server, counted bool, requests ...proto.Message) *route {
	return newRoute(name, s, load.GRPC, toolgatev1.DecisionService_Decide_FullMethodName, encode(requests, proto.Marshal), func(_ int, answer []byte) bool {
		var response toolgatev1.DecideResponse
		return proto.Unmarshal(answer, &response) == nil && response.GetAllowed() && response.GetCounted() == counted
	})
}

// timeLoads is the wall time for each call of some loads that run at once.
func (b *bench) timeLoads(name string, loads ...func() (int, error)) contender {
	return func() (figure, error) {
		var group errgroup.Group
		start, total, counts := time.Now(), 0, make([]int, len(loads))
		for i, run := range loads {
			group.Go(func() (err error) { counts[i], err = run(); return err })
		}
		err := group.Wait()
		elapsed, note := time.Since(start), ""
		for _, count := range counts {
			total, note = total+count, note+" + "+threeDigits(float64(count)/elapsed.Seconds())+"/s"
		}
		return figure{name: name, value: microseconds(elapsed) / float64(total), note: note[len(" + "):]}, err
	}
}

func (r *budgetRig) bareScripts() (int, error) {
	var group errgroup.Group
	var calls atomic.Int64
	script, end := redis.NewScript(bareBudget), time.Now().Add(r.bench.slice)
	for range load.InFlight {
		group.Go(func() (err error) {
			for ; err == nil && time.Now().Before(end); calls.Add(1) {
				err = script.Run(r.bench.ctx, r.redis, []string{"bare"}, 4).Err()
			}
			return err
		})
	}
	err := group.Wait()
	return int(calls.Load()), err
}

func budgetRows(b *bench) ([]row, error) {
	r, err := b.startBudgetRig()
	if err != nil {
		return nil, err
	}
	defer r.stop()
	plain := r.toolgate("p.yaml", []byte(rulesOnly))
	if r.err != nil {
		return nil, r.err
	}
	read, pay := &toolgatev1.DecideRequest{ToolName: "read", ArgumentsJson: `{"id":4}`}, &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"cents":4}`}
	beside, alone := passing("Toolgate", r.embedded, false, read), passing("a policy with no budgets", plain, false, read)
	cost, err := b.cpuCosts([]*route{beside, alone})
	if err != nil {
		return nil, err
	}
	hot := func(s *server) func() (int, error) {
		return func() (int, error) { return load.Run(passing("", s, true, pay).Target, b.slice, 1) }
	}
	times, err := b.interleave(b.timeLoads("bare scripts in Redis", r.bareScripts),
		b.timeLoads("", hot(r.first)), b.timeLoads("", hot(r.first), hot(r.second)), b.timeLoads("", hot(r.embedded)))
	if err != nil {
		return nil, err
	}
	return []row{
		{name: "Server CPU a decision under no budget, in a policy that has some", unit: "µs", ours: cost(beside), theirs: cost(alone), goal: atMost(1.1)},
		{name: "Time a call, 50 callers of one budget in Redis", unit: "µs", ours: times[1], theirs: times[0], goal: atMost(2)},
		{name: "Time a call, 50 callers on each of two replicas", unit: "µs", ours: times[2], theirs: times[0], goal: atMost(2)},
		{name: "Time a call, 50 callers of one budget in the embedded store", unit: "µs", ours: times[3], theirs: times[0], goal: goal{share: true}},
	}, nil
}

func (b *bench) redisBytes(client *redis.Client) (float64, error) {
	info, err := client.InfoMap(b.ctx, "memory").Result()
	used, errNumber := strconv.ParseFloat(info["Memory"]["used_memory"], 64)
	return used, errors.Join(err, errNumber)
}

// runRows gives a million runs, each with an id as long as a UUID, a bucket in Redis.
func runRows(b *bench) ([]row, error) {
	r, err := b.startBudgetRig()
	if err != nil {
		return nil, err
	}
	defer r.stop()
	runs := 1_000_000
	if b.quick {
		runs /= 5
	}
	requests := make([]proto.Message, runs)
	for i := range requests {
		requests[i] = &toolgatev1.DecideRequest{ToolName: "search", RunId: fmt.Sprintf("%036d", i)}
	}
	before, errBefore := b.redisBytes(r.redis)
	took, errLoad := b.timeLoads("", func() (total int, err error) {
		for part := range slices.Chunk(requests, 50_000) { // One load may last only a minute.
			answered, err := load.Run(passing("", r.first, true, part...).Target, 0, len(part))
			if total += answered; err != nil {
				return total, err
			}
		}
		return total, nil
	})()
	after, errAfter := b.redisBytes(r.redis)
	peak, errPeak := r.first.peakMegabytes()
	of := " " + thousands(runs) + " runs"
	return []row{
		{
			name: "Redis memory a run, with" + of, unit: "bytes", ours: figure{value: (after - before) / float64(runs), note: took.note},
			theirs: figure{name: "the stated bound", value: bytesEachRun}, goal: atMost(1),
		},
		{name: "Peak memory of the server, with" + of, unit: "MB", ours: figure{value: peak}},
	}, errors.Join(errBefore, errLoad, errAfter, errPeak)
}
