package main

import (
	"embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
)

//go:embed starters
var starters embed.FS

// schemaFile is hidden, so that a folder of policies can hold it.
const schemaFile = ".toolgate.schema.json"

const starterFooter = `# Run these tests with "toolgate test", and see each rule's part in one call with "toolgate decide --explain".
`

func initCommand() *cobra.Command {
	var output string
	var fromEvents bool
	var past pastCalls
	cmd := &cobra.Command{
		Use:   "init [coding|support|data|devops]",
		Short: "Write a commented starter policy, with tests",
		Long: "Write a commented starter policy, with tests, for a coding (the default), support, data or DevOps agent.\n" +
			"With --from-events, draft an allow-list from the calls that a server or a file has seen.\nAn existing file is never replaced.",
		Example: "  toolgate init support\n  toolgate init devops --output policies/ops.yaml\n  toolgate init --from-events --since 7d",
		Args:    operandsBetween(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if fromEvents && len(args) > 0 {
				return errors.New("give either a kind of starter or --from-events")
			} else if fromEvents {
				return draftPolicy(cmd, &past, output)
			}
			for _, flag := range []string{"calls", "since", "policy-name", "server"} {
				if cmd.Flags().Changed(flag) {
					return fmt.Errorf("--%s goes with --from-events", flag)
				}
			}
			kind := strings.ToLower(append(args, "coding")[0])
			text, err := starters.ReadFile("starters/" + kind + ".yaml")
			if err != nil {
				return fmt.Errorf("there is no starter for %q: choose coding, support, data or devops; or claude-code or codex, to install a hook", kind)
			}
			if output == "-" {
				_, err := cmd.OutOrStdout().Write(text)
				return err
			}
			if err := writeStarter(output, string(text)); err != nil {
				return err
			}
			printLine(cmd.OutOrStdout(), "Wrote a policy for a %s agent to %s. Edit it, then:", kind, output)
			printLine(cmd.OutOrStdout(), "  toolgate test %s", output)
			printLine(cmd.OutOrStdout(), "  toolgate serve --policy %s", output)
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "policy.yaml", "the `file` to write; - is standard output")
	cmd.Flags().BoolVar(&fromEvents, "from-events", false, "draft an allow-list from the server's events, or from --calls")
	past.addFlags(cmd, "only the events of the policy of this `name`")
	cmd.AddCommand(initAgentCommands()...)
	return cmd
}

// writeStarter creates the policy, and beside it the schema that its first line points editors to.
func writeStarter(path, text string) error {
	if err := checkOutput(path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString("# yaml-language-server: $schema=" + schemaFile + "\n" + text + starterFooter)
	return errors.Join(err, file.Close(), os.WriteFile(filepath.Join(filepath.Dir(path), schemaFile), []byte(engine.Schema()), 0o644))
}

// checkOutput refuses a path to which a policy will not be written.
func checkOutput(path string) error {
	if strings.EqualFold(filepath.Ext(path), ".json") {
		return errors.New("a starter is YAML, for its comments: give --output a name that ends in .yaml")
	}
	if _, err := os.Lstat(path); err == nil && path != "-" {
		return fmt.Errorf("%s exists, and is left as it is: name another file with --output", path)
	}
	return nil
}
