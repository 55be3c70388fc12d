package engine

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"slices"
)

//go:embed presets
var presetFiles embed.FS

var presetNames = []string{"block_destructive_shell", "block_ssrf_egress", "block_secrets_in_args"}

var (
	autonomyLevels  = []string{"tight", "balanced", "permissive"}
	autonomyPresets = [][]string{presetNames, {"block_destructive_shell"}, nil}
)

// PresetNames lists the presets, in the order in which their rules run.
func PresetNames() []string { return slices.Clone(presetNames) }

// Preset returns the policy file of a preset, if there is one of that name.
func Preset(name string) (text []byte, ok bool) {
	text, err := presetFiles.ReadFile("presets/" + name + ".yaml")
	return text, err == nil
}

// presetRules compiles the presets that a policy's autonomy and presets ask for, and notes its autonomy.
func (l *loader) presetRules(root *node, p *Policy) (rules []*rule) {
	var wanted []string
	if i := l.choice(root.field("autonomy"), `"autonomy"`, autonomyLevels); i >= 0 {
		p.autonomy, wanted = autonomyLevels[i], append(wanted, autonomyPresets[i]...)
	}
	for _, n := range l.list(root.field("presets"), `"presets"`) {
		if i := l.choice(n, "a preset", presetNames); i >= 0 {
			wanted = append(wanted, presetNames[i])
		}
	}
	for _, name := range presetNames {
		if !slices.Contains(wanted, name) {
			continue
		}
		inner := loader{file: name + ".yaml", version: l.version, paths: l.paths, patterns: l.patterns}
		text, _ := Preset(name)
		if preset := inner.readPreset(text); preset != nil {
			for _, r := range inner.rules(inner.list(preset.field("rules"), `"rules"`)) {
				r.Priority, r.Preset = 0, name
				rules = append(rules, r)
			}
		}
		l.problems = append(l.problems, inner.problems...)
	}
	return rules
}

//go:generate go test -run TestPresetsAsJSON -update-presets

// asJSON names the copy of a preset's rules as JSON. The name follows from the text, so a stale copy is never read.
func asJSON(text []byte) string { return fmt.Sprintf("presets/json/%.8x.json", sha256.Sum256(text)) }

// readPreset prefers the JSON: a hook loads its policy for each call, and YAML would be most of that work.
func (l *loader) readPreset(text []byte) *node {
	rules, err := presetFiles.ReadFile(asJSON(text))
	if err != nil {
		return l.read(text)
	}
	l.version.Write(text)
	return l.parse(rules)
}
