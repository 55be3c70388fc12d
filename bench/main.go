// Command bench measures Toolgate beside OPA, cedar-go and Cerbos, and prints
// the figures and their targets as a Markdown table. Run it in its own folder.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// group is a set of rows that are measured together.
type group struct {
	name string
	// programs are the ones that it runs. Groups that run any come last, since
	// they pin this process to one core.
	programs []string
	measure  func(*bench) ([]row, error)
}

var groups = []group{
	{"engine", nil, engineRows},
	{"allocations", nil, allocationRows},
	{"scaling", nil, scalingRows},
	{"compile", nil, compileRows},
	{"regex", nil, regexRows},
	{"cpu", []string{"toolgate", "floor", "opa", "cerbos", "redis-server"}, cpuRows},
	{"envoy", []string{"toolgate"}, envoyRows},
	{"latency", []string{"toolgate", "cerbos", "ghz"}, latencyRows},
	{"memory", []string{"toolgate", "cerbos"}, memoryRows},
	{"recorded", []string{"toolgate", "ghz"}, recordedRows},
	{"budgets", []string{"toolgate"}, budgetRows},
	{"runs", []string{"toolgate"}, runRows},
	{"proxy", []string{"toolgate", "mcpfloor"}, proxyRows},
	{"hook", []string{"toolgate", "opa"}, hookRows},
}

// bench is the settings and the resources of one run.
type bench struct {
	quick     bool
	seed      uint64
	wireRules int
	rate      int
	dataDir   string
	rounds    int
	slice     time.Duration // how long one server is loaded in one round

	ctx       context.Context // ends every child process
	dir       string          // for temporary files
	programs  map[string]string
	serverCPU int
}

func main() {
	log.SetFlags(0)
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	b := &bench{rounds: 7, slice: time.Second}
	only := flag.String("only", strings.Join(names, ","), "the groups of rows to measure")
	flag.BoolVar(&b.quick, "quick", false, "fewer and shorter rounds: rougher figures, in under 40 s a group")
	flag.Uint64Var(&b.seed, "seed", 1, "seed of the generated policies and calls")
	flag.IntVar(&b.wireRules, "wire-rules", 10, "rules in the policy of the cpu and latency groups")
	flag.IntVar(&b.rate, "rate", 1000, "requests a second in the latency group")
	flag.StringVar(&b.dataDir, "data", "../../shared/data", "folder with tau-bench/calls.jsonl and bfcl/calls.jsonl")
	flag.Parse()
	if flag.NArg() > 0 || b.wireRules < 1 || b.rate < 1 {
		log.Fatal("bench takes only flags, and -wire-rules and -rate must be positive")
	}
	if b.quick {
		b.rounds, b.slice = 3, 300*time.Millisecond
	}
	wanted := strings.Split(*only, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("-only: there is no group %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	if err := b.run(slices.DeleteFunc(groups, func(g group) bool { return !slices.Contains(wanted, g.name) })); err != nil {
		log.Fatal(err)
	}
}

// run prints each group's rows as soon as they are measured.
func (b *bench) run(selected []group) (err error) {
	if b.programs, err = findPrograms(selected); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "toolgate-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	fmt.Print(b.setting(), "\n\n", tableHead)
	done := make(chan error, 1)
	go func() { done <- b.measure(selected) }()
	select {
	case err := <-done:
		return err
	case <-b.ctx.Done():
		return context.Cause(b.ctx)
	}
}

func (b *bench) measure(selected []group) (err error) {
	pinned := false
	for _, g := range selected {
		if len(g.programs) > 0 && !pinned {
			if b.serverCPU, err = splitCores(); err != nil {
				return err
			}
			pinned = true
		}
		rows, err := g.measure(b)
		if err != nil {
			return fmt.Errorf("%s: %w", g.name, err)
		}
		for _, r := range rows {
			fmt.Println(r)
		}
	}
	return nil
}
