// Command bench measures Toolgate beside OPA, cedar-go and Cerbos, and prints
// the figures and their targets as Markdown tables. Run it in its own folder.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// group is a table whose figures are measured together.
type group struct {
	name string
	// programs are the ones that it runs. A group that runs any has this process pinned to the load's core.
	programs []string
	measure  func(*bench) (table string, err error)
}

var groups = []group{
	{"engine", nil, tabulate(engineRows)},
	{"allocations", nil, tabulate(allocationRows)},
	{"scaling", nil, tabulate(scalingRows)},
	{"compile", nil, tabulate(compileRows)},
	{"regex", nil, tabulate(regexRows)},
	{"cpu", []string{"toolgate", "floor", "opa", "cerbos", "redis-server"}, tabulate(cpuRows)},
	{"interfaces", []string{"toolgate", "floor", "opa", "cerbos"}, interfaceTable},
	{"envoy", []string{"toolgate"}, tabulate(envoyRows)},
	{"latency", []string{"toolgate", "cerbos", "ghz"}, tabulate(latencyRows)},
	{"memory", []string{"toolgate", "cerbos"}, tabulate(memoryRows)},
	{"recorded", []string{"toolgate", "ghz"}, tabulate(recordedRows)},
	{"proxy", []string{"toolgate", "mcpfloor"}, tabulate(proxyRows)},
	{"hook", []string{"toolgate", "opa"}, tabulate(hookRows)},
	{"cli", []string{"toolgate", "opa"}, tabulate(cliRows)},
	{"clients", nil, tabulate(clientRows)},
	{"cores", []string{"toolgate"}, tabulate(coreRows)},
	{"redis", []string{"toolgate", "redis-server"}, redisTable},
	{"budgets", []string{"toolgate", "redis-server"}, tabulate(budgetRows)},
	{"go", nil, tabulate(goRows)},
	{"runs", []string{"toolgate", "redis-server"}, tabulate(runRows)},
}

// bench is the settings and the resources of one run.
type bench struct {
	quick     bool
	seed      uint64
	wireRules int
	rate      int
	dataDir   string
	chartFile string
	limit     time.Duration
	rounds    int
	slice     time.Duration // how long one server is loaded in one round

	ctx      context.Context // ends every child process
	dir      string          // for temporary files
	programs map[string]string
	cores    cores
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	b := &bench{rounds: 5, slice: 250 * time.Millisecond, programs: map[string]string{}}
	only := flag.String("only", strings.Join(names, ","), "the `groups` to measure")
	flag.BoolVar(&b.quick, "quick", false, "fewer and shorter rounds, for rougher figures")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated policies and calls")
	flag.IntVar(&b.wireRules, "wire-rules", 10, "rules in the policy of the cpu and latency groups")
	flag.IntVar(&b.rate, "rate", 1000, "requests a second in the latency group")
	flag.StringVar(&b.dataDir, "data", "../../shared/data", "the `folder` with tau-bench/calls.jsonl and bfcl/calls.jsonl")
	flag.StringVar(&b.chartFile, "chart", "", "write a chart of the interfaces group to this SVG `file`")
	flag.DurationVar(&b.limit, "limit", 9*time.Minute, "give up on the groups that are not done after this `time`")
	flag.Func("toolgate", "measure this `binary`, in place of one built from the checkout", func(path string) (err error) {
		b.programs["toolgate"], err = filepath.Abs(path)
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 || b.wireRules < 1 || b.rate < 1 {
		log.Fatal("bench takes only flags, and -wire-rules and -rate must be positive")
	}
	if b.quick {
		b.rounds, b.slice = 3, 150*time.Millisecond
	}
	wanted := strings.Split(*only, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("-only: there is no group %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	if b.chartFile != "" && !slices.Contains(wanted, "interfaces") {
		log.Fatal("-chart needs the group interfaces")
	}
	if err := b.run(slices.DeleteFunc(groups, func(g group) bool { return !slices.Contains(wanted, g.name) })); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(selected []group) (err error) {
	if _, err := os.Stat(shellPolicy); err != nil {
		return fmt.Errorf("run this in the bench folder of a checkout: %w", err)
	}
	if b.cores, err = findCores(); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "toolgate-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b.ctx, stop = context.WithTimeoutCause(b.ctx, b.limit, errors.New("the time is up: raise -limit, or measure the remaining groups with -only"))
	defer stop()

	done := make(chan error, 1)
	go func() { done <- b.measureAll(selected) }()
	select {
	case err := <-done:
		return err
	case <-b.ctx.Done():
		select { // A group whose children have ended prints what it has.
		case <-done:
		case <-time.After(2 * time.Second):
		}
		return context.Cause(b.ctx)
	}
}

// measureAll prints each group's table as soon as it is measured, and goes on after one that fails.
func (b *bench) measureAll(selected []group) (failures error) {
	missing := map[string]error{}
	for _, g := range selected {
		missing[g.name] = b.findPrograms(g.programs)
	}
	fmt.Println(b.setting())
	for _, g := range selected {
		start, table, err := time.Now(), "", missing[g.name]
		if err = cmp.Or(context.Cause(b.ctx), err); err == nil {
			table, err = b.measure(g)
		}
		if err != nil {
			table = strings.TrimSpace(fmt.Sprintf("%s\n\n**Failed**: %v", table, err))
			failures = errors.Join(failures, fmt.Errorf("the group %s failed", g.name))
		}
		fmt.Printf("\n## %s (%.0f s)\n\n%s\n", g.name, time.Since(start).Seconds(), table)
	}
	return failures
}

func (b *bench) measure(g group) (table string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	cpus := []string{b.cores.load, b.cores.server}
	if len(g.programs) > 0 {
		cpus = cpus[:1]
	}
	if err := pin(cpus...); err != nil {
		return "", err
	}
	return g.measure(b)
}
