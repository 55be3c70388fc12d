package events

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"
)

func TestAPackerPinsNothingThatItsEventsWereCutFrom(t *testing.T) {
	p := newPacker(nil, func(block) {})
	whole := strings.Repeat("x", blockBytes)
	part, pinned := whole[:5], weak.Make(unsafe.StringData(whole))
	p.add(&Event{
		DecisionID: part, Policy: part, PolicyVersion: part, KeyID: part, KeyName: part, AgentID: part, RunID: part, Tool: part,
		Arguments: part, Reason: part, ReasonCode: part, RuleLabel: part, RiskFactors: []string{part}, ApprovalID: part,
	})
	if runtime.GC(); pinned.Value() != nil {
		t.Error("the packer keeps the whole text alive")
	}
	runtime.KeepAlive(p)
}
