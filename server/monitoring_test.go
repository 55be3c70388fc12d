package server_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.yaml.in/yaml/v4"

	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server"
)

type metric struct {
	help   string
	labels []string
}

// allMetrics asks the registry, since /metrics leaves out a metric with labels until it has been counted.
func allMetrics(t *testing.T) map[string]metric {
	config := server.Config{DecisionLog: new(syncBuffer)}
	config.Webhooks.URLs, config.Webhooks.Secret = []string{"http://127.0.0.1/never-sent-to"}, "whsec_"+strings.Repeat("A", 44)
	registry := start(t, config).server.Metrics()
	descriptions := make(chan *prometheus.Desc, 1000)
	registry.Describe(descriptions)
	close(descriptions)
	parts := regexp.MustCompile(`fqName: "(\w+)", help: ("(?:[^"\\]|\\.)*").*variableLabels: \{(.*?)\}`)
	metrics := map[string]metric{}
	for description := range descriptions {
		part := parts.FindStringSubmatch(description.String())
		metrics[part[1]] = metric{must(strconv.Unquote(part[2])), strings.FieldsFunc(part[3], func(r rune) bool { return r == ',' })}
	}
	return metrics
}

func TestReference(t *testing.T) {
	metrics := allMetrics(t)
	var page strings.Builder
	page.WriteString("# Metrics\n\nThis page is generated from the program. `/metrics` has these, beside Go's runtime and process metrics. No label holds a\n" +
		"caller's text. [Deploying](deploy.md#monitoring) has a dashboard and alerts.\n\n| Metric | Labels | Meaning |\n|---|---|---|\n")
	for _, name := range slices.Sorted(maps.Keys(metrics)) {
		if strings.HasPrefix(name, "toolgate_") {
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", name, strings.Join(metrics[name].labels, ", "), metrics[name].help)
		}
	}
	testenv.Generated(t, "docs/metrics.md", page.String())
}

func monitoringQueries(t *testing.T) (queries []string) {
	read := func(name string) []byte { return must(os.ReadFile(testenv.Repo(t, "deploy/monitoring/"+name))) }
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	var alerts struct {
		Groups []struct{ Rules []struct{ Expr string } }
	}
	if json.Unmarshal(read("dashboard.json"), &dashboard) != nil || yaml.Unmarshal(read("alerts.yaml"), &alerts) != nil {
		t.Fatal("the dashboard or the alerts do not parse")
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, rule := range alerts.Groups[0].Rules {
		queries = append(queries, rule.Expr)
	}
	return queries
}

func TestTheDashboardAndAlertsUseMetricsThatExist(t *testing.T) {
	metrics := allMetrics(t)
	names, labels := regexp.MustCompile(`\b(?:toolgate|go|process)_\w+`), regexp.MustCompile(`(\w+)(?:=|!=|=~|!~)"|by \(([^)]*)\)`)
	for _, query := range monitoringQueries(t) {
		known := []string{"job", "instance", "le"}
		for _, name := range names.FindAllString(query, -1) {
			m, ok := metrics[strings.TrimSuffix(name, "_bucket")]
			if known = append(known, m.labels...); !ok && !strings.HasPrefix(name, "process_") {
				t.Errorf("there is no metric %s: %s", name, query)
			}
		}
		for _, match := range labels.FindAllStringSubmatch(query, -1) {
			for label := range strings.SplitSeq(match[1]+match[2], ", ") {
				if !slices.Contains(known, label) {
					t.Errorf("there is no label %s: %s", label, query)
				}
			}
		}
	}
}
