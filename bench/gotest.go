package main

import (
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// results are the lines of Go benchmarks: for each name, without "Benchmark", the values of each unit.
type results map[string]map[string][]float64

// goTest runs some benchmarks of a package of the main module. Each round runs them all, where
// -count would repeat one at a time, and let the machine's drift fall between two that are compared.
func (b *bench) goTest(s suite) (results, error) {
	binary := filepath.Join(b.dir, "suite.test")
	if _, err := b.runIn("..", "go", "test", "-vet=off", "-c", "-o", binary, s.pkg); err != nil {
		return nil, err
	}
	var output []byte
	for range s.rounds {
		said, err := b.runIn(filepath.Join("..", s.pkg), binary, "-test.run=^$", "-test.cpu=2", "-test.bench="+s.pattern, "-test.benchtime="+s.benchtime)
		if err != nil {
			return nil, err
		}
		output = append(output, said...)
	}
	return parseResults(string(output)), nil
}

func (b *bench) runIn(dir string, command ...string) ([]byte, error) {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true} // so that its children end with it
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	said, err := cmd.CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s in %s: %w: %s", strings.Join(command, " "), dir, err, said[max(0, len(said)-1000):])
	}
	return said, nil
}

var resultLine = regexp.MustCompile(`(?m)^Benchmark(\S+)-2\s+\d+\s+(.*)$`)

func parseResults(output string) results {
	all := results{}
	for _, line := range resultLine.FindAllStringSubmatch(output, -1) {
		if all[line[1]] == nil {
			all[line[1]] = map[string][]float64{}
		}
		for pair := range slices.Chunk(strings.Fields(line[2]), 2) {
			if value, err := strconv.ParseFloat(pair[0], 64); err == nil && len(pair) == 2 {
				all[line[1]][pair[1]] = append(all[line[1]][pair[1]], value)
			}
		}
	}
	return all
}

// reading names a figure in the results. A * in bench stands for each case.
type reading struct{ bench, unit string }

// target compares two readings, or one with a fixed bound.
type target struct {
	name, unit   string
	ours, theirs reading
	against      string
	bound        float64
	goal         goal
}

// figure is the median of a reading, in µs if it is in ns.
func (all results) figure(r reading, name string) (float64, bool) {
	values := all[strings.Replace(r.bench, "*", name, 1)][r.unit]
	if len(values) == 0 {
		return 0, false
	}
	median := slices.Sorted(slices.Values(values))[len(values)/2]
	if strings.HasPrefix(r.unit, "ns/") || strings.Contains(r.unit, "-ns/") {
		median /= 1000
	}
	return median, true
}

// judge gives the row of a target's worst case, and names the other cases that miss it.
func (all results) judge(t target) row {
	pattern := regexp.MustCompile("^" + strings.Replace(regexp.QuoteMeta(t.ours.bench), `\*`, "(.+)", 1) + "()$")
	worst, cases := row{name: t.name, goal: t.goal, skipped: "the benchmark did not run"}, 0
	var missed []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		match := pattern.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		ours, hasOurs := all.figure(t.ours, match[1])
		theirs, hasTheirs := all.figure(t.theirs, match[1])
		if t.bound > 0 {
			theirs, hasTheirs = t.bound, true
		}
		if !hasOurs || !hasTheirs {
			continue
		}
		if !t.goal.met(ours, theirs) {
			missed = append(missed, match[1]+" "+threeDigits(ours/theirs)+"x")
		}
		if cases++; cases == 1 || ours/theirs > worst.ours.value/worst.theirs.value {
			worst = row{name: t.name, unit: t.unit, ours: figure{value: ours, note: match[1]}, theirs: figure{name: t.against, value: theirs}, goal: t.goal}
		}
	}
	if cases > 1 {
		worst.name += fmt.Sprintf(", worst of %d", cases)
		worst.fault = strings.Join(missed, ", ")
	}
	return worst
}

// suite is some benchmarks of one package, and the targets that their output holds.
type suite struct {
	pkg, pattern, benchtime string
	rounds                  int
	targets                 []target
}

// suiteRows goes on after a suite that fails.
func (b *bench) suiteRows(suites []suite) (rows []row, failures error) {
	for _, s := range suites {
		all, err := b.goTest(s)
		if failures = errors.Join(failures, err); err == nil {
			for _, t := range s.targets {
				rows = append(rows, all.judge(t))
			}
		}
	}
	return rows, failures
}
