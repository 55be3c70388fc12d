package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/bench/workload"
)

// oneRuleRego shows what OPA costs with next to no policy.
const oneRuleRego = "package hook\n\ndefault allowed := false\n\nallowed if not contains(object.get(input.tool_input, \"command\", \"\"), \"rm -rf\")\n"

// hookRows times whole processes, on this process's core.
func hookRows(b *bench) ([]row, error) {
	b, err := b.withCopies("toolgate", "opa")
	if err != nil {
		return nil, err
	}
	rows, err := b.eachAgentCall((*bench).hookAgainstOneRule)
	for _, size := range []int{10, 100, 1000} {
		some, errSize := b.hookOnSameRules(workload.Mixed(b.seed, size))
		rows, err = append(rows, some...), errors.Join(err, errSize)
	}
	return rows, err
}

func (b *bench) hookAgainstOneRule(s *server, c agentCall) ([]row, error) {
	payload := hookPayload(c.hookTool, c.arguments)
	opa, err := b.opaEval(s, "one rule", "hook", oneRuleRego, payload)
	if err != nil {
		return nil, err
	}
	return b.timeHook(s, "`autonomy: tight`, "+c.name, "tight.yaml", payload, c.hookGoal, opa)
}

func (b *bench) hookOnSameRules(w workload.Workload) ([]row, error) {
	t, err := newTraffic(w)
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	s := f.toolgate(policyFile, t.JSON())
	if f.err != nil {
		return nil, f.err
	}
	call := t.Calls[slices.Index(t.allowed, true)]
	var peers []contender
	for _, encoding := range t.ServedEncodings() {
		opa, err := b.opaEval(s, string(encoding), string(encoding), t.Rego(encoding), workload.RegoInput(call))
		if err != nil {
			return nil, err
		}
		peers = append(peers, opa)
	}
	name := fmt.Sprintf("the same %s rules", thousands(len(w.Rules)))
	return b.timeHook(s, name, policyFile, hookPayload(call.Tool, call.Arguments), atMost(0.5), peers...)
}

func hookPayload(tool, arguments string) string {
	return `{"session_id":"s1","transcript_path":"/t.jsonl","cwd":"/repo","permission_mode":"default",` +
		`"hook_event_name":"PreToolUse","tool_name":"` + tool + `","tool_input":` + arguments + `,"tool_use_id":"toolu_1"}`
}

func (b *bench) opaEval(s *server, name, regoPackage, rego, input string) (contender, error) {
	file := filepath.Join(s.dir, regoPackage+".rego")
	return b.oneShot(s, "opa eval, "+name, input, "true\n", "opa", "eval", "--stdin-input", "--data", file, "--format", "raw", "data."+regoPackage+".allowed"),
		os.WriteFile(file, []byte(rego), 0o600)
}

// timeHook sets the hook, with the server and with the server's policy file, beside the fastest of the peers.
func (b *bench) timeHook(s *server, name, file, payload string, g goal, peers ...contender) ([]row, error) {
	times, err := b.interleave(append([]contender{
		b.oneShot(s, "hook", payload, "", "toolgate", "hook", "claude-code", "--server", s.address),
		b.oneShot(s, "hook", payload, "", "toolgate", "hook", "claude-code", "--policy", filepath.Join(s.dir, file)),
	}, peers...)...)
	if err != nil {
		return nil, err
	}
	for i := range times {
		times[i].value /= 1000
	}
	var rows []row
	for i, way := range []string{"with a server", "with --policy"} {
		rows = append(rows, row{name: "The hook from start to exit, " + name + ": " + way, unit: "ms", ours: times[i], theirs: best(times[2:]), goal: g})
	}
	return rows, nil
}

// oneShot checks that the program prints exactly what is wanted.
func (b *bench) oneShot(s *server, name, input, want, program string, args ...string) contender {
	return b.timeEach(name, func() error {
		cmd := exec.CommandContext(b.ctx, b.programs[program], args...)
		cmd.Env, cmd.Stdin = []string{"HOME=" + s.dir, "TOOLGATE_KEY=" + s.agentKey}, strings.NewReader(input)
		output, err := cmd.CombinedOutput()
		if err != nil || string(output) != want {
			return errors.Join(err, fmt.Errorf("it printed %q", output))
		}
		return nil
	})
}
