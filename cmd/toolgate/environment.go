package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The commands that review or manage have variables of their own, so that an agent's
// TOOLGATE_RUN_ID filters no list, and its TOOLGATE_POLICY_NAME binds no key.
var (
	withOwnVariables = []string{"approvals", "audit", "events", "init", "keys", "policies", "replay"}
	// sharedFlags mean the same to every command.
	sharedFlags = []string{"server", "server-ca", "client-cert", "client-key", "timeout", "json"}
)

// variableOf names a flag's variable: TOOLGATE_TLS_CERT for serve --tls-cert, and TOOLGATE_EVENTS_RUN_ID for events list --run-id.
func variableOf(cmd *cobra.Command, flag *pflag.Flag) string {
	name := flag.Name
	// The subcommands of init write the hook's flags, and so read its variables.
	family, _, _ := strings.Cut(strings.TrimPrefix(cmd.CommandPath(), "toolgate "), " ")
	if slices.Contains(withOwnVariables, family) && cmd.Parent().Name() != "init" && !slices.Contains(sharedFlags, name) {
		name = family + "-" + name
	}
	return "TOOLGATE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// readEnvironment gives each flag that is not on the command line the value of
// its variable. Such a flag stays unchanged in pflag's eyes. Lists are split at commas.
func readEnvironment(cmd *cobra.Command, _ []string) error {
	var failures []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		variable := variableOf(cmd, flag)
		value := os.Getenv(variable)
		if value == "" || flag.Changed || flag.Name == "help" {
			return
		}
		var err error
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			err = list.Replace(splitList(value))
		} else {
			err = flag.Value.Set(value)
		}
		if err != nil {
			failures = append(failures, valueError(variable, flag, value, err))
		}
	})
	return errors.Join(failures...)
}

func splitList(value string) (items []string) {
	for item := range strings.SplitSeq(value, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// describeEnvironment adds each flag's variable to its help.
func describeEnvironment(cmd *cobra.Command) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage += " [$" + variableOf(cmd, flag) + "]" })
	for _, child := range cmd.Commands() {
		describeEnvironment(child)
	}
}
