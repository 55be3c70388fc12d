package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// usageError is for a command that has too many or too few operands.
func usageError(cmd *cobra.Command) error { return fmt.Errorf("usage: %s", cmd.UseLine()) }

// operandsBetween stands in for Cobra's checks, which call a stray operand an unknown command.
func operandsBetween(fewest, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < fewest || len(args) > most {
			return usageError(cmd)
		}
		return nil
	}
}

// onlySubcommands checks the operands of a command that does nothing itself.
func onlySubcommands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	return fmt.Errorf("%s has no command %q: choose one of %s", cmd.Name(), args[0], strings.Join(names, ", "))
}

// flagError words a mistake in the flags.
func flagError(cmd *cobra.Command, err error) error {
	if cmd.HasSubCommands() { // The flag may be right, and belong to a misspelt subcommand.
		if err := cmd.ValidateArgs(cmd.Flags().Args()); err != nil {
			return err
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		err = valueError("--"+invalid.GetFlag().Name, invalid.GetFlag(), invalid.GetValue(), invalid.Unwrap())
	}
	return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
}

// valueError says what a flag takes, under its own name or its variable's.
func valueError(name string, flag *pflag.Flag, value string, cause error) error {
	var takes string
	switch kind := flag.Value.Type(); {
	case kind == "bool":
		takes = "true or false"
	case kind == "duration":
		takes = "a length of time such as 30s, 5m or 2h"
	case errors.Is(cause, strconv.ErrRange):
		return fmt.Errorf("%s cannot be %q: it is out of range", name, value)
	case strings.HasPrefix(kind, "int"):
		takes = "a whole number"
	case strings.HasPrefix(kind, "uint"):
		takes = "a whole number from 0"
	default:
		return fmt.Errorf("%s cannot be %q: %w", name, value, cause)
	}
	return fmt.Errorf("%s is %s, not %q", name, takes, value)
}
