package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/bench/workload"
)

const (
	ghzScenario = "ghz/decide.json"
	ghzPolicy   = "ghz/policy.yaml"
)

func latencyRows(b *bench) ([]row, error) {
	t, err := newTraffic(workload.Mixed(b.seed, b.wireRules))
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	toolgate, cerbos := f.toolgate(policyFile, t.JSON()), f.cerbos(t.Workload, quiet)
	if f.err != nil {
		return nil, f.err
	}
	var contenders []contender
	routes := []*route{t.unary(toolgate), t.cerbos(cerbos)}
	for i, requests := range [][]proto.Message{t.decide, t.cerbosChecks()} {
		if err := routes[i].warmUp(b.slice); err != nil {
			return nil, err
		}
		contenders = append(contenders, func() (figure, error) { return b.sampleP99(routes[i], requests) })
	}
	p99, err := b.interleave(contenders...)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("p99 under ghz at %s requests a second, %s rules", thousands(b.rate), thousands(b.wireRules))
	return []row{{name: name, unit: "ms", ours: p99[0], theirs: p99[1], goal: atMost(0.5)}}, nil
}

// sampleP99 leaves out ghz's first pass over the requests, in which it parses them.
func (b *bench) sampleP99(r *route, requests []proto.Message) (figure, error) {
	const different = 256
	counted := int(float64(b.rate) * 3 * b.slice.Seconds())
	report, err := b.ghz(r.server, requests[:different], "--call", r.Path[1:], "--rps", strconv.Itoa(b.rate),
		"--skipFirst", strconv.Itoa(different), "--total", strconv.Itoa(different+counted))
	if err != nil {
		return figure{name: r.name}, err
	}
	if failed := report.failed(counted); failed > 0 {
		err = fmt.Errorf("%d requests failed: %v", failed, report.ErrorDistribution)
	} else if held := float64(different+counted) / report.Total.Seconds(); held < 0.9*float64(b.rate) {
		err = fmt.Errorf("it held only %.0f requests a second: lower -rate", held)
	}
	return figure{name: r.name, value: report.percentile(99), note: "p50 " + threeDigits(report.percentile(50))}, err
}

// recordedRows runs the committed scenario, with its calls replaced by the recorded ones.
func recordedRows(b *bench) ([]row, error) {
	w, err := workload.Recorded(b.dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		return []row{{name: "Errors when ghz sends the recorded calls", goal: zero, skipped: "they are not under -data"}}, nil
	} else if err != nil {
		return nil, err
	}
	t, err := newTraffic(w)
	if err != nil {
		return nil, err
	}
	requests := t.decide
	policy, err := os.ReadFile(ghzPolicy)
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	toolgate := f.toolgate(filepath.Base(ghzPolicy), policy)
	if f.err != nil {
		return nil, f.err
	}
	report, err := b.ghz(toolgate, requests, "--total", strconv.Itoa(len(requests)))
	if err != nil {
		return nil, err
	}
	latency := fmt.Sprintf("p50 %s ms, p99 %s ms", threeDigits(report.percentile(50)), threeDigits(report.percentile(99)))
	return []row{{
		name: fmt.Sprintf("Errors when ghz sends the %s recorded calls, 50 in flight", thousands(len(requests))),
		ours: figure{value: float64(report.failed(len(requests))), note: latency}, goal: zero,
	}}, nil
}

type ghzReport struct {
	Total                  time.Duration
	ErrorDistribution      map[string]int
	StatusCodeDistribution map[string]int
	LatencyDistribution    []struct {
		Percentage int
		Latency    time.Duration
	}
}

func (r ghzReport) failed(sent int) int { return sent - r.StatusCodeDistribution["OK"] }

// percentile is in milliseconds. It is not a number when no request succeeded.
func (r ghzReport) percentile(percent int) float64 {
	for _, entry := range r.LatencyDistribution {
		if entry.Percentage == percent {
			return milliseconds(entry.Latency)
		}
	}
	return math.NaN()
}

// ghz runs the committed scenario against a server, with these requests and flags in place of its own.
func (b *bench) ghz(s *server, requests []proto.Message, flags ...string) (report ghzReport, err error) {
	data := filepath.Join(b.dir, "ghz-data.json")
	if err := os.WriteFile(data, ghzData(requests), 0o600); err != nil {
		return report, err
	}
	if s.agentKey != "" {
		flags = append(flags, "--metadata", `{"authorization":"Bearer `+s.agentKey+`"}`)
	}
	cmd := exec.CommandContext(b.ctx, b.programs["ghz"], slices.Concat([]string{"--config", ghzScenario, "--data-file", data, "--format", "json"}, flags, []string{s.address})...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return report, fmt.Errorf("ghz: %w", err)
	}
	err = json.Unmarshal(out, &report)
	return report, err
}

// ghzData is the requests as a JSON list. ghz would read "{{" as the start of
// a template. In JSON it can only stand inside a string, where an escape hides it.
func ghzData(requests []proto.Message) []byte {
	list := slices.Concat([]byte("["), bytes.Join(encode(requests, protojson.Marshal), []byte(",")), []byte("]"))
	return bytes.ReplaceAll(list, []byte("{{"), []byte(`\u007b\u007b`))
}
