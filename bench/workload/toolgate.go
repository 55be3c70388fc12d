package workload

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

type policyFile struct {
	DefaultVerdict string     `json:"default_verdict" yaml:"default_verdict"`
	Rules          []ruleText `json:"rules" yaml:"rules"`
}

type ruleText struct {
	Priority  int        `json:"priority" yaml:"priority"`
	Label     string     `json:"label" yaml:"label"`
	Glob      string     `json:"tool_name_glob" yaml:"tool_name_glob"`
	ArgsMatch *argsMatch `json:"args_match,omitzero" yaml:"args_match,omitempty"`
	Verdict   string     `json:"verdict" yaml:"verdict"`
}

type argsMatch struct {
	Clauses []*Clause `json:"clauses" yaml:"clauses"`
}

// JSON is the policy as a Toolgate JSON file.
func (w Workload) JSON() []byte { return []byte(ToJSON(w.policyFile())) }

// YAML is the policy as a Toolgate YAML file.
func (w Workload) YAML() []byte {
	text, err := yaml.Marshal(w.policyFile())
	if err != nil {
		panic(err) // the generator's own values always encode
	}
	return text
}

func (w Workload) policyFile() policyFile {
	file := policyFile{DefaultVerdict: "deny"}
	for i, rule := range w.Rules {
		text := ruleText{Priority: i, Label: fmt.Sprintf("generated %d", i), Glob: rule.Glob, Verdict: rule.either("allow", "deny")}
		if rule.Clause != nil {
			text.ArgsMatch = &argsMatch{[]*Clause{rule.Clause}}
		}
		file.Rules = append(file.Rules, text)
	}
	return file
}

func (r Rule) either(allow, deny string) string {
	if r.Allow {
		return allow
	}
	return deny
}
