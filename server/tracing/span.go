package tracing

import (
	"context"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolgate/toolgate/server/events"
)

// Record makes the span of a decision that ended at the event's time. It has
// no arguments and no reason, and the caller's names only in their masked form.
func (t *Tracer) Record(ctx context.Context, event *events.Event, took time.Duration) {
	span := t.start(ctx, event.Time.Add(-took))
	defer span.End(trace.WithTimestamp(event.Time))
	if !span.IsRecording() {
		return
	}
	var attributes []attribute.KeyValue
	set := func(key, value string) {
		if value != "" {
			attributes = append(attributes, attribute.String(key, value))
		}
	}
	set("gen_ai.tool.name", events.MaskName(event.Tool))
	set("gen_ai.agent.id", events.MaskName(event.AgentID))
	set("gen_ai.conversation.id", events.MaskName(event.RunID))
	set("security_rule.name", event.RuleLabel)
	set("security_rule.ruleset.name", event.Policy)
	set("security_rule.version", event.PolicyVersion)
	set("toolgate.decision_id", event.DecisionID)
	set("toolgate.approval_id", event.ApprovalID)
	set("toolgate.surface", event.Surface.String())
	set("toolgate.verdict", event.Verdict.String())
	set("toolgate.reason_code", event.ReasonCode)
	if event.Shadowed {
		set("toolgate.shadow_verdict", event.ShadowVerdict.String())
	}
	span.SetAttributes(attributes...)
}
