package pipeline

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/toolgate/toolgate/engine"
)

// metrics counts decisions. No label holds a caller's text: a policy's name is
// that of a loaded policy, or empty.
type metrics struct {
	decisions *prometheus.CounterVec
	refusals  *prometheus.CounterVec
	held      *prometheus.CounterVec
	limited   *prometheus.CounterVec
	duration  prometheus.Histogram
	// byPolicy maps a name to its *verdictCounters, which spares each call the hashing of labels.
	byPolicy sync.Map
}

type verdictCounters struct {
	enforced [len(wireVerdicts)]prometheus.Counter
	shadowed [len(wireVerdicts)]prometheus.Counter
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	return &metrics{
		decisions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "toolgate_decisions_total",
			Help: "Decisions, by policy and verdict: allow, audit, deny, sanitize or pending_approval. shadow_verdict is the one that shadow mode turned into audit, or empty.",
		}, []string{"policy", "verdict", "shadow_verdict"}),
		refusals: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "toolgate_bad_calls_total",
			Help: "Calls that were refused before any rule could run, by reason code, such as invalid_arguments or unknown_policy.",
		}, []string{"reason_code"}),
		held: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "toolgate_held_calls_total",
			Help: "Calls that needed approval, by outcome: pending_approval, or the reason code of another answer, such as approval_granted.",
		}, []string{"outcome"}),
		limited: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "toolgate_limited_calls_total",
			Help: "Calls that a budget or a sequence stopped, or would have but for shadow mode, by reason code, such as budget_exceeded or store_unavailable.",
		}, []string{"reason_code"}),
		duration: factory.NewHistogram(prometheus.HistogramOpts{
			Name:    "toolgate_decision_duration_seconds",
			Help:    "Time from a decoded request to its answer.",
			Buckets: prometheus.ExponentialBuckets(1e-6, 4, 11),
		}),
	}
}

func (m *metrics) count(policy string, decision *engine.Decision, took time.Duration) {
	counters := m.countersOf(policy)
	if decision.Shadowed {
		counters.shadowed[decision.ShadowVerdict].Inc()
	} else {
		counters.enforced[decision.Verdict].Inc()
	}
	if decision.Rule == nil && decision.ReasonCode != engine.CodeDefaultVerdict {
		m.refusals.WithLabelValues(decision.ReasonCode).Inc()
	}
	m.duration.Observe(took.Seconds())
}

func (m *metrics) countHeld(a *answer) {
	outcome := a.ReasonCode
	if a.Verdict == engine.PendingApproval {
		outcome = a.Verdict.String()
	}
	m.held.WithLabelValues(outcome).Inc()
}

func (m *metrics) countersOf(policy string) *verdictCounters {
	if counters, ok := m.byPolicy.Load(policy); ok {
		return counters.(*verdictCounters)
	}
	counters := new(verdictCounters)
	for verdict := range engine.Verdict(len(wireVerdicts)) {
		counters.enforced[verdict] = m.decisions.WithLabelValues(policy, verdict.String(), "")
		if !verdict.Passes() {
			counters.shadowed[verdict] = m.decisions.WithLabelValues(policy, engine.Audit.String(), verdict.String())
		}
	}
	m.byPolicy.Store(policy, counters)
	return counters
}
