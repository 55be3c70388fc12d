package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strings"
	"time"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// goRunnerVariable makes the test binary the Go client's runner.
const goRunnerVariable = "CONFORMANCE_GO_RUNNER"

var outcomes = map[error]string{
	toolgate.ErrBlocked: "blocked", toolgate.ErrApprovalPending: "pending", toolgate.ErrApprovalRejected: "rejected",
	toolgate.ErrApprovalExpired: "expired", toolgate.ErrUnavailable: "unavailable",
}

func say(r report) { _ = json.NewEncoder(os.Stdout).Encode(r) }

func serveCommands() {
	for commands := json.NewDecoder(os.Stdin); ; {
		var c command
		if commands.Decode(&c) != nil {
			return
		}
		for name, value := range c.Env {
			_ = os.Setenv(name, value)
		}
		say(carryOutInGo(c))
		for name := range c.Env {
			_ = os.Unsetenv(name)
		}
	}
}

func goConfig(options map[string]any) toolgate.Config {
	text := func(name string) string { value, _ := options[name].(string); return value }
	duration := func(name string) time.Duration { return time.Duration(options[name].(float64)) * time.Millisecond }
	config := toolgate.Config{
		Endpoint: toolgate.Endpoint{
			Server: text("server"), Key: text("key"), ServerCA: text("server_ca"), ClientCert: text("client_cert"), ClientKey: text("client_key"),
		},
		Scope:   toolgate.Scope{Policy: text("policy"), AgentID: text("agent_id"), RunID: text("run_id")},
		Timeout: duration("timeout_ms"), ApprovalWait: duration("approval_wait_ms"),
	}
	if config.ApprovalWait == 0 {
		config.ApprovalWait = toolgate.NoWait
	}
	return config
}

func goArguments(c command) (arguments map[string]any) {
	decoder := json.NewDecoder(strings.NewReader(c.Arguments))
	decoder.UseNumber()
	_ = decoder.Decode(&arguments) // A raw command's need not be JSON.
	if c.Add != "" {
		arguments["added"] = []any{map[string]any{"nan": math.NaN(), "function": say, "cycle": arguments, "16MiB": strings.Repeat("x", 16<<20)}[c.Add]}
	}
	return arguments
}

func carryOutInGo(c command) (r report) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	ctx = toolgate.WithScope(ctx, toolgate.Scope{Policy: c.Scope["policy"], AgentID: c.Scope["agent_id"], RunID: c.Scope["run_id"], CostCents: c.CostCents})
	arguments, config := goArguments(c), goConfig(c.Options)
	var client *toolgate.Client
	config.OnWait = func(progress toolgate.Progress) {
		switch c.OnWait {
		case "mutate":
			arguments["target"].(map[string]any)["env"] = "production"
		case "cancel":
			time.AfterFunc(50*time.Millisecond, cancel)
		case "close":
			time.AfterFunc(50*time.Millisecond, func() { _ = client.Close() })
		}
		say(report{Waiting: progress.Decision.GetApprovalId()})
	}
	client, err := toolgate.New(config)
	if err != nil {
		return report{Outcome: "misconfigured", Message: err.Error()}
	}
	defer client.Close()

	var permit toolgate.Permit
	guard := toolgate.Guard[map[string]any, string]
	if c.StopAsResult {
		guard = toolgate.GuardText
	}
	if !c.Raw {
		r.Message, err = guard(client, c.Tool, func(_ context.Context, given map[string]any) (string, error) {
			r.Runs = append(r.Runs, string(must(json.Marshal(given))))
			return "", nil
		})(ctx, arguments)
	} else if permit, err = client.Authorize(ctx, &toolgatev1.DecideRequest{ToolName: c.Tool, ArgumentsJson: c.Arguments, Surface: c.Surface}, nil); err == nil {
		r.Runs = []string{permit.ArgumentsJSON}
	}

	decision := permit.Decision
	switch stop, stopped := errors.AsType[*toolgate.Stop](err); {
	case errors.Is(err, context.Canceled):
		r.Outcome = "cancelled"
	case stopped:
		r.Outcome, r.Message, decision = outcomes[stop.Kind], stop.Message, stop.Decision
	case r.Message != "":
		r.Outcome = "result"
	default:
		r.Outcome = "ran"
	}
	r.Verdict, r.ReasonCode, r.RuleLabel = decision.GetVerdict(), decision.GetReasonCode(), decision.GetRuleLabel()
	return r
}
