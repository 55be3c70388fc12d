package events

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

var quiet = slog.New(slog.DiscardHandler)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// testLog is closed when the test ends, if not before.
type testLog struct {
	*Log
	tb    testing.TB
	close func() error
}

func open(tb testing.TB, s store.Store, config Config) testLog {
	if config.Store = s; config.Logger == nil {
		config.Logger = quiet
	}
	l := testLog{Log: Open(config), tb: tb}
	l.close = sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return l.Close(ctx)
	})
	tb.Cleanup(func() { _ = l.close() })
	return l
}

func (l testLog) record(events ...Event) {
	for _, e := range events {
		l.Record(&e, nil)
	}
}

// tally counts the stored decisions, which must all differ, and the losses that are marked.
func (l testLog) tally() (stored, lost int64) {
	l.tb.Helper()
	seen := map[string]bool{}
	err := l.Scan(l.tb.Context(), Filter{Losses: true}, func(e *Event) bool {
		if lost += e.Lost; e.Lost == 0 {
			if seen[e.DecisionID] {
				l.tb.Fatalf("decision %s is stored twice", e.DecisionID)
			}
			seen[e.DecisionID] = true
		}
		return true
	})
	if err != nil {
		l.tb.Fatal(err)
	}
	return int64(len(seen)), lost
}

var toolNames = []string{"crm.get", "crm.update", "mcp__crm__search", "payment.refund", "shell.exec", "mail.send", "files.read", "files.write"}

// ordinary is a decision with 185 bytes of arguments.
func ordinary(random *rand.Rand, n int, at time.Time) Event {
	tool := random.IntN(len(toolNames))
	e := Event{
		Time: at, DecisionID: fmt.Sprintf("%032x", n), Policy: "support", PolicyVersion: "5f2c9a1b3d94", KeyID: "key_5f2c9a1b3d945f2c", KeyName: "agents",
		AgentID: fmt.Sprint("agent-", random.IntN(5)), RunID: fmt.Sprintf("run-%024d", n/400*20+random.IntN(20)), Tool: toolNames[tool],
		Verdict: engine.Allow, Reason: `allowed by rule "` + toolNames[tool] + `"`, ReasonCode: engine.CodeRuleMatched, RuleLabel: toolNames[tool],
		Arguments: fmt.Sprintf(`{"account":"acct-%06d","env":"test-%d","amount_cents":%d,"file":"/srv/t%02d/doc/%04d.txt","note":"see the refund of May",`+
			`"tags":["eu","q3"],"target":{"region":"eu-west-1"}}`, random.IntN(1e6), random.IntN(10), random.IntN(60000), random.IntN(50), random.IntN(1e4)),
	}
	if random.IntN(4) == 0 {
		e.Verdict, e.Reason, e.RiskFactors = engine.Deny, `denied by rule "`+toolNames[tool]+`"`, []string{"money"}
	}
	return e
}

// recordOrdinary records the ordinary decisions with the numbers from first up to end.
func (l testLog) recordOrdinary(first, end int) {
	random := rand.New(rand.NewPCG(uint64(first), 0))
	for n := first; n < end; n++ {
		l.record(ordinary(random, n, time.Now()))
	}
}
