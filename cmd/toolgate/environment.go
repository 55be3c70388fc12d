package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// variableOf names a flag's variable: TOOLGATE_TLS_CERT for --tls-cert.
func variableOf(flag *pflag.Flag) string {
	return "TOOLGATE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

// readEnvironment gives each flag that is not on the command line the value of
// its variable. Such a flag stays unchanged in pflag's eyes. Lists are split at commas.
func readEnvironment(cmd *cobra.Command, _ []string) error {
	var failures []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		value := os.Getenv(variableOf(flag))
		if value == "" || flag.Changed || flag.Name == "help" {
			return
		}
		var err error
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			err = list.Replace(splitList(value))
		} else {
			err = flag.Value.Set(value)
		}
		if err != nil && flag.Value.Type() == "bool" {
			failures = append(failures, fmt.Errorf("%s is true or false, not %q", variableOf(flag), value))
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s is not a valid %s: %w", variableOf(flag), flag.Value.Type(), err))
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
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { flag.Usage += " [$" + variableOf(flag) + "]" })
	for _, child := range cmd.Commands() {
		describeEnvironment(child)
	}
}
