package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/bench/workload"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

func TestPeersAgreeWithToolgate(t *testing.T) {
	shell, err := nearMisses(1)
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		workload.Workload
		cedar bool
	}{
		"10 rules":    {workload.Mixed(1, 10), true},
		"200 rules":   {workload.Mixed(2, 200), true},
		"one tool":    {workload.OneTool(1, 50), true},
		"list index":  {workload.ListIndex(1, 20), false},
		"near misses": {shell, false},
	} {
		t.Run(name, func(t *testing.T) {
			deciders, err := lineUp(c.Workload, workload.RegoEncodings)
			if err != nil {
				t.Fatal(err)
			}
			if c.cedar {
				cedar, err := newCedar(c.Workload)
				if err != nil {
					t.Fatal(err)
				}
				if err := agree(c.Calls, deciders[0], cedar); err != nil {
					t.Error(err)
				}
			}
			fromYAML, err := engine.Load("bench.yaml", c.YAML())
			if err != nil {
				t.Fatal(err)
			}
			allowed := 0
			for _, call := range c.Calls {
				decision := fromYAML.Decide(call)
				if fromJSON, _ := deciders[0].allows(call); fromJSON != decision.Verdict.Passes() {
					t.Fatalf("the YAML and JSON policies differ on %v", call)
				}
				if decision.ReasonCode != engine.CodeRuleMatched && decision.ReasonCode != engine.CodeDefaultVerdict {
					t.Fatalf("%v is no ordinary call: %s", call, decision.Reason)
				}
				if decision.Verdict.Passes() {
					allowed++
				}
			}
			if share := float64(allowed) / float64(len(c.Calls)); share < 0.1 || share > 0.9 {
				t.Errorf("%.0f%% of calls are allowed, so agreement proves little", 100*share)
			}
		})
	}
}

func TestAgreementNeedsEveryOperator(t *testing.T) {
	w := workload.Mixed(1, 200)
	toolgate, err := newToolgate(w)
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range []string{"eq", "in", "gt", "contains", "regex"} {
		wrong := workload.Workload{Rules: slices.Clone(w.Rules)}
		for i, rule := range wrong.Rules {
			if rule.Clause != nil && rule.Clause.Op == op {
				wrong.Rules[i].Clause = nil
			}
		}
		opa, err := newOPA(wrong, workload.SetWithMin)
		if err != nil {
			t.Fatal(err)
		}
		if agree(w.Calls, toolgate, opa) == nil {
			t.Errorf("a peer that ignores %s clauses passes the check", op)
		}
	}
}

func TestGhzDataHidesTemplates(t *testing.T) {
	const arguments = `{"text":"{{.Name}} \\{{{"}`
	data := ghzData([]proto.Message{&toolgatev1.DecideRequest{ArgumentsJson: arguments}})
	var requests []struct{ ArgumentsJSON string }
	if err := json.Unmarshal(data, &requests); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(data), "{{") || requests[0].ArgumentsJSON != arguments {
		t.Errorf("got %s", data)
	}
}
