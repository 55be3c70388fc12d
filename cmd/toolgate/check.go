package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/policies"
)

func checkCommand() *cobra.Command {
	var asJSON, strict bool
	cmd := &cobra.Command{
		Use:   "check FILE|FOLDER...",
		Short: "Report the errors and likely mistakes in policies",
		Args:  needPolicies,
		RunE: func(cmd *cobra.Command, paths []string) error {
			out := cmd.OutOrStdout()
			files, status := loadFiles(paths)
			for _, file := range files {
				if !asJSON {
					file.printErrors(out)
				}
			}
			for _, file := range files {
				report := file.check()
				if strict && len(report.Findings) > 0 {
					status = max(status, exitRefused)
				}
				if asJSON {
					if err := printJSON(out, report); err != nil {
						return err
					}
				} else if file.err == nil {
					file.printFindings(out, report.Findings, strict)
				}
			}
			return status.orNil()
		},
	}
	cmd.Flags().BoolVar(&strict, "strict", false, "exit with status 1 if there are findings")
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func needPolicies(cmd *cobra.Command, paths []string) error {
	if len(paths) == 0 {
		return fmt.Errorf("name a policy file or folder: %s policy.yaml", cmd.CommandPath())
	}
	return nil
}

// policyFile holds a policy or an error.
type policyFile struct {
	path   string
	policy *engine.Policy
	err    error
}

// policyFilesIn lists the files that a path names, of which there must be one.
func policyFilesIn(path string) ([]string, error) {
	members, _, err := policies.List(path)
	if err == nil && len(members) == 0 {
		err = fmt.Errorf("%s: there is no .json, .yaml or .yml file directly in this folder", path)
	}
	return members, err
}

// loadFiles compiles every file that the paths name, and gives the status of the
// worst failure. Two files in one folder may not share a name, as `serve` would refuse the folder.
func loadFiles(paths []string) (files []policyFile, status exitStatus) {
	for _, path := range paths {
		members, err := policyFilesIn(path)
		if err != nil {
			files = append(files, policyFile{path: path, err: err})
		}
		holders := map[string]string{}
		for _, member := range members {
			policy, err := policies.LoadFile(member)
			if err == nil {
				if first, taken := holders[policy.Name()]; taken {
					policy, err = nil, &policies.NameClashError{Name: policy.Name(), First: first, Second: member}
				} else {
					holders[policy.Name()] = member
				}
			}
			files = append(files, policyFile{path: member, policy: policy, err: err})
		}
	}
	for _, file := range files {
		if file.err != nil {
			status = max(status, statusOf(file.err))
		}
	}
	return files, status
}

func (f policyFile) printErrors(out io.Writer) {
	if f.err != nil {
		for _, message := range policies.Messages(f.err) {
			printLine(out, "%s", message)
		}
	}
}

func (f policyFile) printFindings(out io.Writer, findings []findingReport, strict bool) {
	for _, finding := range findings {
		printLine(out, "%s:%d:%d: warning: %s [%s]", f.path, finding.Line, finding.Column, finding.Message, finding.Code)
		if finding.Call != nil {
			printLine(out, "  try: %s", finding.Call.Command)
			printLine(out, "  got: %s", f.outcome(finding.Call))
		}
		printLine(out, "  fix: %s", finding.Fix)
	}
	state, note := "ok", ""
	if len(findings) > 0 {
		note = ", with warnings"
		if strict {
			state = "failed"
		}
	}
	parts, limits := count(len(f.policy.Rules()), "rule"), map[string]int{}
	for _, limit := range f.policy.Limits() {
		limits[limit.Kind]++
	}
	for _, kind := range []string{engine.KindBudget, engine.KindSequence} {
		if limits[kind] > 0 {
			parts += ", " + count(limits[kind], kind)
		}
	}
	printLine(out, "%s: %s: policy %s, %s%s", f.path, state, f.policy.Name(), parts, note)
}

func (f policyFile) outcome(d *callReport) string {
	text := d.Verdict.String() + ", by default"
	if d.RuleLabel != "" {
		text = fmt.Sprintf("%s, by %.80q", d.Verdict, d.RuleLabel)
	}
	if f.policy.ShadowMode() && !d.Verdict.Passes() {
		text += ", once shadow mode is off"
	}
	return text
}

// checkReport is what --json says of a file.
// loadReport is what loading a file showed.
type loadReport struct {
	File    string          `json:"file"`
	Valid   bool            `json:"valid"`
	Policy  string          `json:"policy,omitempty"`
	Version string          `json:"version,omitempty"`
	Rules   int             `json:"rules"`
	Errors  []problemReport `json:"errors"`
}

type checkReport struct {
	loadReport
	Findings []findingReport `json:"findings"`
}

type problemReport struct {
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

type findingReport struct {
	problemReport
	Call *callReport `json:"call,omitempty"`
}

// callReport is a finding's call, as a line of `decide --calls` has it, with its decision.
type callReport struct {
	ToolName      string         `json:"tool_name"`
	ArgumentsJSON string         `json:"arguments_json,omitempty"`
	Surface       string         `json:"surface"`
	Verdict       engine.Verdict `json:"verdict"`
	ReasonCode    string         `json:"reason_code"`
	RuleLabel     string         `json:"rule_label,omitempty"`
	Command       string         `json:"command"`
}

func (f policyFile) report() loadReport {
	report := loadReport{File: f.path, Valid: f.err == nil, Errors: []problemReport{}}
	if problems, ok := errors.AsType[engine.Problems](f.err); ok {
		for _, problem := range problems {
			report.Errors = append(report.Errors, reportProblem(problem))
		}
	} else if f.err != nil {
		report.Errors = []problemReport{{Message: f.err.Error()}}
	} else {
		report.Policy, report.Version, report.Rules = f.policy.Name(), f.policy.Version(), len(f.policy.Rules())
	}
	return report
}

func (f policyFile) check() checkReport {
	report := checkReport{f.report(), []findingReport{}}
	if f.err != nil {
		return report
	}
	for _, finding := range f.policy.Findings() {
		one := findingReport{problemReport: reportProblem(finding.Problem)}
		if call, d := finding.Call, finding.Decision; call.Tool != "" {
			one.Call = &callReport{call.Tool, call.Arguments, call.Surface.String(), d.Verdict, d.ReasonCode, d.RuleLabel(), decideLine(f.path, call)}
		}
		report.Findings = append(report.Findings, one)
	}
	return report
}

func reportProblem(p engine.Problem) problemReport {
	return problemReport{Line: p.Line, Column: p.Column, Code: p.Code, Message: p.Message, Fix: p.Fix}
}
