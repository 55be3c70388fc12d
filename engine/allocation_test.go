//go:build !race

package engine_test

import (
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// The race detector makes sync.Pool drop its contents, hence the build tag.
func TestNameAndIndexPathsDoNotAllocate(t *testing.T) {
	for _, text := range []string{payments, "shadow_mode: true" + payments} {
		p := load(t, text)
		call := engine.Call{Tool: "mcp__pay__out", Arguments: `{"名":1,"c\u0065nts":"1e3","to":[{"name":"bo\n"}]}`}
		if d := p.Decide(call); d.RuleLabel() != "cap" {
			t.Fatalf("got %+v", d)
		}
		if allocations := testing.AllocsPerRun(200, func() { p.Decide(call) }); allocations != 0 {
			t.Errorf("%v allocations a decision", allocations)
		}
	}
}

func TestACallUnderNoLimitAllocatesNothing(t *testing.T) {
	h := load(t, "budgets: [{tool_name_glob: pay.*, max: 1, per: run}]").NewHistory()
	if n := testing.AllocsPerRun(100, func() { h.Decide(engine.Call{Tool: "read", Arguments: `{"a":1}`}, engine.Origin{Run: "r"}) }); n >= 1 {
		t.Errorf("%v allocations", n)
	}
}
