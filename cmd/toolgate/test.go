package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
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
	loadReport
	Passed    int                `json:"passed"`
	Failed    int                `json:"failed"`
	Failures  []testFailure      `json:"failures"`
	Unreached []engine.Unreached `json:"unreached"`
}

type testFailure struct {
	Name    string `json:"name"`
	Line    int    `json:"line"`
	Message string `json:"message"`
}

func runTests(file policyFile) testReport {
	report := testReport{loadReport: file.report(), Failures: []testFailure{}, Unreached: []engine.Unreached{}}
	if file.err != nil {
		return report
	}
	outcome := file.policy.RunTests()
	report.Passed, report.Failed, report.Unreached = outcome.Passed, outcome.Failed, append(report.Unreached, outcome.Unreached...)
	for _, result := range outcome.Results {
		if result.Err != nil {
			report.Failures = append(report.Failures, testFailure{Name: result.Name, Line: result.Line, Message: result.Err.Error()})
		}
	}
	return report
}

func (r testReport) print(out io.Writer) {
	for _, failure := range r.Failures {
		printLine(out, "%s:%d: FAIL %s: %s", r.File, failure.Line, failure.Name, failure.Message)
	}
	for _, part := range r.Unreached {
		if r.Passed+r.Failed > 0 {
			printLine(out, "%s:%d: note: no test reaches %s %q", r.File, part.Line, part.Kind, part.Label)
		}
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
