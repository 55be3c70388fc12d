package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"testing"
	"time"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/testenv"
)

// medians are nanoseconds. The bare RPC has its JSON ready made, and sends the same key as guard.
type medians struct{ bare, bareWithNoDeadline, guarded float64 }

// BenchmarkOverhead compares each guard with its language's bare RPC, calling them in turns on one connection.
//
//	go test -run '^$' -bench Overhead -benchtime 1x ./clients/conformance
func BenchmarkOverhead(b *testing.B) {
	server := deploy(b)
	script := func(b *testing.B, cmd *exec.Cmd) (m medians) {
		cmd.Env, cmd.Stderr = append(cmd.Env, "TOOLGATE_SERVER="+server.Addr, "TOOLGATE_KEY="+server.key.GetSecret()), b.Output()
		must(fmt.Sscan(string(must(cmd.Output())), &m.bare, &m.bareWithNoDeadline, &m.guarded))
		return m
	}
	pythonScript := testenv.Repo(b, "clients/python/tests/overhead.py")
	for name, measure := range map[string]func(*testing.B) medians{
		"go":           func(b *testing.B) medians { return measureGo(b, server) },
		"python":       func(b *testing.B) medians { return script(b, python(b, pythonScript)) },
		"python-async": func(b *testing.B) medians { return script(b, python(b, pythonScript, "async")) },
		"typescript":   func(b *testing.B) medians { return script(b, node(b, "clients/typescript/test/overhead.mjs")) },
	} {
		b.Run(name, func(b *testing.B) {
			m := measure(b)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(m.bare/1000, "bare-µs")
			b.ReportMetric(m.guarded/1000, "guard-µs")
			b.ReportMetric(100*(m.guarded/m.bare-1), "%added")
			b.ReportMetric(100*(m.guarded/m.bareWithNoDeadline-1), "%added-to-no-deadline")
		})
	}
}

func measureGo(b *testing.B, server deployment) medians {
	const rounds, warmUp = 8000, 1000
	type transfer struct {
		To          string   `json:"to"`
		AmountCents int64    `json:"amount_cents"`
		Memo        string   `json:"memo"`
		Tags        []string `json:"tags"`
	}
	arguments := transfer{"acct_1042", 2500, "Refund for order 88213", []string{"support", "eu"}}
	text := string(must(json.Marshal(arguments)))
	client := must(toolgate.New(toolgate.Config{Endpoint: toolgate.Endpoint{Server: server.Addr, Key: server.key.GetSecret()}}))
	defer client.Close()
	stub := toolgatev1.NewDecisionServiceClient(client.Conn())
	bare := func(ctx context.Context) {
		must(stub.Decide(ctx, &toolgatev1.DecideRequest{ToolName: "read", ArgumentsJson: text}))
	}
	guarded := toolgate.Guard(client, "read", func(context.Context, transfer) (bool, error) { return true, nil })
	calls := []func(context.Context){
		func(ctx context.Context) {
			ctx, cancel := context.WithTimeout(ctx, toolgate.DefaultTimeout)
			defer cancel()
			bare(ctx)
		},
		bare,
		func(ctx context.Context) { must(guarded(ctx, arguments)) },
	}
	var times [3][]time.Duration
	for turn := range 3 * rounds {
		which, start := (turn+turn/3)%3, time.Now()
		calls[which](b.Context())
		times[which] = append(times[which], time.Since(start))
	}
	median := func(each []time.Duration) float64 {
		return float64(slices.Sorted(slices.Values(each[warmUp:]))[(rounds-warmUp)/2])
	}
	return medians{median(times[0]), median(times[1]), median(times[2])}
}
