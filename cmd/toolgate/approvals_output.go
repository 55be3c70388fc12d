package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/types/known/timestamppb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/terminal"
)

const (
	statePrefix = "APPROVAL_STATE_"
	// maxCellRunes is where a list cuts a cell. Only show has the whole call.
	maxCellRunes = 60
	// maxIndentedBytes bounds the arguments that are indented, which can make deep ones a hundred times as long.
	maxIndentedBytes = 64 << 10
)

func stateName(a *toolgatev1.Approval) string {
	return strings.ToLower(strings.TrimPrefix(a.GetState().String(), statePrefix))
}

func timeText(at *timestamppb.Timestamp) string {
	if at == nil {
		return ""
	}
	return at.AsTime().Format(time.RFC3339)
}

// readableArguments undoes needless escapes, behind which "\u0072m" would hide "rm". Numbers and order stay as sent.
func readableArguments(a *toolgatev1.Approval, indent bool) string {
	arguments := jsontext.Value(a.GetArgumentsJson())
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true)}
	if indent && len(arguments) <= maxIndentedBytes {
		options = append(options, jsontext.WithIndent("  "))
	}
	if arguments.Format(options...) != nil {
		return a.GetArgumentsJson()
	}
	return string(arguments)
}

// printApproval prints all of a hold. Its warnings come last, where long arguments cannot push them out of sight.
func printApproval(out io.Writer, a *toolgatev1.Approval) {
	printLine(out, "%s %s: %s", stateName(a), a.GetToolName(), a.GetReason())
	for _, detail := range [][2]string{
		{"approval id", a.GetApprovalId()},
		{"key", strings.TrimSpace(a.GetKeyName() + " " + a.GetKeyId())},
		{"agent", a.GetAgentId()},
		{"run", a.GetRunId()},
		{"policy", a.GetPolicy() + " " + a.GetPolicyVersion()},
		{"rule", a.GetRuleLabel()},
		{"risk factors", strings.Join(a.GetRiskFactors(), ", ")},
		{"created", timeText(a.GetCreatedAt())},
		{"expires", timeText(a.GetExpiresAt())},
		{"resolved", timeText(a.GetResolvedAt())},
		{"reviewer", a.GetReviewer()},
		{"comment", a.GetComment()},
		{"finished", timeText(a.GetFinishedAt())},
	} {
		if detail[1] != "" {
			printLine(out, "  %-13s %s", detail[0], detail[1])
		}
	}
	label := "arguments"
	for line := range strings.SplitSeq(readableArguments(a, true), "\n") {
		printLine(out, "  %-13s %s", label, line)
		label = ""
	}
	if a.GetArgumentsMasked() {
		printLine(out, "The hold is finished, so secrets in its arguments are masked.")
	}
	if a.GetRuleChanged() {
		printLine(out, "Warning: the rule has changed since this call was held.")
	}
	if a.GetReopened() {
		printLine(out, "Warning: the store may have lost writes after an earlier approval, under which this call may have run.")
	}
}

// summary is a hold's id, state, key, tool and the start of its arguments, each safe to print.
func summary(a *toolgatev1.Approval) []string {
	state := stateName(a)
	if a.GetRuleChanged() {
		state += " (rule changed)"
	}
	if a.GetReopened() {
		state += " (reopened)"
	}
	return cutCells(a.GetApprovalId(), state, cmp.Or(a.GetKeyName(), "-"), a.GetToolName(), readableArguments(a, false))
}

// cutCells makes cells short, and safe to print.
func cutCells(cells ...string) []string {
	for i, cell := range cells {
		if start := fmt.Sprintf("%.*s", maxCellRunes, cell); start != cell {
			cell = start + "…"
		}
		cells[i] = terminal.Safe(cell)
	}
	return cells
}

func printApprovalRow(table io.Writer, a *toolgatev1.Approval, first bool) {
	if first {
		fmt.Fprintln(table, "CREATED\tID\tSTATE\tKEY\tTOOL\tARGUMENTS")
	}
	fmt.Fprintln(table, timeText(a.GetCreatedAt())+"\t"+strings.Join(summary(a), "\t"))
}

func printApprovalChange(out io.Writer, a *toolgatev1.Approval) {
	fmt.Fprintln(out, timeText(cmp.Or(a.GetFinishedAt(), a.GetResolvedAt(), a.GetCreatedAt()))+"  "+strings.Join(summary(a), "  "))
}
