package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// printReplay prints a report for a person. The policy is the one whose events were picked, if any.
func printReplay(out io.Writer, report *toolgatev1.ReplayReport, policy string) {
	headline := "Replayed " + count(int(report.GetCalls()), "call")
	if byPolicy := report.GetEventsByPolicy(); policy != "" {
		headline += " of the policy " + strconv.Quote(policy)
	} else if len(byPolicy) > 1 {
		headline += " of the policies " + listPolicies(byPolicy)
	}
	if report.GetFirstTime() != nil {
		headline += fmt.Sprintf(", from %s to %s", report.GetFirstTime().AsTime().Format(time.RFC3339), report.GetLastTime().AsTime().Format(time.RFC3339))
	}
	printLine(out, "%s.", headline)
	summary := fmt.Sprintf("%d changed, %d unchanged, %d not exact", report.GetChanged(), report.GetUnchanged(), report.GetNotExact())
	if n := report.GetNotCompared(); n > 0 {
		summary += fmt.Sprintf(", %d with no verdict to compare", n)
	}
	printLine(out, "%s.", summary)
	if n := report.GetRetries(); n > 0 {
		printLine(out, "Of the unchanged, %d only repeated a held call.", n)
	}
	if n := report.GetLost(); n > 0 {
		printLine(out, "The record has lost %s.", count(int(n), "decision"))
	}

	var changed, notCompared, notExact []*toolgatev1.ReplayGroup
	for _, group := range report.GetGroups() {
		switch {
		case group.GetNotExact():
			notExact = append(notExact, group)
		case group.GetBefore() == toolgatev1.Verdict_VERDICT_UNSPECIFIED:
			notCompared = append(notCompared, group)
		default:
			changed = append(changed, group)
		}
	}
	printGroups(out, "Changed:", changed)
	printGroups(out, "With no verdict to compare, the candidate gives:", notCompared)
	printGroups(out, "Not exact, since masked or cut arguments would be read; the new verdict is a guess:", notExact)
	printLine(out, "")
	printLine(out, "%s", holdsLine(report))
}

func printGroups(out io.Writer, title string, groups []*toolgatev1.ReplayGroup) {
	if len(groups) > 0 {
		printLine(out, "")
		printLine(out, "%s", title)
	}
	for _, group := range groups {
		move, noun := verdictName(group.GetAfter()), "call"
		if group.GetNotExact() {
			move += "?"
		}
		if group.GetBefore() != toolgatev1.Verdict_VERDICT_UNSPECIFIED {
			move = verdictName(group.GetBefore()) + " -> " + move
		}
		if group.GetSurface() == toolgatev1.Surface_SURFACE_INBOUND {
			noun = "advertised tool"
		}
		printLine(out, "  %s: %s, %s", groupCause(group), move, count(int(group.GetCalls()), noun))
		for _, example := range group.GetExamples() {
			where := example.GetDecisionId()
			if example.GetLine() > 0 {
				where = fmt.Sprint("line ", example.GetLine())
			}
			arguments := fmt.Sprintf("%.100s", example.GetArgumentsJson())
			if arguments != example.GetArgumentsJson() {
				arguments += "…"
			}
			printLine(out, "      %s  (%s)", strings.TrimSpace(example.GetToolName()+" "+arguments), where)
		}
	}
}

func groupCause(group *toolgatev1.ReplayGroup) string {
	switch label, code := group.GetRuleLabel(), group.GetReasonCode(); {
	case label == "" && code == engine.CodeDefaultVerdict:
		return "the default verdict"
	case label == "":
		return cmp.Or(code, "no rule")
	case code == "" || code == engine.CodeRuleMatched:
		return strconv.Quote(label)
	default:
		return strconv.Quote(label) + " (" + code + ")"
	}
}

func holdsLine(report *toolgatev1.ReplayReport) string {
	line := "Reviewers would get " + count(int(report.GetHolds()), "hold")
	if n := report.GetHoldsNotExact(); n > 0 {
		line += fmt.Sprintf(" (%d not exact)", n)
	}
	switch {
	case report.GetHolds() == 0:
		return line + "."
	case report.HoldsPerDay != nil:
		return line + fmt.Sprintf(", about %.1f a day.", report.GetHoldsPerDay())
	case report.GetFirstTime() == nil:
		return line + ". The calls have no times, so there is no daily rate."
	default:
		return line + ". The calls span under an hour, too little for a daily rate."
	}
}
