package engine

import (
	"embed"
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

// presetRules compiles the presets that a policy's autonomy and presets ask for.
func (l *loader) presetRules(root *node) (rules []*rule) {
	var wanted []string
	if i := l.choice(root.field("autonomy"), `"autonomy"`, autonomyLevels); i >= 0 {
		wanted = append(wanted, autonomyPresets[i]...)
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
		if preset := inner.read(text); preset != nil {
			for _, r := range inner.rules(inner.list(preset.field("rules"), `"rules"`)) {
				r.Priority, r.Preset = 0, name
				rules = append(rules, r)
			}
		}
		l.problems = append(l.problems, inner.problems...)
	}
	return rules
}
