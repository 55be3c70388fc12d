package main

import (
	"cmp"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

func printPolicies(out io.Writer, listed []*toolgatev1.Policy) error {
	rows := [][]string{{"NAME", "VERSION", "MODE", "AUTONOMY", "DEFAULT VERDICT", "RULES", "CHANGED", "BY"}}
	for _, p := range listed {
		name := p.GetName()
		if p.GetIsDefault() {
			name += " (default)"
		}
		verdict := strings.ToLower(strings.TrimPrefix(p.GetDefaultVerdict().String(), "VERDICT_"))
		rows = append(rows, []string{
			name, policyVersionText(p), policyMode(p), p.GetAutonomy(), verdict, strconv.Itoa(int(p.GetRuleCount())),
			timeText(p.GetUpdatedAt()), cmp.Or(p.GetFile(), p.GetUpdatedBy()),
		})
	}
	return printTable(out, rows)
}

func printHistory(out io.Writer, versions []*toolgatev1.Policy) error {
	rows := [][]string{{"VERSION", "MODE", "AUTONOMY", "CHANGED", "BY", "COMMENT"}}
	for _, p := range versions {
		rows = append(rows, []string{
			policyVersionText(p), policyMode(p), p.GetAutonomy(), timeText(p.GetUpdatedAt()), cmp.Or(p.GetFile(), p.GetUpdatedBy()), p.GetComment(),
		})
	}
	return printTable(out, rows)
}

func policyVersionText(p *toolgatev1.Policy) string {
	if p.GetFile() != "" {
		return "file"
	}
	return strconv.FormatInt(p.GetVersion(), 10)
}

func policyMode(p *toolgatev1.Policy) string {
	switch {
	case p.GetDeleted():
		return "deleted"
	case p.GetShadowMode():
		return "shadow"
	default:
		return "enforcing"
	}
}

func printChange(out io.Writer, before []*toolgatev1.Policy, p *toolgatev1.Policy) {
	outcome := "made as"
	if i := slices.IndexFunc(before, func(old *toolgatev1.Policy) bool { return old.GetName() == p.GetName() }); i >= 0 {
		if outcome = "changed to"; before[i].GetVersion() == p.GetVersion() {
			outcome = "unchanged at"
		}
	}
	state := policyMode(p) + ", " + count(int(p.GetRuleCount()), "rule")
	if p.GetAutonomy() != "" {
		state += ", autonomy " + p.GetAutonomy()
	}
	printLine(out, "%s: %s version %d (%s)", p.GetName(), outcome, p.GetVersion(), state)
}

// warnOfOpenings says what in a policy lets calls through unchecked.
func warnOfOpenings(out io.Writer, p *toolgatev1.Policy) {
	if p.GetShadowMode() {
		printLine(out, "warning: %s is in shadow mode: it blocks nothing, and only reports what it would have done", p.GetName())
	}
	policy, err := engine.LoadNamed(p.GetName(), []byte(p.GetDocument()))
	if err != nil { // The server is of another version.
		return
	}
	if policy.PassesUnmatched() {
		printLine(out, "warning: %s lets through calls that match no rule; default_verdict: deny would stop them", p.GetName())
	}
	if findings := policy.Findings(); len(findings) > 0 {
		printLine(out, "warning: %s has %s, which `toolgate check` explains. On line %d: %s",
			p.GetName(), count(len(findings), "finding"), findings[0].Line, findings[0].Message)
	}
}

// noteNewName is for a file that was meant to replace the default policy, and was stored beside it under its own name.
func noteNewName(out io.Writer, before *toolgatev1.ListPoliciesResponse, p *toolgatev1.Policy) {
	if !hasPolicy(before, p.GetName()) && hasPolicy(before, before.GetDefaultPolicy()) {
		printLine(out, "note: %s decides only the calls that name it, or whose key is bound to it; %s still decides the others", p.GetName(), before.GetDefaultPolicy())
	}
}

func hasPolicy(listed *toolgatev1.ListPoliciesResponse, name string) bool {
	return slices.ContainsFunc(listed.GetPolicies(), func(p *toolgatev1.Policy) bool { return p.GetName() == name })
}

func noteMissingDefault(out io.Writer, listed *toolgatev1.ListPoliciesResponse) {
	if !slices.ContainsFunc(listed.GetPolicies(), (*toolgatev1.Policy).GetIsDefault) {
		printLine(out, "note: calls that name no policy are denied, since the server's default policy is %q and there is none of that name", listed.GetDefaultPolicy())
	}
}

// printDocument gives a file or a pipe the exact text, and a terminal nothing that could steer it.
func printDocument(out io.Writer, document string) error {
	if !isTerminal(out) {
		_, err := io.WriteString(out, document)
		return err
	}
	for line := range strings.Lines(strings.TrimPrefix(document, "\uFEFF")) {
		printLine(out, "%s", strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "))
	}
	return nil
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
