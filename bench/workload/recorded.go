package workload

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/engine"
)

// Recorded reads the calls of tau-bench and BFCL under a folder, and writes a policy for them: a rule
// allows each tool but one in eight, and another denies one value of a string that all of a tool's calls have.
func Recorded(folder string) (w Workload, err error) {
	byTool := map[string][]map[string]any{}
	for _, name := range []string{"tau-bench/calls.jsonl", "bfcl/calls.jsonl"} {
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			return w, err
		}
		for line := range bytes.Lines(bytes.TrimSpace(text)) {
			var call struct {
				Tool      string `json:"tool_name"`
				Arguments string `json:"arguments_json"`
				RunID     string `json:"run_id"`
			}
			var arguments map[string]any
			if err = json.Unmarshal(line, &call); err == nil {
				err = json.Unmarshal([]byte(call.Arguments), &arguments)
			}
			if err != nil {
				return w, fmt.Errorf("%s: %w", name, err)
			}
			w.Calls, w.RunIDs = append(w.Calls, engine.Call{Tool: call.Tool, Arguments: call.Arguments}), append(w.RunIDs, call.RunID)
			byTool[call.Tool] = append(byTool[call.Tool], arguments)
		}
	}
	for i, tool := range slices.Sorted(maps.Keys(byTool)) {
		if clause := commonString(byTool[tool]); clause != nil {
			w.Rules = append(w.Rules, Rule{Glob: tool, Clause: clause})
		}
		if i%8 > 0 {
			w.Rules = append(w.Rules, Rule{Glob: tool, Allow: true})
		}
	}
	w.Rules = deniesFirst(w.Rules)
	return w, nil
}

var plainKey = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`) // no keyword of a peer's language has an underscore

// commonString is a clause that the first call satisfies and that every call can decide, or nil.
func commonString(calls []map[string]any) *Clause {
	for _, key := range slices.Sorted(maps.Keys(calls[0])) {
		lacks := func(arguments map[string]any) bool { _, isString := arguments[key].(string); return !isString }
		if plainKey.MatchString(key) && !slices.ContainsFunc(calls, lacks) {
			return &Clause{Path: "$." + key, Op: "eq", Value: calls[0][key]}
		}
	}
	return nil
}
