package main

import (
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
)

const tableHead = "| Measure | Toolgate | Against | Ratio | Target | Result |\n|---|---|---|---|---|---|"

// tabulate makes a group's table of its rows.
func tabulate(measure func(*bench) ([]row, error)) func(*bench) (string, error) {
	return func(b *bench) (string, error) {
		rows, err := measure(b)
		if len(rows) == 0 {
			return "", err
		}
		table := []string{tableHead}
		for _, r := range rows {
			table = append(table, r.String())
		}
		return strings.Join(table, "\n"), err
	}
}

func tableLine(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |" }

// figure is a cost, so less is better, and whose it is.
type figure struct {
	name  string
	value float64
	note  string
}

// row holds Toolgate's figure against another, in the same unit.
type row struct {
	name         string
	unit         string
	ours, theirs figure
	goal         goal
	// fault, when set, says why the row is missed whatever its figures.
	fault   string
	skipped string
}

// goal is a target. The zero goal is none: the row only informs.
type goal struct {
	text string
	met  func(ours, theirs float64) bool
	// share shows the ratio as ours over theirs, not as how many times better ours is.
	share bool
}

func timesBetter(n float64) goal {
	return goal{text: fmt.Sprintf("%gx", n), met: func(ours, theirs float64) bool { return ours*n <= theirs }}
}

func atMost(n float64) goal {
	return goal{text: fmt.Sprintf("at most %gx", n), met: func(ours, theirs float64) bool { return ours <= theirs*n }, share: true}
}

var (
	below = goal{text: "below 1x", met: func(ours, theirs float64) bool { return ours < theirs }, share: true}
	zero  = goal{text: "0", met: func(ours, _ float64) bool { return ours == 0 }}
)

func (r row) String() string {
	ours, theirs, ratio, result := r.ours.format(r.unit), "", "", ""
	if r.theirs.name != "" {
		theirs = r.theirs.name + ": " + r.theirs.format(r.unit)
		if r.goal.share {
			ratio = threeDigits(r.ours.value/r.theirs.value) + "x"
		} else if r.ours.value > 0 {
			ratio = threeDigits(r.theirs.value/r.ours.value) + "x"
		}
	}
	switch {
	case r.skipped != "":
		ours, result = "", "skipped: "+r.skipped
	case r.fault != "":
		result = "**missed**: " + r.fault
	case r.goal.met == nil:
	case r.goal.met(r.ours.value, r.theirs.value):
		result = "met"
	default:
		result = "**missed**"
	}
	return tableLine(r.name, ours, theirs, ratio, r.goal.text, result)
}

func (f figure) format(unit string) string {
	text := strings.TrimSpace(threeDigits(f.value) + " " + unit)
	if f.note != "" {
		text += " (" + f.note + ")"
	}
	return text
}

func threeDigits(value float64) string {
	if value >= 100 {
		return thousands(int(math.Round(value)))
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// setting names the hardware, the versions and the method of this run.
func (b *bench) setting() string {
	cpu := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // without a model name, the architecture will do
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		cpu = string(model[1])
	}
	versions := []string{runtime.Version()}
	build, _ := debug.ReadBuildInfo()
	libraries := map[string]string{"github.com/open-policy-agent/opa": "OPA library", "github.com/cedar-policy/cedar-go": "cedar-go"}
	for _, module := range build.Deps {
		if name, ok := libraries[module.Path]; ok {
			versions = append(versions, name+" "+module.Version)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.programs)) {
		if _, ok := peerPrograms[name]; ok {
			versions = append(versions, name+" "+versionOf(b.programs[name]))
		}
	}
	return fmt.Sprintf("%s, %d cores; %s. Seed %d; medians of up to %d interleaved rounds.",
		cpu, runtime.NumCPU(), strings.Join(versions, ", "), b.seed, b.rounds)
}
