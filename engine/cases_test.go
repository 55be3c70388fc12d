package engine_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

func load(tb testing.TB, text string) *engine.Policy {
	tb.Helper()
	p, err := engine.Load("policy.yaml", []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// policyFiles lists every policy in the repository that carries tests.
func policyFiles(tb testing.TB) (files []string) {
	tb.Helper()
	for _, pattern := range []string{"../testdata/cases/*/*", "../examples/policies/*.yaml", "presets/*.yaml"} {
		found, err := filepath.Glob(pattern)
		if err != nil {
			tb.Fatal(err)
		}
		files = append(files, found...)
	}
	if len(files) == 0 {
		tb.Fatal("no policy files found")
	}
	return files
}

func TestPolicyFilesPassTheirOwnTests(t *testing.T) {
	for _, file := range policyFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p, err := engine.Load(file, text)
			if err != nil {
				t.Fatal(err)
			}
			if len(p.Tests()) == 0 {
				t.Fatal("the file has no tests")
			}
			for _, test := range p.RunTests().Results {
				d := test.Decision
				if test.Err != nil {
					t.Errorf("line %d: %s: %v", test.Line, test.Name, test.Err)
				}
				if d.Verdict <= engine.PendingApproval && (len(d.RiskFactors) == 0 || d.Message == "") {
					t.Errorf("line %d: a stopped call lacks a risk factor or a message: %+v", test.Line, d)
				}
			}
		})
	}
}
