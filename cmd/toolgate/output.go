package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/internal/terminal"
)

// printLine prints one line for a person. Nothing in it can steer the terminal or start another line.
func printLine(out io.Writer, format string, args ...any) {
	_, _ = io.WriteString(out, terminal.Safe(fmt.Sprintf(format, args...))+"\n")
}

// printJSON prints one line for a program.
func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printMessage prints a message of the API as one line of its JSON.
func printMessage(out io.Writer, message proto.Message) error {
	text, err := protojson.Marshal(message)
	if err != nil {
		return err
	}
	return printJSON(out, json.RawMessage(text))
}

func printMessages[M proto.Message](out io.Writer, messages []M) error {
	for _, message := range messages {
		if err := printMessage(out, message); err != nil {
			return err
		}
	}
	return nil
}

// printTable prints rows for a person, as safely as printLine, with a dash for an empty cell.
func printTable(out io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = cmp.Or(terminal.Safe(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func addJSONFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON, one object a line")
}

// count gives "1 rule" or "2 rules".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
