package pipeline

import (
	"log/slog"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/keys"
)

type onePolicy struct{ *engine.Policy }

func (o onePolicy) Find(string) *engine.Policy { return o.Policy }

func newPipeline(tb testing.TB) *Pipeline {
	policy, err := engine.Load("p.yaml", []byte("{tool_name_glob: pay, verdict: deny}"))
	if err != nil {
		tb.Fatal(err)
	}
	return New(Config{Policies: onePolicy{policy}, Logger: slog.New(slog.DiscardHandler), Metrics: prometheus.NewRegistry()})
}

func TestReplicasShareNoID(t *testing.T) {
	seen := map[string]bool{}
	for range 10 {
		replica := newPipeline(t)
		for range 10 {
			seen[replica.Decide(t.Context(), keys.Anonymous(), new(Request)).GetDecisionId()] = true
		}
	}
	if len(seen) != 100 {
		t.Errorf("100 decisions have %d ids", len(seen))
	}
}

func TestClipCutsBetweenCharacters(t *testing.T) {
	whole := strings.Repeat("é", 128)
	if Clip(whole) != whole {
		t.Error("a string at the limit was cut")
	}
	if got := Clip("a" + whole); !utf8.ValidString(got) || got != "a"+whole[2:]+"…" {
		t.Errorf("got %q", got)
	}
}

func BenchmarkDecide(b *testing.B) {
	caller := keys.Anonymous()
	p, request := newPipeline(b), &Request{Call: engine.Call{Tool: "pay"}}
	b.ReportAllocs()
	for b.Loop() {
		p.Decide(b.Context(), caller, request)
	}
}
