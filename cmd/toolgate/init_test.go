package main

import (
	"os"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

func TestStartersPassTheirTestsWithNoFindings(t *testing.T) {
	inFolder(t, nil)
	for _, kind := range []string{"coding", "support", "data", "DevOps"} {
		if got := toolgate(t, "", "init", kind, "--output", "policies/"+kind+".yaml"); got.status != 0 {
			t.Fatalf("init %s: %+v", kind, got)
		}
	}
	if got := toolgate(t, "", "test", "policies"); got.status != 0 || !strings.Contains(got.stdout, "passed") {
		t.Errorf("test: %+v", got)
	}
	if got := toolgate(t, "", "check", "policies"); strings.Count(got.stdout, ": ok") != 4 || strings.Contains(got.stdout, "warning") {
		t.Errorf("check: %+v", got)
	}
	if written, printed := string(must(os.ReadFile("policies/"+schemaFile))), toolgate(t, "", "schema").stdout; written != printed {
		t.Error("the schema beside the policies is not the one that the schema command prints")
	}
}

func TestInitReplacesNothing(t *testing.T) {
	inFolder(t, map[string]string{"policy.yaml": guardPolicy})
	if got := toolgate(t, "", "init"); got.status != 2 || string(must(os.ReadFile("policy.yaml"))) != guardPolicy {
		t.Errorf("got %+v", got)
	}
	if got := toolgate(t, "", "init", "sales"); got.status != 2 || !strings.Contains(got.stderr, "coding, support, data or devops") {
		t.Errorf("got %+v", got)
	}
}

func TestPrintedPresetsArePolicies(t *testing.T) {
	names := strings.Fields(toolgate(t, "", "presets").stdout)
	if len(names) != len(engine.PresetNames()) {
		t.Fatalf("listed %v", names)
	}
	for _, name := range names {
		inFolder(t, map[string]string{"copy.yaml": toolgate(t, "", "presets", name).stdout})
		if got := toolgate(t, "", "test", "copy.yaml"); got.status != 0 {
			t.Errorf("%s: %+v", name, got)
		}
	}
	if got := toolgate(t, "", "presets", "../doc"); got.status != 2 {
		t.Errorf("got %+v", got)
	}
}
