package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/toolgate/toolgate/internal/testenv"
)

func TestReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands and flags\n\nThis page is generated from the program. [The command line](cli.md) has the conventions.\n" +
		"Every flag has [a variable](cli.md#variables), which `--help` names.\n\nA command that is marked *remote* also takes these flags:\n")
	common := &cobra.Command{}
	new(remote).addFlags(common)
	describeFlags(&page, common.Flags(), func(*pflag.Flag) bool { return true })

	var describe func(cmd *cobra.Command)
	describe = func(cmd *cobra.Command) {
		isRemote := cmd.Flag("server-ca") != nil
		if cmd.HasParent() && (cmd.HasAvailableFlags() || !cmd.HasSubCommands()) {
			fmt.Fprintf(&page, "\n## `%s`\n\n%s.", strings.TrimSuffix(cmd.UseLine(), " [flags]"), cmd.Short)
			page.WriteString(map[bool]string{true: " *Remote.*\n", false: "\n"}[isRemote])
			describeFlags(&page, cmd.LocalFlags(), func(flag *pflag.Flag) bool {
				shared := common.Flag(flag.Name)
				return !isRemote || shared == nil || flag.Name != "server" && shared.DefValue != flag.DefValue
			})
		}
		for _, child := range cmd.Commands() {
			describe(child)
		}
	}
	describe(rootCommand(nil))
	testenv.Generated(t, "docs/reference.md", page.String())
}

func describeFlags(page *strings.Builder, flags *pflag.FlagSet, wanted func(*pflag.Flag) bool) {
	head := "\n| Flag | Default | Meaning |\n|---|---|---|\n"
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || !wanted(flag) {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		usage, _, _ = strings.Cut(usage, " [$")
		standard := "`" + flag.DefValue + "`"
		if slices.Contains([]string{"", "false", "[]", "0", "0s"}, flag.DefValue) {
			standard = ""
		}
		name := strings.TrimSpace("--" + flag.Name + " " + strings.ToUpper(value))
		fmt.Fprintf(page, "%s| `%s` | %s | %s |\n", head, name, standard, strings.NewReplacer("|", `\|`, "*", `\*`).Replace(usage))
		head = ""
	})
}
