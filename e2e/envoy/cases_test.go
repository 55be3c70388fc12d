package envoy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server/policies"
)

// TestCases holds ext_authz and both screen endpoints to the engine, in each format, on all of testdata/cases.
func TestCases(t *testing.T) {
	var paths []string
	for _, folder := range must(filepath.Glob(testenv.Repo(t, "testdata/cases/*"))) {
		if files, isFolder, _ := policies.List(folder); isFolder {
			paths = append(paths, files...)
		}
	}
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			s := servertest.Start(t, servertest.Config{Args: []string{"--policy", path}})
			policy, check := must(policies.LoadFile(path)), checker(s, "")
			for _, test := range policy.Tests() {
				want := policy.Decide(test.Call)
				expect := func(way, got, want string) {
					if got != want {
						t.Errorf("line %d, %s: got %s, want %s", test.Line, way, got, want)
					}
				}
				if test.Call.Surface == engine.Inbound {
					for _, body := range offers(test.Call.Tool) {
						expect("ext_authz", check(t, posted(body)).summary(), summary(want))
						expect("screen", screened(t, s.URL()+"/v1/screen/request", body), summary(want))
					}
					continue
				}
				for _, body := range replies(test.Call) {
					wanted := summary(want)
					if want.Verdict == engine.Sanitize {
						wanted += want.SanitizedArguments
					}
					expect("screen", screened(t, s.URL()+"/v1/screen/response", body), wanted)
				}
				arguments, embeds := embeddable(test.Call.Arguments)
				if !embeds {
					arguments = quote(arguments) // No object either, and so the same bad call.
				}
				if want.SanitizedArguments != "" {
					want.Verdict, want.ReasonCode = engine.Deny, "cannot_sanitize"
				}
				expect("ext_authz", check(t, posted(toolCall(test.Call.Tool, arguments))).summary(), summary(want))
			}
		})
	}
}

func describe(allowed bool, verdict, code, rule string) string {
	return fmt.Sprintf("%v %s %s %q", allowed, strings.TrimPrefix(strings.ToLower(verdict), "verdict_"), code, rule)
}

func summary(d engine.Decision) string {
	return describe(d.Verdict.Passes(), d.Verdict.String(), d.ReasonCode, d.RuleLabel())
}

func (o outcome) summary() string {
	return describe(o.allowed(), o.metadata("verdict"), o.metadata("reason_code"), o.metadata("rule_label"))
}

func screened(t *testing.T, url, body string) string {
	type decision struct {
		Allowed    bool
		Verdict    string
		ReasonCode string `json:"reason_code"`
		RuleLabel  string `json:"rule_label"`
		Sanitized  string `json:"sanitized_arguments_json"`
	}
	var answer struct {
		Decisions []decision
		Error     struct{ Metadata decision }
	}
	status, text := post(t, url, strings.NewReader(body))
	if err := json.Unmarshal([]byte(text), &answer); err == nil && status == http.StatusBadRequest {
		return describe(false, "deny", answer.Error.Metadata.ReasonCode, answer.Error.Metadata.RuleLabel)
	}
	if len(answer.Decisions) != 1 {
		return text
	}
	d := answer.Decisions[0]
	return describe(d.Allowed, d.Verdict, d.ReasonCode, d.RuleLabel) + d.Sanitized
}

func offers(tool string) []string {
	name := `"name":` + quote(tool)
	return []string{
		`{"messages":[],"tools":[{"type":"function","function":{` + name + `}}]}`,
		`{"input":"hi","tools":[{"type":"function",` + name + `}]}`,
		`{"messages":[],"tools":[{` + name + `,"input_schema":{}}]}`,
	}
}

func replies(call engine.Call) []string {
	name := `"name":` + quote(call.Tool)
	function := name + `,"arguments":` + quote(call.Arguments)
	bodies := []string{
		`{"choices":[{"message":{"tool_calls":[{"id":"c","type":"function","function":{` + function + `}}]}}]}`,
		`{"output":[{"type":"function_call","call_id":"c",` + function + `}]}`,
	}
	if arguments, embeds := embeddable(call.Arguments); embeds {
		bodies = append(bodies, `{"type":"message","content":[{"type":"tool_use","id":"c",`+name+`,"input":`+arguments+`}]}`)
	}
	return bodies
}

// embeddable reports whether arguments can stand inside a JSON text as they are.
func embeddable(arguments string) (string, bool) {
	if strings.TrimSpace(arguments) == "" {
		return "null", true
	}
	return arguments, json.Valid([]byte(arguments)) && utf8.ValidString(arguments)
}
