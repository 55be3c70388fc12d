package workload

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/engine"
)

// nearMisses start like the alternatives of the destructive-command regex, and match none.
var nearMisses = []string{
	"rm -r build/cache", "rm -f out/report.tmp", "rm --verbose old.log", "git rm --cached notes.txt",
	"dd of=disk.img bs=1M count=4", "git add internal/format.go", "mkfifo /tmp/pipe", "mkdir -p dist/assets",
	"echo ':() is a function'", "echo ':(){ is never closed'", `terraform fmt -check "infra/prod"`,
}

// NearMisses takes the regex rule of a policy file, and makes 16 KB scripts
// full of text that almost matches it. One script in eight ends in a real match.
func NearMisses(seed uint64, policyJSON []byte) (Workload, error) {
	var policy policyFile
	if err := json.Unmarshal(policyJSON, &policy); err != nil {
		return Workload{}, err
	}
	for _, rule := range policy.Rules {
		if rule.ArgsMatch == nil || rule.ArgsMatch.Clauses[0].Op != "regex" {
			continue
		}
		w := Workload{Rules: []Rule{{Glob: rule.Glob, Clause: rule.ArgsMatch.Clauses[0]}, {Glob: rule.Glob, Allow: true}}}
		g := newGenerator(seed)
		for i := range 16 {
			var script strings.Builder
			for script.Len() < 16<<10 {
				script.WriteString(g.pick(nearMisses) + "\n")
			}
			if i%8 == 0 {
				script.WriteString("rm -rf build")
			}
			w.Calls = append(w.Calls, engine.Call{Tool: rule.Glob, Arguments: ToJSON(map[string]string{"command": script.String()})})
		}
		return w, nil
	}
	return Workload{}, errors.New("the policy has no regex rule")
}
