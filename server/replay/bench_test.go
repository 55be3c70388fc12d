//go:build unix

package replay

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

const benchPolicy = `
default_verdict: deny
rules:
  - {tool_name_glob: "crm.*", args_match: {clauses: [{path: $.env, op: eq, value: test-0}]}, verdict: deny}
  - {tool_name_glob: "payment.*", args_match: {clauses: [{path: $.amount_cents, op: gt, value: 57000}]}, verdict: pending_approval}
  - {tool_name_glob: "files.*", args_match: {clauses: [{path: $.file, op: regex, value: "^/srv/t0"}]}, verdict: deny}
  - {tool_name_glob: ["crm.*", "payment.*", "files.*"], verdict: allow}
`

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// benchCalls have about 120 bytes of arguments each, and one in fifty has a password.
func benchCalls() []engine.Call {
	random, calls := rand.New(rand.NewPCG(1, 0)), make([]engine.Call, 10_000)
	tools := []string{"crm.get", "mcp__crm__search", "payment.refund", "files.read", "files.write"}
	for i := range calls {
		key := "region"
		if i%50 == 0 {
			key = "password"
		}
		calls[i] = engine.Call{Tool: tools[random.IntN(len(tools))], Arguments: fmt.Sprintf(
			`{"account":"acct-%06d","env":"test-%d","amount_cents":%d,"file":"/srv/t%02d/doc/%04d.txt",%q:"eu-west-1"}`,
			random.IntN(1e6), random.IntN(10), random.IntN(60000), random.IntN(50), random.IntN(1e4), key)}
	}
	return calls
}

// BenchmarkStored replays a million stored events. speed is the engine's CPU time for the same calls over
// the replay's, which is to be 0.5 or more. Redis's own process is in wall-ns/event alone.
func BenchmarkStored(b *testing.B) {
	b.Run("bolt", func(b *testing.B) { benchmarkStored(b, storetest.Bolt(b)) })
	b.Run("redis", func(b *testing.B) {
		benchmarkStored(b, storetest.Redis(b, redistest.Start(b, "appendonly no").URL()+"?timeout=30s"))
	})
}

func benchmarkStored(b *testing.B, s store.Store) {
	const count = 1_000_000
	calls, policy := benchCalls(), builtIn(benchPolicy)
	log := events.Open(events.Config{Store: s, Logger: slog.New(slog.DiscardHandler)})
	b.Cleanup(func() { _ = log.Close(context.Background()) })
	first := time.Now().Add(-2 * time.Hour)
	for n := range count {
		call := calls[n%len(calls)]
		log.Record(&events.Event{
			Time: first.Add(time.Duration(n) * 5 * time.Millisecond), DecisionID: fmt.Sprintf("%032x", n), Policy: "support", PolicyVersion: "1",
			AgentID: "agent", RunID: fmt.Sprint("run-", n/20), Tool: call.Tool, Arguments: call.Arguments,
			Verdict: engine.Allow, ReasonCode: engine.CodeDefaultVerdict, Reason: "no rule matched, and the default verdict is allow",
		}, nil)
		if n%20_000 == 0 {
			log.Flush(b.Context())
		}
	}
	log.Flush(b.Context())
	var alone, replaying, wall time.Duration
	for b.Loop() {
		began := cpuTime()
		for n := range count {
			policy.Decide(calls[n%len(calls)])
		}
		between, clock := cpuTime(), time.Now()
		source, run := Source{Policy: "support"}, New(policy, nil)
		err := source.Scan(b.Context(), log, run.Add, func() error { return nil })
		if report := run.Report(&source); err != nil || report.GetCalls() != count || report.GetHolds() == 0 {
			b.Fatal(report.GetCalls(), err)
		}
		alone, replaying, wall = alone+between-began, replaying+cpuTime()-between, wall+time.Since(clock)
	}
	b.ReportMetric(float64(alone)/count/float64(b.N), "engine-ns/call")
	b.ReportMetric(float64(replaying)/count/float64(b.N), "replay-ns/event")
	b.ReportMetric(float64(wall)/count/float64(b.N), "wall-ns/event")
	b.ReportMetric(float64(alone)/float64(replaying), "speed")
}
