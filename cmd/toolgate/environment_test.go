package main

import (
	"strings"
	"testing"
)

func TestAVariableReachesOnlyTheCommandsItIsFor(t *testing.T) {
	for _, name := range []string{"POLICY", "POLICY_NAME", "AGENT_ID", "RUN_ID", "CALLS", "SERVER"} {
		t.Setenv("TOOLGATE_"+name, "shared")
	}
	t.Setenv("TOOLGATE_EVENTS_TOOL", "own")
	t.Setenv("TOOLGATE_POLICIES_COMMENT", "own")
	for line, want := range map[string]string{
		"decide --run-id": "shared", "hook --policy-name": "shared", "init codex --agent-id": "shared", "events list --server": "shared",
		"events list --tool": "own", "policies apply --comment": "own", "approvals approve --comment": "",
		"events list --run-id": "", "events tail --agent-id": "", "events export --policy-name": "",
		"keys create --policy-name": "", "replay --policy": "", "replay --calls": "", "init --policy-name": "",
	} {
		path, flag, _ := strings.Cut(line, " --")
		cmd, _, err := rootCommand(nil).Find(strings.Fields(path))
		must(0, err)
		must(0, readEnvironment(cmd, nil))
		if got := cmd.Flag(flag).Value.String(); got != want {
			t.Errorf("%s is %q, want %q", line, got, want)
		}
	}
}
