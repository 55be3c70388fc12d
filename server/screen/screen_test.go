package screen_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

const policy = `
autonomy: balanced
rules:
  - {label: no deleting, tool_name_glob: "delete*", verdict: deny, risk_factors: [deletes]}
  - {label: ask first, tool_name_glob: pay, verdict: pending_approval}
  - {label: no addresses, tool_name_glob: mail, verdict: sanitize, sanitize: {presets: [email]}}
  - {label: a new kind, tool_name_glob: hologram, verdict: allow}
`

type answer struct {
	status    int
	header    http.Header
	text      string
	Allowed   bool
	Decisions []struct {
		Allowed    bool
		Verdict    string
		Choice     int
		CallID     string `json:"call_id"`
		ReasonCode string `json:"reason_code"`
		ApprovalID string `json:"approval_id"`
		Sanitized  string `json:"sanitized_arguments_json"`
		Error      struct{ Message string }
	}
	ToolResults []map[string]any `json:"tool_results"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func post(t *testing.T, s *servertest.Server, path, body string, headers ...string) answer {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+"/v1/screen/"+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The next line closes it.
	defer response.Body.Close()
	a := answer{status: response.StatusCode, header: response.Header, text: string(must(io.ReadAll(response.Body)))}
	if err := json.Unmarshal([]byte(a.text), &a); err != nil {
		t.Fatalf("%v: %s", err, a.text)
	}
	return a
}

func TestRequestsAndRefusals(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: policy})
	const fine = `{"tools":[{"name":"pay"},{"name":"mail"},{"type":"shell"},{"type":"hologram"}]}`
	if a := post(t, s, "request?policy=test", fine); a.status != http.StatusOK || !a.Allowed || len(a.Decisions) != 4 {
		t.Errorf("%d %s", a.status, a.text)
	}
	for _, test := range []struct {
		path, body, want string
		headers          []string
	}{
		{"request", `{"tools":[{"name":"a"},{"name":"delete"}]}`, `"metadata":{"rule_label":"no deleting","reason_code":"rule_matched","risk_factors":["deletes","restricted_tool"]}}}`, nil},
		{"request", `{"tools":[{"name":"delete"},{"name":"delete_all"}]}`, `[\"delete\" \"delete_all\"]`, nil},
		{"request", `{"tools":[{"type":"teleport"}]}`, "unknown_tool_kind", nil},
		{"request", `{}`, "unreadable_request", nil},
		{"request", ``, "ends early", nil},
		{"request", fine, "Content-Encoding", []string{"Content-Encoding", "gzip"}},
		{"request", fine, "charset", []string{"Content-Type", "application/json; charset=utf-16"}},
		{"request", fine + strings.Repeat(" ", 16<<20+1-len(fine)), "too_large", nil},
		{"request?policy=other", fine, "unknown_policy", nil},
		{"request?Policy=other", fine, "unknown or repeated", nil},
		{"response", "data: {}\n\n", "stream of events", nil},
		{"response", fine, "it is not an OpenAI", nil},
	} {
		a := post(t, s, test.path, test.body, test.headers...)
		if a.status != http.StatusBadRequest || a.header.Get("X-Should-Retry") != "false" ||
			!strings.HasPrefix(a.text, `{"error":{"code":"firewall_blocked","message":"Blocked`) || !strings.Contains(a.text, test.want) {
			t.Errorf("%s %.60s: %d %s; want %s", test.path, test.body, a.status, a.text, test.want)
		}
	}
}

func choice(id, name, arguments string) string {
	return fmt.Sprintf(`{"message":{"tool_calls":[{"id":%q,"type":"function","function":{"name":%q,"arguments":%q}}]}}`, id, name, arguments)
}

func TestEachChoiceIsDecided(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: policy})
	a := post(t, s, "response", `{"choices":[`+choice("a", "read", "{}")+","+choice("b", "mail", `{"to":"a@example.com"}`)+","+choice("c", "delete", "{}")+`]}`)
	if a.status != http.StatusOK || a.Allowed || len(a.Decisions) != 3 || len(a.ToolResults) != 1 {
		t.Fatal(a.text)
	}
	read, mail, stopped := a.Decisions[0], a.Decisions[1], a.Decisions[2]
	if !read.Allowed || mail.Allowed || mail.Sanitized != `{"to":"[redacted:email]"}` ||
		stopped.Verdict != "VERDICT_DENY" || stopped.Choice != 2 || stopped.CallID != "c" ||
		a.ToolResults[0]["tool_call_id"] != "c" || a.ToolResults[0]["content"] != stopped.Error.Message {
		t.Error(a.text)
	}
	if a := post(t, s, "response", `{"content":[]}`); a.text != `{"allowed":true,"decisions":[],"tool_results":[]}`+"\n" {
		t.Error(a.text)
	}
}

func TestShellCallsReachThePreset(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: policy})
	for _, reply := range []string{
		`{"output":[{"type":"shell_call","call_id":"c","action":{"commands":["cd /","%s"]}}]}`,
		`{"output":[{"type":"local_shell_call","call_id":"c","action":{"type":"exec","command":["sh","-c","%s"]}}]}`,
		`{"output":[{"type":"custom_tool_call","call_id":"c","name":"bash","input":"%s"}]}`,
		`{"content":[{"type":"tool_use","id":"c","name":"bash","input":{"command":"%s"}}]}`,
	} {
		for script, results := range map[string]int{"ls -l": 0, "rm -rf x": 1} {
			if a := post(t, s, "response", fmt.Sprintf(reply, script)); a.Allowed != (results == 0) || len(a.ToolResults) != results {
				t.Errorf("%s in %s: %s", script, reply, a.text)
			}
		}
	}
}

func TestAnUnknownKindOfCallNeedsARule(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: policy})
	a := post(t, s, "response", `{"output":[{"type":"teleport_call","call_id":"a"},{"type":"hologram_call","call_id":"b"}]}`)
	if len(a.Decisions) != 2 || a.Decisions[0].ReasonCode != "unknown_tool_kind" || !a.Decisions[1].Allowed {
		t.Error(a.text)
	}
}

func TestAnApprovedCallPassesOnce(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: policy})
	pay := func(query string) answer {
		return post(t, s, "response?"+query, `{"choices":[`+choice("a", "pay", `{"cents":5}`)+`]}`)
	}
	held := pay("agent_id=ana&run_id=r1")
	if len(held.ToolResults) != 1 || held.Decisions[0].Verdict != "VERDICT_PENDING_APPROVAL" {
		t.Fatal(held.text)
	}
	must(toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey)).ResolveApproval(t.Context(), &toolgatev1.ResolveApprovalRequest{
		ApprovalId: held.Decisions[0].ApprovalID, Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE,
	}))
	var got []bool
	for _, query := range []string{"agent_id=bo&run_id=r1", "agent_id=ana&run_id=r2", "agent_id=ana&run_id=r1", "agent_id=ana&run_id=r1"} {
		got = append(got, pay(query).Allowed)
	}
	if !slices.Equal(got, []bool{false, false, true, false}) {
		t.Errorf("allowed: %v", got)
	}
}
