package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/clients/hook"
)

// agentMargin is how much longer an agent waits for the hook than the hook runs, on a machine that is busy.
const agentMargin = 30 * time.Second

func initAgentCommands() []*cobra.Command {
	return []*cobra.Command{initAgentCommand(hook.ClaudeCode, "Claude Code"), initAgentCommand(hook.Codex, "Codex")}
}

func initAgentCommand(agent hook.Agent, title string) *cobra.Command {
	var o gateOptions
	var forUser bool
	cmd := &cobra.Command{
		Use:     string(agent),
		Short:   "Install the hook in " + title + "'s settings, keeping what they have",
		Example: "  toolgate init " + string(agent) + " --policy policy.yaml\n  toolgate init " + string(agent) + " --user --server 127.0.0.1:7411",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q needs a flag before it: --policy for a file, or --server for an address", args[0])
			}
			if err := o.settle(cmd); err != nil {
				return err
			}
			// A hook that cannot start would block every call.
			g, err := o.open(slog.New(slog.DiscardHandler))
			if err != nil {
				return err
			}
			g.close()
			entry, err := o.hookEntry()
			if err != nil {
				return err
			}
			path, err := agent.SettingsFile(forUser)
			if err == nil && !forUser {
				err = agent.CheckHooksRun()
			}
			if err != nil {
				return err
			}
			changed, err := agent.Install(path, entry)
			if err == nil {
				printNextSteps(cmd.OutOrStdout(), agent, path, changed, o.remote.address)
			}
			return err
		},
	}
	o.addFlags(cmd, hookTimeout, hookApprovalWait)
	cmd.Flags().BoolVar(&forUser, "user", false, "write the user's settings, for every project, in place of this folder's")
	return cmd
}

// hookEntry spells the policy or the server out, so that neither the agent's folder nor its variables choose another.
func (o *gateOptions) hookEntry() (entry hook.Entry, err error) {
	if entry.Program, err = ownPath(); err != nil {
		return entry, err
	}
	add := func(flag, value string) {
		if value != "" {
			entry.Flags = append(entry.Flags, flag, value)
		}
	}
	addFile := func(flag, path string) {
		if path != "" && err == nil {
			path, err = filepath.Abs(path)
			add(flag, path)
		}
	}
	for _, path := range o.policies {
		addFile("--policy", path)
	}
	if add("--server", o.remote.address); o.remote.address != "" {
		addFile("--server-ca", o.remote.ca)
		addFile("--client-cert", o.remote.cert)
		addFile("--client-key", o.remote.key)
	}
	add("--policy-name", o.scope.Policy)
	add("--agent-id", o.scope.AgentID)
	add("--timeout", o.remote.timeout.String())
	add("--approval-wait", o.approvalWait.String())
	entry.Timeout = o.hookLimit() + agentMargin
	return entry, err
}

// ownPath prefers the name on PATH, which a package manager keeps across upgrades.
func ownPath() (string, error) {
	running, err := os.Executable()
	if err != nil {
		return "", err
	}
	if named, err := exec.LookPath("toolgate"); err == nil && filepath.IsAbs(named) {
		a, _ := os.Stat(named)
		b, _ := os.Stat(running)
		if os.SameFile(a, b) {
			return named, nil
		}
	}
	return running, nil
}

func printNextSteps(out io.Writer, agent hook.Agent, path string, changed bool, server string) {
	if changed {
		printLine(out, "Installed the hook in %s. Next:", path)
	} else {
		printLine(out, "%s has the hook already, and is unchanged. To use it:", path)
	}
	if server != "" {
		printLine(out, "  Keep `toolgate serve` running at %s: while it is down, every call is blocked.", server)
		printLine(out, "  If it needs a key, start the agent with an agent's key in %s.", agentKeyVariable)
	}
	if agent == hook.Codex {
		printLine(out, "  Start Codex, open /hooks and trust the hook. Until you do, Codex skips it and no call is checked.")
	} else {
		printLine(out, "  Start a new session of Claude Code. /hooks shows the hook.")
	}
}
