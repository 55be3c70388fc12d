package main

import (
	"encoding/json"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/toolgate/toolgate/internal/terminal"
)

func TestFindingsFailOnlyUnderStrict(t *testing.T) {
	inFolder(t, map[string]string{"p.yaml": guardPolicy, "clean.yaml": "default_verdict: deny"})
	toolgate(t, "", "check", "p.yaml").want(t, 0, "p.yaml:3:", "[missing_argument]", "try: toolgate decide --policy p.yaml pay '{}'", `got: allow, by "pay"`)
	toolgate(t, "", "check", "--strict", "p.yaml").want(t, 1, "failed")
	toolgate(t, "", "check", "--strict", "--json", "p.yaml").want(t, 1, `"call":{"tool_name":"pay","arguments_json":"{}"`)
	toolgate(t, "", "check", "--strict", "clean.yaml").want(t, 0)
}

func TestExamplesHaveNoFindings(t *testing.T) {
	toolgate(t, "", "check", "--strict", "../../examples/policies", "../../examples/agents/policy.yaml", "../../examples/envoy/policy.yaml", "../../engine/presets").want(t, 0)
}

func TestFindingsCommandCanBePasted(t *testing.T) {
	for _, text := range []string{"it's $(a) `b` !c \\", "-x", "a\u202eb'\\"} {
		quoted := string(must(json.Marshal(text)))
		inFolder(t, map[string]string{"my policy.json": `[{"label": "open", "verdict": "allow"}, {"label": "\u001b[2J", "verdict": "deny", "tool_name_glob": ` + quoted +
			`, "args_match": {"clauses": [{"path": "$.a", "op": "eq", "value": ` + quoted + `}]}}]`})
		printed := toolgate(t, "", "check", "my policy.json").stdout
		if flat := strings.ReplaceAll(printed, "\n", ""); terminal.Safe(flat) != flat {
			t.Errorf("not plain text: %q", printed)
		}
		_, line, _ := strings.Cut(printed, "try: ")
		script := must(syntax.NewParser().Parse(strings.NewReader(strings.Split(line, "\n")[0]), ""))
		words := must(expand.Fields(nil, script.Stmts[0].Cmd.(*syntax.CallExpr).Args...))
		var arguments struct{ A string }
		if json.Unmarshal([]byte(words[len(words)-1]), &arguments) != nil || arguments.A != text || words[len(words)-2] != text {
			t.Errorf("the shell reads %q", words)
		}
		toolgate(t, "", words[1:]...).want(t, 0, "open")
	}
}
