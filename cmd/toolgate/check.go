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
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "check FILE|FOLDER...",
		Short: "Report the errors and likely mistakes in policies",
		Args:  needPolicies,
		RunE: func(cmd *cobra.Command, paths []string) error {
			files, status := loadFiles(paths)
			if !asJSON {
				printChecks(cmd.OutOrStdout(), files)
				return status.orNil()
			}
			for _, file := range files {
				if err := printJSON(cmd.OutOrStdout(), file.report()); err != nil {
					return err
				}
			}
			return status.orNil()
		},
	}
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

// loadFiles compiles every file that the paths name, and gives the status of the
// worst failure. Two files in one folder may not share a name, as `serve` would refuse the folder.
func loadFiles(paths []string) (files []policyFile, status exitStatus) {
	for _, path := range paths {
		members, _, err := policies.List(path)
		if err == nil && len(members) == 0 {
			err = fmt.Errorf("%s: there is no .json, .yaml or .yml file directly in this folder", path)
		}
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

func printChecks(out io.Writer, files []policyFile) {
	for _, file := range files {
		file.printErrors(out)
	}
	for _, file := range files {
		if file.err != nil {
			continue
		}
		for _, finding := range file.policy.Findings() {
			finding.Message = "warning: " + finding.Message
			printLine(out, "%s", finding)
		}
		printLine(out, "%s: ok: policy %s, %s", file.path, file.policy.Name(), count(len(file.policy.Rules()), "rule"))
	}
}

// checkReport is what --json says of a file.
type checkReport struct {
	File     string          `json:"file"`
	Valid    bool            `json:"valid"`
	Policy   string          `json:"policy,omitempty"`
	Version  string          `json:"version,omitempty"`
	Rules    int             `json:"rules"`
	Errors   []problemReport `json:"errors"`
	Findings []problemReport `json:"findings"`
}

type problemReport struct {
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Code    string `json:"code,omitempty"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

func (f policyFile) report() checkReport {
	report := checkReport{File: f.path, Valid: f.err == nil, Errors: []problemReport{}, Findings: []problemReport{}}
	if problems, ok := errors.AsType[engine.Problems](f.err); ok {
		report.Errors = reportProblems(problems)
	} else if f.err != nil {
		report.Errors = []problemReport{{Message: f.err.Error()}}
	} else {
		report.Policy, report.Version, report.Rules = f.policy.Name(), f.policy.Version(), len(f.policy.Rules())
		for _, finding := range f.policy.Findings() {
			report.Findings = append(report.Findings, reportProblems([]engine.Problem{finding.Problem})...)
		}
	}
	return report
}

func reportProblems(problems []engine.Problem) []problemReport {
	reports := make([]problemReport, len(problems))
	for i, p := range problems {
		reports[i] = problemReport{Line: p.Line, Column: p.Column, Code: p.Code, Message: p.Message, Fix: p.Fix}
	}
	return reports
}
