package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/bench/workload"
)

// input is a workload under the name that the tables give it.
type input struct {
	name string
	workload.Workload
}

// inputs leaves out the recorded calls when they are absent.
func (b *bench) inputs() ([]input, error) {
	small := workload.Mixed(b.seed, 10)
	inputs := []input{
		{"200 B", small},
		{"16 KB", small.WithDocuments(b.seed, 16<<10, 2*batchSize)},
		{"1 MB", small.WithDocuments(b.seed, 1e6, 10)},
		{"200 B, 10,000 rules", workload.Mixed(b.seed, 10_000)},
	}
	recorded, err := workload.Recorded(b.dataDir)
	if errors.Is(err, fs.ErrNotExist) {
		return inputs, nil
	}
	return append(inputs, input{fmt.Sprintf("%s recorded calls, %d rules", thousands(len(recorded.Calls)), len(recorded.Rules)), recorded}), err
}

// The lines of the table of interfaces that are not Toolgate's.
const (
	floorLine  = "An empty grpc-go handler"
	opaLine    = "OPA, REST"
	cerbosLine = "Cerbos, gRPC"
)

// ownLines are Toolgate's interfaces. All but one speak plain text.
var ownLines = []struct {
	name  string
	route func(*traffic, *server) *route
	tls   bool
}{
	{"Batch of 32", (*traffic).batch, false},
	{"Stream", (*traffic).stream, false},
	{"Unary gRPC", (*traffic).unary, false},
	{"Unary gRPC, TLS", (*traffic).unary, true},
	{"Envoy ext_authz", (*traffic).extAuthz, false},
	{"Connect JSON", (*traffic).connect, false},
	{"Screen a reply", (*traffic).screen, false},
}

// column is the cost of one input on each line that takes it.
type column map[string]figure

func interfaceTable(b *bench) (string, error) {
	inputs, err := b.inputs()
	if err != nil {
		return "", err
	}
	head, columns := []string{"Server CPU a decision, in µs (times better than OPA)"}, []column{}
	for i, in := range inputs {
		c, failure := b.measureColumn(in.Workload, i == 0)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", in.name, failure))
		}
		head, columns = append(head, in.name), append(columns, c)
	}
	lines := []string{tableLine(head...), strings.Repeat("|---", len(head)) + "|"}
	var names []string
	for _, line := range ownLines {
		names = append(names, line.name)
	}
	for _, name := range append(names, floorLine, opaLine, cerbosLine) {
		cells := []string{name}
		for _, c := range columns {
			cells = append(cells, c.cell(name))
		}
		lines = append(lines, tableLine(cells...))
	}
	if b.chartFile != "" && columns[0] != nil {
		err = errors.Join(err, os.WriteFile(b.chartFile, chart(columns[0], names, []string{opaLine, cerbosLine}), 0o644))
	}
	return strings.Join(lines, "\n"), err
}

func (c column) cell(line string) string {
	cost, ok := c[line]
	switch {
	case !ok:
		return ""
	case line == opaLine:
		cost.note = strings.TrimPrefix(cost.name, "OPA, ")
	case line == floorLine, line == cerbosLine:
		cost.note = ""
	default:
		cost.note = threeDigits(c[opaLine].value/cost.value) + "x"
	}
	return cost.format("")
}

func (b *bench) measureColumn(w workload.Workload, withCerbos bool) (column, error) {
	t, err := newTraffic(w)
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	servers := map[bool]*server{false: f.toolgate(policyFile, t.JSON()), true: f.toolgateWithTLS(policyFile, t.JSON())}
	floor, opa := f.floor(), f.opa(w, quiet)
	var cerbos *server
	if withCerbos {
		cerbos = f.cerbos(w, quiet)
	}
	if f.err != nil {
		return nil, f.err
	}
	lines, own := map[string][]*route{floorLine: {t.floor(floor)}}, []*route{}
	for _, line := range ownLines {
		if r := line.route(t, servers[line.tls]); len(r.Requests) > 0 { // 32 of the largest calls fit no message
			lines[line.name], own = []*route{r}, append(own, r)
		}
	}
	if withCerbos {
		lines[cerbosLine] = []*route{t.cerbos(cerbos)}
	}
	if lines[opaLine], err = b.shortlist(t.opa(opa)); err != nil {
		return nil, err
	}
	cost, err := b.briefly().cpuCosts(slices.Concat(own, lines[floorLine], lines[opaLine], lines[cerbosLine]))
	if err == nil {
		err = allStored(own...)
	}
	if err != nil {
		return nil, err
	}
	c := column{}
	for name, routes := range lines {
		c[name] = cost(routes...)
	}
	return c, nil
}
