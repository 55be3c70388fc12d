package engine_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"testing"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/testenv"
)

func publicCalls(tb testing.TB, set string) (calls []engine.Call) {
	tb.Helper()
	text, err := os.ReadFile(testenv.Data(tb, set+"/calls.jsonl"))
	if err != nil {
		tb.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		var call struct {
			Tool      string `json:"tool_name"`
			Arguments string `json:"arguments_json"`
		}
		if err := json.Unmarshal(line, &call); err != nil {
			tb.Fatal(err)
		}
		calls = append(calls, engine.Call{Tool: call.Tool, Arguments: call.Arguments})
	}
	if len(calls) < 1000 {
		tb.Fatalf("%s has only %d calls", set, len(calls))
	}
	return calls
}

func TestTightOnRecordedCalls(t *testing.T) {
	p := load(t, "autonomy: tight")
	for set, want := range map[string]map[string]int{
		"tau-bench": {},
		// Three URLs are on 192.168.0.0/16, and one has a dotted number with parts over 255.
		"bfcl": {"block_ssrf_egress internal address: rule_matched": 3, "block_ssrf_egress internal address: undecidable_argument": 1},
	} {
		got := map[string]int{}
		for _, call := range publicCalls(t, set) {
			if d := p.Decide(call); !d.Verdict.Passes() {
				got[d.RuleLabel()+": "+d.ReasonCode]++
				t.Logf("%s %s: %s", call.Tool, call.Arguments, d.Reason)
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: denied %v, want %v", set, got, want)
		}
	}
}
