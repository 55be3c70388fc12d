package engine

import (
	"strings"
	"testing"
)

// Each text is also tried with a byte-order mark and with CRLF.
func TestConfigureKeepsTheRestOfTheText(t *testing.T) {
	for _, c := range [][2]string{
		{"# é\nshadow_mode: false # why\nrules: []\n", "# é\nshadow_mode: true # why\nrules: []\n"},
		{"'shadow_mode' :   # not: yet\n  False\n", "'shadow_mode' :   # not: yet\n  true\n"},
		{"shadow_mode: !!bool false", "shadow_mode: !!bool true"},
		{"shadow_mode: TRUE\n", "shadow_mode: TRUE\n"},
		{"<<: {shadow_mode: false}\nrules: []\n", "<<: {shadow_mode: true}\nrules: []\n"},
		{"rules: [{verdict: deny, notes: &no false}]\nshadow_mode: *no\n", "rules: [{verdict: deny, notes: &no false}]\nshadow_mode: true\n"},
		{"# top\n---\nname: a # b\n# rules\nrules: []", "# top\n---\nname: a # b\nshadow_mode: true\n# rules\nrules: []"},
		{"name: a", "shadow_mode: true\nname: a"},
		{"name: >-\n  a\n", "shadow_mode: true\nname: >-\n  a\n"},
		{"  rules:\n  - verdict: deny\n    notes: |\n      shadow_mode: false\n", "  shadow_mode: true\n  rules:\n  - verdict: deny\n    notes: |\n      shadow_mode: false\n"},
		{"{name: é😀, shadow_mode: false}", "{name: é😀, shadow_mode: true}"},
		{"{name: a} # b\n", "{shadow_mode: true, name: a} # b\n"},
		{`{"name":"é😀","shadow\u005fmode":false}`, `{"name":"é😀","shadow\u005fmode":true}`},
		{`{"rules":[]}`, `{"shadow_mode": true, "rules":[]}`},
		{"{\n\t\"name\": \"a\",\n\t\"rules\": []\n}\n", "{\n\t\"name\": \"a\",\n\t\"shadow_mode\": true,\n\t\"rules\": []\n}\n"},
		{"{\n  \"name\": \"a\"\n}\n", "{\n  \"shadow_mode\": true,\n  \"name\": \"a\"\n}\n"},
		{"[\n  {\"verdict\": \"deny\"}\n]\n", "{\"shadow_mode\": true, \"rules\": [\n  {\"verdict\": \"deny\"}\n]}\n"},
		{` {"verdict": "deny"} `, ` {"shadow_mode": true, "rules": [{"verdict": "deny"}]} `},
		{"# a\n- verdict: deny # b\n- verdict: allow\n", "# a\nshadow_mode: true\nrules:\n- verdict: deny # b\n- verdict: allow\n"},
		{"  - verdict: deny\n", "  shadow_mode: true\n  rules:\n  - verdict: deny\n"},
		{"[\n{verdict: deny},\n] # a\n", "shadow_mode: true\nrules: [\n{verdict: deny},\n] # a\n"},
		{"--- {verdict: deny}\n", "--- \nshadow_mode: true\nrules:\n- {verdict: deny}\n"},
		{"# a\nverdict: deny\nnotes: |\n  b\n\n  c\n...\n", "# a\nshadow_mode: true\nrules:\n- verdict: deny\n  notes: |\n    b\n\n    c\n...\n"},
	} {
		for _, saved := range []func(string) string{
			strings.Clone,
			func(text string) string { return byteOrderMark + text },
			func(text string) string {
				if !strings.Contains(c[0], "\n") {
					return text
				}
				return strings.ReplaceAll(text, "\n", "\r\n")
			},
		} {
			text, want := saved(c[0]), saved(c[1])
			got, err := Configure(text, Settings{ShadowMode: new(true)})
			if got != want {
				t.Errorf("%q\n got %q, %v\nwant %q", text, got, err, want)
			}
			both, err := Configure(text, Settings{ShadowMode: new(true), Autonomy: "Tight"})
			if p, loadErr := Load("p.yaml", []byte(both)); loadErr != nil || !p.ShadowMode() || p.Autonomy() != "tight" {
				t.Errorf("%q with autonomy too: %q, %v, %v", text, both, err, loadErr)
			}
		}
	}
}

func TestConfigureAutonomy(t *testing.T) {
	for text, want := range map[string]string{
		"autonomy: 'Balanced' # a":      "autonomy: 'tight' # a",
		`{"autonomy":"permissive"}`:     `{"autonomy":"tight"}`,
		"autonomy: >-\n  balanced\n":    "autonomy: >-\n  tight\n",
		"name: a\rautonomy: balanced\r": "name: a\rautonomy: tight\r",
		"autonomy: TIGHT":               "autonomy: TIGHT",
		// The edit would rename the policy too.
		"autonomy: &a balanced\nname: *a": "",
	} {
		if got, err := Configure(text, Settings{Autonomy: "tight", ShadowMode: new(false)}); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestShadowModeFailsNoTest(t *testing.T) {
	p, err := Load("p.yaml", []byte(`
shadow_mode: true
rules:
  - {tool_name_glob: a, verdict: deny}
  - {tool_name_glob: b, verdict: sanitize, sanitize: {custom: [x]}}
budgets: [{label: once, tool_name_glob: c, max: 1, per: policy, window: 1h}]
tests:
  - {tool_name: a, expect: deny}
  - {tool_name: a, expect: audit}
  - {tool_name: b, arguments: {k: x}, expect: sanitize, expect_arguments: {k: "[redacted:custom]"}}
  - {tool_name: c, expect: audit}
  - {tool_name: c, expect: deny}
  - {tool_name: a, expect: allow}
`))
	if err != nil {
		t.Fatal(err)
	}
	if report := p.RunTests(); report.Failed != 1 || report.Results[5].Err == nil {
		t.Errorf("%+v", report.Results)
	}
}
