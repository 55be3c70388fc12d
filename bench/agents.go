package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/toolgate/toolgate/bench/workload"
	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	tightPolicy    = "autonomy: tight\n"
	shellArguments = `{"command":"git status --short && go test ./... | tail -20","description":"Run the tests"}`
)

// agentCall is a call of a coding agent. Only the shell call has targets.
type agentCall struct {
	name, hookTool, mcpTool, arguments string
	hookGoal, proxyGoal                goal
}

func (b *bench) agentCalls() []agentCall {
	write := func(name string, size int) agentCall {
		arguments := workload.ToJSON(map[string]string{"file_path": "/repo/notes.md", "content": workload.Document(b.seed, size)})
		return agentCall{name, "Write", "write_file", arguments, goal{share: true}, goal{share: true}}
	}
	return []agentCall{{"a shell command", "Bash", "exec", shellArguments, atMost(0.5), atMost(2)}, write("a 16 KB file", 16<<10), write("a 1 MB file", 1e6)}
}

// eachAgentCall serves `autonomy: tight` while it gets the rows of each call.
func (b *bench) eachAgentCall(measure func(*bench, *server, agentCall) ([]row, error)) (rows []row, err error) {
	f := fleet{bench: b}
	defer f.stop()
	s := f.toolgate("tight.yaml", []byte(tightPolicy))
	if f.err != nil {
		return nil, f.err
	}
	for _, call := range b.agentCalls() {
		some, err := measure(b, s, call)
		if err != nil {
			return rows, fmt.Errorf("%s: %w", call.name, err)
		}
		rows, b = append(rows, some...), b.briefly()
	}
	return rows, nil
}

func proxyRows(b *bench) ([]row, error) { return b.eachAgentCall((*bench).timeProxy) }

// timeProxy times one call after another, as an agent makes them. The proxy and the
// MCP server share this process's core, so that they are placed as the Decide client is.
func (b *bench) timeProxy(s *server, c agentCall) ([]row, error) {
	conn, err := toolgate.Endpoint{Server: s.address, Key: s.agentKey}.Dial()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	decisions := toolgatev1.NewDecisionServiceClient(conn)
	contenders := []contender{b.timeEach("a Decide round trip", func() error {
		answer, err := decisions.Decide(b.ctx, &toolgatev1.DecideRequest{ToolName: "shell." + c.mcpTool, ArgumentsJson: c.arguments})
		if err == nil && !answer.GetAllowed() {
			err = errors.New(answer.GetReason())
		}
		return err
	})}
	proxy := func(flags ...string) []string {
		return slices.Concat([]string{b.programs["toolgate"], "mcp-proxy", "--name", "shell"}, flags, []string{"--", b.programs["mcpfloor"]})
	}
	for _, command := range [][]string{{b.programs["mcpfloor"]}, proxy("--server", s.address), proxy("--policy", filepath.Join(s.dir, "tight.yaml"))} {
		call, stop, err := b.startMCP(command, s.agentKey, c)
		if err != nil {
			return nil, err
		}
		defer stop()
		contenders = append(contenders, b.timeEach(filepath.Base(command[0]), call))
	}
	times, err := b.interleave(contenders...)
	if err != nil {
		return nil, err
	}
	added := func(name string, through figure) row {
		note := fmt.Sprintf("%s with it, %s without", threeDigits(through.value), threeDigits(times[1].value))
		return row{name: "Time that the MCP proxy adds to " + c.name + ": " + name, unit: "µs", ours: figure{value: through.value - times[1].value, note: note}, theirs: times[0], goal: c.proxyGoal}
	}
	return []row{added("with a server", times[2]), added("with --policy", times[3])}, nil
}

// startMCP returns a function that makes one call to a stdio server, and checks that the tool ran.
func (b *bench) startMCP(command []string, key string, c agentCall) (call func() error, stop func(), err error) {
	cmd := exec.CommandContext(b.ctx, command[0], command[1:]...)
	cmd.Env, cmd.SysProcAttr = []string{"TOOLGATE_KEY=" + key}, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	input, errIn := cmd.StdinPipe()
	output, errOut := cmd.StdoutPipe()
	if err := errors.Join(errIn, errOut, cmd.Start()); err != nil {
		return nil, nil, err
	}
	answers := bufio.NewReader(output)
	request := []byte(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"` + c.mcpTool + `","arguments":` + c.arguments + "}}\n")
	call = func() error {
		_, errWrite := input.Write(request)
		answer, errRead := answers.ReadSlice('\n')
		if !bytes.Contains(answer, []byte(`"text":"done"`)) {
			return errors.Join(errWrite, errRead, fmt.Errorf("the answer is %q", answer))
		}
		return nil
	}
	return call, func() { _, _ = input.Close(), cmd.Wait() }, nil
}

// timeEach repeats an action for one slice, and gives its median time in microseconds.
func (b *bench) timeEach(name string, action func() error) contender {
	return func() (figure, error) {
		var times []time.Duration
		for end := time.Now().Add(b.slice); len(times) < 5 || time.Now().Before(end); {
			start := time.Now()
			if err := action(); err != nil {
				return figure{name: name}, err
			}
			times = append(times, time.Since(start))
		}
		slices.Sort(times)
		return figure{name: name, value: microseconds(times[len(times)/2])}, nil
	}
}
