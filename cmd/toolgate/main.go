// Toolgate decides the tool calls of AI agents. docs/cli.md describes the commands.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/policies"
)

// exitStatus is an error that ends a command which has already said why.
type exitStatus int

const (
	// exitRefused is a stopped call, a failed test or an invalid policy.
	exitRefused exitStatus = 1
	// exitFailed is anything else that went wrong.
	exitFailed exitStatus = 2
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// orNil is the error that ends a command with this status.
func (s exitStatus) orNil() error {
	if s == 0 {
		return nil
	}
	return s
}

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// rootCommand has at least the command that args name.
func rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:               "toolgate",
		Short:             "Toolgate decides the tool calls of AI agents against a policy.",
		Example:           "  toolgate init support\n  toolgate decide --policy policy.yaml payment.refund '{\"amount_cents\": 250000}'\n  toolgate serve --policy policy.yaml",
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: readEnvironment,
	}
	// The hook starts for every call of an agent, so it is spared the other commands.
	if root.AddCommand(hookCommand()); len(args) == 0 || args[0] != "hook" {
		root.AddCommand(
			serveCommand(),
			checkCommand(),
			testCommand(),
			decideCommand(),
			replayCommand(),
			approvalsCommand(),
			eventsCommand(),
			policiesCommand(),
			keysCommand(),
			backupCommand(),
			restoreCommand(),
			auditCommand(),
			mcpProxyCommand(),
			initCommand(),
			presetsCommand(),
			schemaCommand(),
			versionCommand(),
		)
	}
	describeEnvironment(root)
	root.SetFlagErrorFunc(flagError)
	return root
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand(args)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	for _, message := range policies.Messages(err) {
		if cmd == root { // Cobra's suggestion of a command has several lines.
			message = strings.Join(strings.Fields(message), " ")
		}
		printLine(stderr, "toolgate: %s", message)
	}
	return int(statusOf(err))
}

// statusOf tells an invalid policy from other failures.
func statusOf(err error) exitStatus {
	_, invalid := errors.AsType[engine.Problems](err)
	_, clash := errors.AsType[*policies.NameClashError](err)
	if invalid || clash {
		return exitRefused
	}
	return exitFailed
}
