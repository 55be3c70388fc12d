package policies

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	reloaded, refused       prometheus.Counter
	failing, storedFailing  prometheus.Gauge
	info, shadowed, passing *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	reloads := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "toolgate_policy_reloads_total",
		Help: "Changes to policy files, by result: ok if they came into force, else error.",
	}, []string{"result"})
	return &metrics{
		reloaded: reloads.WithLabelValues("ok"),
		refused:  reloads.WithLabelValues("error"),
		failing: factory.NewGauge(prometheus.GaugeOpts{
			Name: "toolgate_policy_files_failing",
			Help: "Policy files and folders that are broken or missing, so that what they hold is not in force.",
		}),
		info: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "toolgate_policy_info",
			Help: "1 for each policy in force.",
		}, []string{"policy", "version"}),
		shadowed: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "toolgate_policy_shadow_mode",
			Help: "1 for a policy in shadow mode, which blocks nothing.",
		}, []string{"policy"}),
		passing: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "toolgate_policy_passes_unmatched",
			Help: "1 for a policy that lets through calls that match no rule.",
		}, []string{"policy"}),
		storedFailing: factory.NewGauge(prometheus.GaugeOpts{
			Name: "toolgate_stored_policies_failing",
			Help: "Stored policies that this replica cannot load, and whose calls it denies.",
		}),
	}
}

// show moves the gauges from one snapshot to the next.
func (m *metrics) show(previous, next *snapshot) {
	failing := 0
	for name, entry := range next.byName {
		if entry.Broken != nil {
			failing++
		}
		if entry != previous.byName[name] {
			m.info.WithLabelValues(name, entry.Policy.Version()).Set(1)
			m.shadowed.WithLabelValues(name).Set(oneIf(entry.Policy.ShadowMode()))
			m.passing.WithLabelValues(name).Set(oneIf(entry.Policy.PassesUnmatched()))
		}
	}
	m.storedFailing.Set(float64(failing))
	for name, old := range previous.byName {
		entry := next.byName[name]
		if entry == nil || entry.Policy.Version() != old.Policy.Version() {
			m.info.DeleteLabelValues(name, old.Policy.Version())
		}
		if entry == nil {
			m.shadowed.DeleteLabelValues(name)
			m.passing.DeleteLabelValues(name)
		}
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func showOutOfStep(registry prometheus.Registerer, failing func() bool) {
	promauto.With(registry).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolgate_policies_out_of_step",
		Help: "1 while this replica cannot read or write the policies in the store.",
	}, func() float64 { return oneIf(failing()) })
}

func (m *metrics) showFailures(roots []*root, files []*file) {
	failing := 0
	for _, root := range roots {
		if root.unlisted {
			failing++
		}
	}
	for _, f := range files {
		if f.failure != nil {
			failing++
		}
	}
	m.failing.Set(float64(failing))
}
