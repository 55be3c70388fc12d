package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	eventColumns = "TIME\tVERDICT\tTOOL\tRULE\tAGENT\tRUN\tARGUMENTS"
	runColumns   = "FIRST\tLAST\tRUN\tAGENT\tCALLS"
	toolColumns  = "TOOL\tPOLICY\tRULE\tLAST\tCALLS"
)

// pagedTable prints messages as rows under a heading, or as JSON.
type pagedTable struct {
	out     io.Writer
	columns string
	asJSON  bool
	rows    int
}

func (o *eventsOptions) newTable(cmd *cobra.Command, columns string) *pagedTable {
	return &pagedTable{out: cmd.OutOrStdout(), columns: columns, asJSON: o.asJSON}
}

// printRows takes cells that are safe to print.
func printRows[Message proto.Message](t *pagedTable, page []Message, cells func(Message) []string) error {
	table := tabwriter.NewWriter(t.out, 0, 0, 2, ' ', 0)
	for _, message := range page {
		if t.rows++; t.asJSON {
			if err := printMessage(t.out, message); err != nil {
				return err
			}
			continue
		}
		if t.rows == 1 {
			fmt.Fprintln(table, t.columns)
		}
		fmt.Fprintln(table, strings.Join(cells(message), "\t"))
	}
	return table.Flush()
}

func eventCells(e *toolgatev1.Event) []string {
	verdict := verdictName(e.GetVerdict())
	if e.GetShadowVerdict() != toolgatev1.Verdict_VERDICT_UNSPECIFIED {
		verdict = "would " + verdictName(e.GetShadowVerdict())
	}
	arguments := cmp.Or(e.GetArgumentsJson(), "-")
	if e.GetSurface() == toolgatev1.Surface_SURFACE_INBOUND {
		arguments = "(advertised)"
	}
	return cutCells(timeText(e.GetTime()), verdict, e.GetToolName(), cmp.Or(e.GetRuleLabel(), "("+e.GetReasonCode()+")"),
		cmp.Or(e.GetAgentId(), "-"), cmp.Or(e.GetRunId(), "-"), arguments)
}

func runCells(r *toolgatev1.Run) []string {
	return append(cutCells(timeText(r.GetFirstTime()), timeText(r.GetLastTime()), r.GetRunId(), cmp.Or(r.GetAgentId(), "-")), countsText(r.GetCounts()))
}

func toolCells(t *toolgatev1.Tool) []string {
	return append(cutCells(t.GetToolName(), cmp.Or(t.GetPolicy(), "-"), cmp.Or(t.GetRuleLabel(), "(not covered)"), timeText(t.GetLastTime())), countsText(t.GetCounts()))
}

func countsText(c *toolgatev1.VerdictCounts) string {
	names := []string{"allow", "audit", "deny", "sanitize", "pending_approval", "would deny", "would sanitize", "would pending_approval"}
	var parts []string
	for i, n := range []int64{
		c.GetAllow(), c.GetAudit(), c.GetDeny(), c.GetSanitize(), c.GetPendingApproval(), c.GetShadowDeny(), c.GetShadowSanitize(), c.GetShadowPendingApproval(),
	} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", names[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func printLoss(out io.Writer, loss *toolgatev1.Loss) {
	printLine(out, "toolgate: the record lacks %s from before %s", count(int(loss.GetCount()), "decision"), timeText(loss.GetTime()))
}
