package conformance

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// command asks a runner to make a client, and one call through it.
type command struct {
	// Options are the client's, by their Python names; times are in milliseconds.
	Options map[string]any `json:"options"`
	// Scope is the call's own policy and ids.
	Scope map[string]string `json:"scope"`
	// CostCents goes in that scope too.
	CostCents *int64 `json:"cost_cents" yaml:"cost_cents"`
	// Env is set while the command runs.
	Env map[string]string `json:"env"`

	Tool string `json:"tool"`
	// Arguments is JSON, which the runner turns into its language's values.
	Arguments string `json:"arguments"`
	// Add is a value to put among them: nan, function, cycle or 16MiB.
	Add string `json:"add"`
	// Raw sends the text as it is, on Surface, through the step beneath guard.
	Raw     bool               `json:"raw"`
	Surface toolgatev1.Surface `json:"surface"`

	StopAsResult bool `json:"stop_as_result" yaml:"stop_as_result"`
	// OnWait is what the agent does once its call is held: mutate its arguments, cancel, or close the client.
	OnWait string `json:"on_wait" yaml:"on_wait"`
}

// report is a runner's line: a hold that it is Waiting on, or else the end of a command.
type report struct {
	Waiting string `json:"waiting"`

	// Outcome is ran, a kind of stop, result (a stop given as one), cancelled or misconfigured.
	Outcome string `json:"outcome"`
	// Runs has the arguments of each run of the tool.
	Runs    []string `json:"runs"`
	Message string   `json:"message"`

	// These come from the decision in a stop or a permit.
	Verdict    toolgatev1.Verdict `json:"verdict"`
	ReasonCode string             `json:"reason_code"`
	RuleLabel  string             `json:"rule_label"`
}

// verdict is as a policy spells it, or empty if there is none.
func (r report) verdict() string {
	if r.Verdict == 0 {
		return ""
	}
	return strings.ToLower(strings.TrimPrefix(r.Verdict.String(), "VERDICT_"))
}

var runners = map[string]func(testing.TB) *exec.Cmd{
	"go": func(testing.TB) *exec.Cmd {
		return servertest.Command(must(os.Executable()), []string{goRunnerVariable + "=1"})
	},
	"python":       func(tb testing.TB) *exec.Cmd { return python(tb, pythonRunner(tb)) },
	"python-async": func(tb testing.TB) *exec.Cmd { return python(tb, pythonRunner(tb), "async") },
	"typescript":   func(tb testing.TB) *exec.Cmd { return node(tb, "clients/conformance/testdata/runner.mjs") },
}

func pythonRunner(tb testing.TB) string {
	return testenv.Repo(tb, "clients/conformance/testdata/runner.py")
}

// runner is a process that carries out commands, one at a time.
type runner struct {
	cmd      *exec.Cmd
	commands *json.Encoder
	reports  *json.Decoder
}

// forEachRunner runs a test for each client, side by side.
func forEachRunner(t *testing.T, test func(*testing.T, *runner)) {
	for name, prepare := range runners {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := prepare(t)
			cmd.Stderr = t.Output()
			r := &runner{cmd, json.NewEncoder(must(cmd.StdinPipe())), json.NewDecoder(must(cmd.StdoutPipe()))}
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
			test(t, r)
		})
	}
}

// carryOut returns the command's last report, and calls held at the first one of a wait.
func (r *runner) carryOut(t *testing.T, c command, held func(approvalID string)) report {
	t.Helper()
	defer time.AfterFunc(time.Minute, func() { _ = r.cmd.Process.Kill() }).Stop()
	if err := r.commands.Encode(c); err != nil {
		t.Fatalf("the runner has ended: %v", err)
	}
	for {
		var got report
		if err := r.reports.Decode(&got); err != nil {
			t.Fatalf("the runner has ended, or hung for a minute: %v", err)
		}
		if got.Waiting == "" {
			return got
		}
		if held != nil {
			held(got.Waiting)
			held = nil
		}
	}
}
