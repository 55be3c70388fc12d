package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"
)

func testCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "test FILE|FOLDER...",
		Short: "Run the tests that policies hold",
		Args:  needPolicies,
		RunE: func(cmd *cobra.Command, paths []string) error {
			files, status := loadFiles(paths)
			for _, file := range files {
				report := runTests(file)
				if report.Failed > 0 {
					status = max(status, exitRefused)
				}
				if !asJSON {
					file.printErrors(cmd.OutOrStdout())
					report.print(cmd.OutOrStdout())
				} else if err := printJSON(cmd.OutOrStdout(), report); err != nil {
					return err
				}
			}
			return status.orNil()
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// testReport is the outcome of one file's tests.
type testReport struct {
	checkReport
	Passed   int           `json:"passed"`
	Failed   int           `json:"failed"`
	Failures []testFailure `json:"failures"`
}

type testFailure struct {
	Name    string `json:"name"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func runTests(file policyFile) testReport {
	report := testReport{checkReport: file.report(), Failures: []testFailure{}}
	if file.err != nil {
		return report
	}
	for _, test := range file.policy.Tests() {
		if err := test.Check(file.policy.Decide(test.Call)); err != nil {
			report.Failed++
			report.Failures = append(report.Failures, testFailure{Name: cmp.Or(test.Name, test.Call.Tool), Line: test.Line, Message: err.Error()})
		} else {
			report.Passed++
		}
	}
	return report
}

func (r testReport) print(out io.Writer) {
	for _, failure := range r.Failures {
		printLine(out, "%s:%d: FAIL %s: %s", r.File, failure.Line, failure.Name, failure.Message)
	}
	switch {
	case !r.Valid:
		printLine(out, "%s: not loaded, so no test ran", r.File)
	case r.Failed > 0:
		printLine(out, "%s: %d of %s failed", r.File, r.Failed, count(r.Passed+r.Failed, "test"))
	case r.Passed > 0:
		printLine(out, "%s: ok: %s passed", r.File, count(r.Passed, "test"))
	default:
		printLine(out, "%s: no tests; add some under `tests`", r.File)
	}
}
