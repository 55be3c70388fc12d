package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server/policies"
)

// TestCases sends every test under testdata/cases through each client: as text,
// and through guard as well where the language's values can hold the arguments.
func TestCases(t *testing.T) {
	t.Parallel()
	servers := map[string]*servertest.Server{}
	for _, folder := range must(filepath.Glob(testenv.Repo(t, "testdata/cases/*"))) {
		if paths, isFolder, _ := policies.List(folder); isFolder {
			for _, path := range paths {
				servers[path] = servertest.Start(t, servertest.Config{Args: []string{"--policy", path}})
			}
		}
	}
	if len(servers) == 0 {
		t.Fatal("no cases")
	}
	forEachRunner(t, func(t *testing.T, r *runner) {
		for path, server := range servers {
			t.Run(filepath.Base(path), func(t *testing.T) {
				policy := must(policies.LoadFile(path))
				for _, test := range policy.Tests() {
					want := policy.Decide(test.Call)
					if err := test.Check(want); err != nil {
						t.Fatalf("line %d: %v", test.Line, err)
					}
					c := command{
						Options: map[string]any{"server": server.Addr, "run_id": t.Name(), "timeout_ms": 30_000, "approval_wait_ms": 0},
						Scope:   map[string]string{}, Env: map[string]string{},
						Tool: test.Call.Tool, Arguments: test.Call.Arguments, Raw: true,
					}
					if test.Call.Surface == engine.Inbound {
						c.Surface = toolgatev1.Surface_SURFACE_INBOUND
					}
					checkCase(t, r, c, test.Line, &want)
					if c.Raw = false; test.Call.Surface == engine.Response && fitsValues(c.Arguments) {
						checkCase(t, r, c, test.Line, &want)
					}
				}
			})
		}
	})
}

func checkCase(t *testing.T, r *runner, c command, line int, want *engine.Decision) {
	t.Helper()
	got := r.carryOut(t, c, nil)
	outcome := cmp.Or(map[engine.Verdict]string{engine.Deny: "blocked", engine.PendingApproval: "pending"}[want.Verdict], "ran")
	// A guard that runs its tool shows no decision.
	showsDecision := c.Raw || outcome != "ran"
	if got.Outcome != outcome || showsDecision && (got.verdict() != want.Verdict.String() || got.ReasonCode != want.ReasonCode || got.RuleLabel != want.RuleLabel()) {
		t.Errorf("line %d, as text %t: got %+v, want %+v", line, c.Raw, got, want)
	}
	checkRuns(t, got, cmp.Or(want.SanitizedArguments, c.Arguments))
}

// fitsValues reports whether the text is an object that survives being read into integers and doubles.
func fitsValues(arguments string) bool {
	if _, ok := engine.ArgumentsDigest(arguments); !ok || !strings.HasPrefix(arguments, "{") {
		return false
	}
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if number, ok := token.(json.Number); ok && strings.ContainsAny(number.String(), ".eE") {
			if double, _ := number.Float64(); !sameArguments(fmt.Sprintf(`{"n":%v}`, double), fmt.Sprintf(`{"n":%s}`, number)) {
				return false
			}
		}
	}
	return true
}
