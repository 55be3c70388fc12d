// Package events records decisions, off the path that answers them.
package events

import (
	"time"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine"
)

// Event is one decision. Its maker bounds the strings that came from a caller.
type Event struct {
	Time                  time.Time
	DecisionID            string
	Policy, PolicyVersion string
	KeyID, KeyName        string
	AgentID, RunID        string
	Tool                  string
	Surface               engine.Surface
	Arguments             Arguments

	Verdict engine.Verdict
	// Shadowed is set when shadow mode turned ShadowVerdict into Verdict.
	Shadowed           bool
	ShadowVerdict      engine.Verdict
	Reason, ReasonCode string
	RuleLabel          string
	RiskFactors        []string
	// ApprovalID is the hold that the call opened, met or spent.
	ApprovalID string
}

// size is about how much memory a queued event holds. The fields that it
// leaves out are shared with the policy or the key.
func (e *Event) size() int {
	return int(unsafe.Sizeof(*e)) + len(e.DecisionID) + len(e.AgentID) + len(e.RunID) + len(e.Tool) + len(e.Reason) +
		len(e.ApprovalID) + e.Arguments.size()
}

// appendLine appends the event as one line of JSON, without its empty fields.
func (e *Event) appendLine(line []byte) []byte {
	line = appendStart(line, "decision", e.Time)
	line = appendField(line, `,"decision_id":`, e.DecisionID)
	line = appendField(line, `,"policy":`, e.Policy)
	line = appendField(line, `,"policy_version":`, e.PolicyVersion)
	line = appendField(line, `,"key_id":`, e.KeyID)
	line = appendField(line, `,"key_name":`, e.KeyName)
	line = appendField(line, `,"agent_id":`, e.AgentID)
	line = appendField(line, `,"run_id":`, e.RunID)
	line = appendField(line, `,"tool_name":`, e.Tool)
	line = appendField(line, `,"surface":`, e.Surface.String())
	line = appendField(line, `,"verdict":`, e.Verdict.String())
	if e.Shadowed {
		line = appendField(line, `,"shadow_verdict":`, e.ShadowVerdict.String())
	}
	line = appendField(line, `,"reason_code":`, e.ReasonCode)
	line = appendField(line, `,"reason":`, e.Reason)
	line = appendField(line, `,"rule_label":`, e.RuleLabel)
	if len(e.RiskFactors) > 0 {
		before := `,"risk_factors":[`
		for _, factor := range e.RiskFactors {
			line, _ = jsontext.AppendQuote(append(line, before...), factor)
			before = ","
		}
		line = append(line, ']')
	}
	line = appendField(line, `,"approval_id":`, e.ApprovalID)
	arguments, cut := e.Arguments.Masked()
	if line = appendField(line, `,"arguments_json":`, arguments); cut {
		line = append(line, `,"arguments_truncated":true`...)
	}
	return append(line, "}\n"...)
}

func appendStart(line []byte, kind string, at time.Time) []byte {
	line = at.UTC().AppendFormat(append(line, `{"time":"`...), time.RFC3339Nano)
	return appendField(append(line, '"'), `,"type":`, kind)
}

func appendField(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	// The only error is invalid UTF-8, which is written as U+FFFD.
	line, _ = jsontext.AppendQuote(append(line, key...), value)
	return line
}
