package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
)

func presetsCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "presets [NAME]",
		Short:     "List the presets, or print one as a policy file",
		Example:   "  toolgate presets block_destructive_shell > shell.yaml",
		Args:      operandsBetween(0, 1),
		ValidArgs: engine.PresetNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			text := []byte(strings.Join(engine.PresetNames(), "\n") + "\n")
			if len(args) == 1 {
				var ok bool
				if text, ok = engine.Preset(strings.ToLower(args[0])); !ok {
					return fmt.Errorf("there is no preset %q: choose %s", args[0], strings.Join(engine.PresetNames(), ", "))
				}
			}
			_, err := cmd.OutOrStdout().Write(text)
			return err
		},
	}
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of policy files, for editors",
		Example: "  toolgate schema > " + schemaFile,
		Args:    operandsBetween(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), engine.Schema())
			return err
		},
	}
}
