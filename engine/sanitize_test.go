package engine_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

const scrubbing = `
rules:
  - {tool_name_glob: mail.hold, verdict: pending_approval}
  - {tool_name_glob: mail.blocked, verdict: deny}
  - {tool_name_glob: "mail.*", verdict: sanitize, sanitize: {presets: [email], custom: ['T-\d+']}}
`

func TestSanitizeKeepsEveryOtherByte(t *testing.T) {
	const frame = " {\n\t\"z\" : 9007199254740993, \"a\":[1.0E+400,\"\\u00e9\\/ % \\\"\"] } "
	d := load(t, scrubbing).Decide(engine.Call{Tool: "mail.send", Arguments: strings.Replace(frame, "%", `ana\u0040corp.example`, 1)})
	if want := strings.Replace(frame, "%", "[redacted:email]", 1); d.Verdict != engine.Sanitize || d.SanitizedArguments != want {
		t.Errorf("got %v %q, want %q", d.Verdict, d.SanitizedArguments, want)
	}
	if !slices.Contains(d.RiskFactors, "detected:email") {
		t.Errorf("risk factors are %v", d.RiskFactors)
	}
}

func TestShadowModeRedactsOnlyTheLog(t *testing.T) {
	p := load(t, "shadow_mode: true"+scrubbing)
	for tool, want := range map[string]engine.Verdict{"mail.send": engine.Sanitize, "mail.hold": engine.PendingApproval} {
		call := engine.Call{Tool: tool, Arguments: `{"a":"T-1"}`}
		if d := p.Decide(call); d.Verdict != engine.Audit || d.ShadowVerdict != want || d.SanitizedArguments != "" {
			t.Errorf("%s: %+v", tool, d)
		}
		if got := p.Mask(call); got != `{"a":"[redacted:custom]"}` {
			t.Errorf("%s is logged as %s", tool, got)
		}
	}
	if d := p.Decide(engine.Call{Tool: "mail.send"}); d.Verdict != engine.Allow || d.Shadowed {
		t.Errorf("with nothing found: %+v", d)
	}
}

func TestMaskFollowsTheSanitizeRules(t *testing.T) {
	const arguments = `{"to":"ana@corp.example","password":"x"}`
	p := load(t, scrubbing)
	for tool, keepsEmail := range map[string]bool{"mail.send": false, "mcp__mail__send": false, "mail.blocked": false, "mail\x00send": false, "crm.get": true} {
		if got := p.Mask(engine.Call{Tool: tool, Arguments: arguments}); strings.Contains(got, "ana@") != keepsEmail || strings.Contains(got, `"x"`) {
			t.Errorf("%q is logged as %s", tool, got)
		}
	}
}

func TestMaskWithholdsWhatItCannotRead(t *testing.T) {
	for _, arguments := range []string{
		`{"a":"hunter2`, `"hunter2"`, `{"a":"hunter2","a":1}`, "{\"a\":\"hunter2\xff\"}",
		`{"a":"hunter2"` + strings.Repeat(" ", engine.MaxArgumentsBytes) + "}",
		`{"a":` + strings.Repeat("[", 200) + `"hunter2"` + strings.Repeat("]", 200) + "}",
	} {
		if got := engine.Mask(engine.Call{Arguments: arguments}); strings.Contains(got, "hunter2") || !json.Valid([]byte(got)) {
			t.Errorf("%.30q is logged as %.80q", arguments, got)
		}
	}
	if got := engine.Mask(engine.Call{}); got != "{}" {
		t.Errorf("no arguments are logged as %q", got)
	}
}

func TestOperatorMistakesGetTheFix(t *testing.T) {
	clause := func(text string) string { return "{verdict: deny, args_match: {clauses: [{path: $.a, " + text + "}]}}" }
	for policy, fix := range map[string]string{
		clause(`op: cidr_match, value: 10.0.0.0/33`):          "at most /32",
		clause(`op: cidr_match, value: []`):                   "at least one",
		clause(`op: host_match, value: "https://a.example/"`): `write only "a.example"`,
		clause(`op: path_under, value: ~/.ssh`):               "in full",
		clause(`op: detect, value: [emial]`):                  "email",
		clause(`op: gt, value: 1, keys: [amount]`):            "name the key in the path",
		clause(`op: exists, keys: [url]`):                     "name the key in the path",
		`{verdict: sanitize}`:                                 "what to redact",
		`{verdict: sanitize, sanitize: {presets: []}}`:        "nothing to redact",
		`{verdict: sanitize, sanitize: {custom: ['a|\d*']}}`:  "empty string",
		`{verdict: sanitize, sanitize: {custom: ['\bx?']}}`:   "empty string",
		`{verdict: sanitize, sanitize: {custom: ['(']}}`:      "invalid regex",
	} {
		if _, err := engine.Load("p.yaml", []byte(policy)); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%s: got %v, want %q", policy, err, fix)
		}
	}
}
