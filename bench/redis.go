package main

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolgate/toolgate/bench/load"
	"github.com/toolgate/toolgate/bench/workload"
	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const holdsAndBudget = `
default_verdict: allow
rules: [{tool_name_glob: deploy, verdict: pending_approval}]
budgets: [{tool_name_glob: pay, sum: $.cents, max: 1e18, per: policy, window: 1m}]
`

// redisRig is a durable Redis, as docs/storage.md sets it up, and its replicas.
type redisRig struct {
	*bench
	redis    *server
	replicas []*server
	traffic  *traffic
	holds    atomic.Int64
}

// redisWork is done on every replica at once. It returns how many of its units it did on one.
type redisWork struct {
	name string
	do   func(*redisRig, *server) (float64, error)
}

var redisWorks = []redisWork{
	{"A second of an idle replica, with Redis's own idling", func(*redisRig, *server) (float64, error) {
		time.Sleep(time.Second)
		return 1, nil
	}},
	{"A second of a replica that decides 100 calls in it", func(r *redisRig, s *server) (float64, error) {
		target := r.traffic.unary(s).Target
		target.InFlight = 1
		for range 20 {
			if _, err := load.Run(target, 0, 5); err != nil {
				return 0, err
			}
			time.Sleep(time.Second / 20)
		}
		return 1, nil
	}},
	{"A thousand events, at full speed", func(r *redisRig, s *server) (float64, error) {
		batches := r.traffic.batch(s)
		if err := batches.warmUp(r.slice); err != nil {
			return 0, err
		}
		return float64(batches.answered*batchSize) / 1000, nil
	}},
	{"A hold's life: open, resolve, fetch the token, redeem", (*redisRig).liveHolds},
	{"A call under one shared budget, one caller a replica", budgeted(1)},
	{"The same, 50 callers a replica", budgeted(load.InFlight)},
}

func redisTable(b *bench) (string, error) {
	var columns [][]figure
	for _, replicas := range []int{1, 4} {
		costs, err := b.briefly().redisCosts(replicas)
		if err != nil {
			return "", fmt.Errorf("%d replicas: %w", replicas, err)
		}
		columns = append(columns, costs)
	}
	lines := []string{tableLine("Redis's own CPU time, in µs", "One replica", "Four replicas"), "|---|---|---|"}
	for i, work := range redisWorks {
		lines = append(lines, tableLine(work.name, columns[0][i].format(""), columns[1][i].format("")))
	}
	return strings.Join(lines, "\n"), nil
}

func (b *bench) redisCosts(replicas int) (_ []figure, err error) {
	f := fleet{bench: b, cpus: b.cores.load} // The load is lighter than the replicas.
	defer f.stop()
	r := &redisRig{bench: b, redis: f.redis("--appendonly", "yes", "--appendfsync", "always", "--auto-aof-rewrite-percentage", "0")}
	f.cpus = ""
	for range replicas {
		r.replicas = append(r.replicas, f.replica(r.redis, "p.yaml", []byte(holdsAndBudget)))
	}
	if f.err != nil {
		return nil, f.err
	}
	w := workload.Mixed(b.seed, 10)
	w.Rules = []workload.Rule{{Glob: "*", Allow: true}}
	if r.traffic, err = newTraffic(w); err != nil {
		return nil, err
	}
	var costs []figure
	for _, work := range redisWorks { // Not in turns, so that the idle replicas have no work behind them.
		cost, err := b.interleave(func() (figure, error) { return r.sample(work) })
		if err != nil {
			return nil, err
		}
		costs = append(costs, cost[0])
	}
	for _, s := range r.replicas {
		if lost, err := s.metric("toolgate_events_lost_total"); err != nil {
			return nil, err
		} else if lost > 0 {
			return nil, fmt.Errorf("a replica lost %d events", lost)
		}
	}
	return costs, nil
}

func (r *redisRig) sample(work redisWork) (figure, error) {
	var group errgroup.Group
	before, errBefore := r.redis.settledCPUTime()
	start, units := time.Now(), make([]float64, len(r.replicas))
	for i, s := range r.replicas {
		group.Go(func() (err error) { units[i], err = work.do(r, s); return err })
	}
	errWork, total := group.Wait(), 0.0
	elapsed := time.Since(start)
	for i, s := range r.replicas {
		total += units[i]
		if elapsed < time.Second { // A second's work has been stored as it went.
			errWork = errors.Join(errWork, s.flushEvents())
		}
	}
	after, errAfter := r.redis.settledCPUTime()
	cost := figure{name: work.name, value: microseconds(after-before) / total, note: threeDigits(total/elapsed.Seconds()) + "/s"}
	return cost, errors.Join(errBefore, errWork, errAfter)
}

func budgeted(callers int) func(*redisRig, *server) (float64, error) {
	return func(r *redisRig, s *server) (float64, error) {
		target := passing("", s, true, &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"cents":4}`}).Target
		target.InFlight = callers
		calls, err := load.Run(target, r.slice, 1)
		return float64(calls), err
	}
}

// liveHolds takes one hold after another from its opening to its spent token.
func (r *redisRig) liveHolds(s *server) (lives float64, err error) {
	conn, err := toolgate.Endpoint{Server: s.address, Key: s.agentKey}.Dial()
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	decisions, agent, reviewer := toolgatev1.NewDecisionServiceClient(conn), toolgatev1.NewApprovalServiceClient(conn), toolgatev1.NewApprovalServiceClient(s.admin)
	for end := time.Now().Add(r.slice); time.Now().Before(end); lives++ {
		n := int(r.holds.Add(1))
		call := &toolgatev1.DecideRequest{ToolName: "deploy", RunId: fmt.Sprint("run-", n), ArgumentsJson: r.traffic.Calls[n%len(r.traffic.Calls)].Arguments}
		held, errOpen := decisions.Decide(r.ctx, call)
		_, errResolve := reviewer.ResolveApproval(r.ctx, &toolgatev1.ResolveApprovalRequest{ApprovalId: held.GetApprovalId(), Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE})
		approved, errGet := agent.GetApproval(r.ctx, &toolgatev1.GetApprovalRequest{ApprovalId: held.GetApprovalId()})
		call.ApprovalToken = approved.GetApprovalToken()
		answer, errRedeem := decisions.Decide(r.ctx, call)
		if !answer.GetAllowed() {
			return 0, errors.Join(errOpen, errResolve, errGet, errRedeem, errors.New(answer.GetReason()))
		}
	}
	return lives, nil
}
