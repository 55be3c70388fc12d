package policies

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	reloaded, refused prometheus.Counter
	failing           prometheus.Gauge
	info              *prometheus.GaugeVec
}

func newMetrics(registry prometheus.Registerer) *metrics {
	factory := promauto.With(registry)
	reloads := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "toolgate_policy_reloads_total",
		Help: "Changes to policy files, by whether they came into force.",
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
	}
}

// show moves toolgate_policy_info from one snapshot, which may be nil, to the next.
func (m *metrics) show(previous, next *snapshot) {
	for name, policy := range next.byName {
		m.info.WithLabelValues(name, policy.Version()).Set(1)
	}
	if previous == nil {
		return
	}
	for name, old := range previous.byName {
		if policy := next.byName[name]; policy == nil || policy.Version() != old.Version() {
			m.info.DeleteLabelValues(name, old.Version())
		}
	}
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
