package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/toolgate/toolgate/bench/workload"
)

// cliRows compares whole processes that read a policy and a file of calls, and print each verdict.
func cliRows(b *bench) (rows []row, err error) {
	inputs, err := b.inputs()
	if err != nil {
		return nil, err
	}
	for i, in := range inputs {
		some, err := b.briefly().decideFile(in, i == 0)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", in.name, err)
		}
		rows = append(rows, some...)
	}
	return rows, nil
}

func (b *bench) decideFile(in input, withServer bool) ([]row, error) {
	t, err := newTraffic(in.Workload)
	if err != nil {
		return nil, err
	}
	const copies = 2
	var inputs []string
	for _, call := range t.Calls {
		inputs = append(inputs, workload.RegoInput(call))
	}
	files := map[string][]byte{
		policyFile:    t.JSON(),
		"calls.jsonl": bytes.Repeat(append(bytes.Join(encode(t.decide, protojson.Marshal), []byte("\n")), '\n'), copies),
		"calls.json":  []byte("[" + strings.Join(slices.Repeat(inputs, copies), ",") + "]"),
	}
	want := slices.Repeat(t.allowed, copies)
	decide := []string{b.programs["toolgate"], "decide", "--json", "--calls", "calls.jsonl"}
	contenders := []contender{b.timeCommand("Toolgate", want, `"allowed":true`, nil, append(decide, "--policy", policyFile))}
	for _, encoding := range t.ServedEncodings() {
		files[string(encoding)+".rego"] = []byte(t.Rego(encoding))
		query := fmt.Sprintf(`concat("\n", [json.marshal(allowed) | call := input[_]; allowed := data.%s.allowed with input as call])`, encoding)
		contenders = append(contenders, b.timeCommand("opa eval, "+string(encoding), want, "true", nil,
			[]string{b.programs["opa"], "eval", "--input", "calls.json", "--data", string(encoding) + ".rego", "--format", "raw", query}))
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(b.dir, name), text, 0o600); err != nil {
			return nil, err
		}
	}
	peers := len(contenders)
	if withServer {
		f := fleet{bench: b}
		defer f.stop()
		s := f.toolgate(policyFile, t.JSON())
		if f.err != nil {
			return nil, f.err
		}
		contenders = append(contenders, b.timeCommand("Toolgate", want, `"allowed":true`, s.agentEnvironment(), decide))
	}
	times, err := b.interleave(contenders...)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("`decide --calls` from start to exit, %s calls: %s", thousands(len(want)), in.name)
	rows := []row{{name: name, unit: "ms", ours: times[0], theirs: best(times[1:peers])}}
	if withServer {
		rows = append(rows, row{name: name + ", on a server", unit: "ms", ours: times[peers], theirs: rows[0].theirs})
	}
	return rows, nil
}

// timeCommand checks that the command prints a line for each call, with the word yes where the call is allowed.
func (b *bench) timeCommand(name string, allowed []bool, yes string, environment, command []string) contender {
	return func() (figure, error) {
		var output []byte
		took, err := timeOnce(name, func() (_ any, err error) {
			cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
			cmd.Dir, cmd.Env, cmd.Stderr = b.dir, append([]string{"HOME=" + b.dir}, environment...), os.Stderr
			if output, err = cmd.Output(); cmd.ProcessState.ExitCode() == 1 { // a stopped call
				err = nil
			}
			return nil, err
		})()
		var verdicts []bool
		for line := range bytes.Lines(output) {
			verdicts = append(verdicts, bytes.Contains(line, []byte(yes)))
		}
		if !slices.Equal(verdicts, allowed) {
			err = errors.Join(err, fmt.Errorf("its verdicts are not the engine's: %.200q", output))
		}
		return took, err
	}
}
