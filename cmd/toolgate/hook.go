package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/clients/hook"
)

// With the last second of hookLimit, these stay under 30 s, the shortest timeout that agents default to.
const hookTimeout, hookApprovalWait = 5 * time.Second, 20 * time.Second

// hookLimit is the longest that a hook runs.
func (o *gateOptions) hookLimit() time.Duration {
	return o.approvalWait + o.remote.timeout + time.Second
}

// endSignals ask a program to end.
var endSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

func hookCommand() *cobra.Command {
	var o gateOptions
	cmd := &cobra.Command{
		Use:   "hook claude-code|codex",
		Short: "Decide a coding agent's tool call, as its PreToolUse hook",
		Long:  "Decide a coding agent's tool call, as its PreToolUse hook. Any failure blocks the call, with exit status 2.\n`toolgate init claude-code` and `toolgate init codex` install it.",
		RunE: func(cmd *cobra.Command, args []string) error {
			err := runHook(cmd, &o, args)
			if err == nil {
				return nil
			}
			if _, decided := errors.AsType[hook.BlockedError](err); !decided {
				err = fmt.Errorf("toolgate: the call is blocked, since it could not be checked: %w", err)
			}
			printLine(cmd.ErrOrStderr(), "%s", strings.ReplaceAll(err.Error(), "\n", "; "))
			// An agent runs the call on any other status, that of an invalid policy included.
			return exitFailed
		},
	}
	o.addFlags(cmd, hookTimeout, hookApprovalWait)
	return cmd
}

func runHook(cmd *cobra.Command, o *gateOptions, args []string) error {
	agent := hook.Agent(strings.Join(args, " "))
	if agent != hook.ClaudeCode && agent != hook.Codex {
		return fmt.Errorf("the hook is for claude-code or codex, not %q", agent)
	}
	if err := o.settle(cmd); err != nil {
		return err
	}
	if o.scope.AgentID == "" {
		o.scope.AgentID = string(agent)
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()

	var answer []byte
	arrived, done := make(chan struct{}), make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("internal error: %v", cause)
			}
		}()
		var err error
		answer, err = decideHook(ctx, agent, o, cmd.InOrStdin(), arrived)
		done <- err
	}()
	// Reading a file or a pipe cannot be interrupted, so the limits are kept from outside.
	stalled, overdue := time.After(o.remote.timeout), time.After(o.hookLimit())
	// Catching signals starts two threads, which only a hook that has to wait pays for.
	waiting, signalled := time.After(20*time.Millisecond), make(chan os.Signal, 1)
	defer signal.Stop(signalled)
	for {
		select {
		case err := <-done:
			if err == nil && answer != nil {
				_, err = cmd.OutOrStdout().Write(answer)
			}
			return err
		case <-stalled:
			select {
			case <-arrived:
			default:
				return fmt.Errorf("the payload on standard input did not end within %v", o.remote.timeout)
			}
		case <-overdue:
			return fmt.Errorf("there was no decision within %v", o.hookLimit())
		case <-waiting:
			signal.Notify(signalled, endSignals...)
		case <-signalled:
			return errors.New("the hook was told to stop")
		}
	}
}

func decideHook(ctx context.Context, agent hook.Agent, o *gateOptions, input io.Reader, arrived chan<- struct{}) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, o.hookLimit()-time.Second)
	defer cancel()
	call, err := hook.ReadCall(input)
	if close(arrived); err != nil {
		return nil, err
	}
	call.Request.Policy, call.Request.AgentId = o.scope.Policy, o.scope.AgentID
	g, err := o.open(slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	defer func() { go g.close() }() // The agent need not wait for a goodbye to the server.
	return agent.Answer(ctx, &g.Gate, call)
}
