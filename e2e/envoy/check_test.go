package envoy

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

const checkPolicy = `
rules:
  - {label: no deleting, tool_name_glob: [delete, crm.get], verdict: deny}
  - {label: ask first, tool_name_glob: pay, verdict: pending_approval}
  - {label: no secrets, tool_name_glob: mail, verdict: sanitize, sanitize: {presets: [email]}}
`

type edit = func(*attributes, *httpRequest)

func header(name, value string) edit {
	return func(_ *attributes, r *httpRequest) { r.Headers[name] = value }
}

// rawHeaders moves the headers to where encode_raw_headers puts them, and adds more.
func rawHeaders(more ...string) edit {
	return func(_ *attributes, r *httpRequest) {
		all := slices.Clone(more)
		for name, value := range r.GetHeaders() {
			all = append(all, name, value)
		}
		r.Headers, r.HeaderMap = nil, &corev3.HeaderMap{}
		for pair := range slices.Chunk(all, 2) {
			r.HeaderMap.Headers = append(r.HeaderMap.Headers, &corev3.HeaderValue{Key: pair[0], RawValue: []byte(pair[1])})
		}
	}
}

func method(name string) edit                 { return func(_ *attributes, r *httpRequest) { r.Method = name } }
func size(n int64) edit                       { return func(_ *attributes, r *httpRequest) { r.Size = n } }
func noHeaders(_ *attributes, r *httpRequest) { r.Headers = map[string]string{} }
func asText(_ *attributes, r *httpRequest)    { r.Body, r.RawBody = string(r.GetRawBody()), nil }

func extension(name, value string) edit {
	return func(a *attributes, _ *httpRequest) { a.ContextExtensions = map[string]string{name: value} }
}

func TestOrdinaryRequestsPass(t *testing.T) {
	check := checker(servertest.Start(t, servertest.Config{Policy: checkPolicy}), "")
	read := toolCall("read", `{"a":"Hello!"}`)
	for name, request := range map[string]*authv3.CheckRequest{
		"a call":               posted(read),
		"in the string body":   posted(read, asText),
		"with raw headers":     posted(read, rawHeaders()),
		"with no headers":      posted(read, noHeaders, size(0)),
		"of unknown size":      posted(read, size(-1)),
		"in UTF-8, by name":    posted(read, header("content-type", `application/json; Charset="UTF-8"`), header("content-encoding", "identity")),
		"of 3 MiB":             posted(toolCall("read", `{"a":"`+strings.Repeat("x", 3<<20)+`"}`)),
		"nothing to sanitize":  posted(toolCall("mail", `{"a":"hi"}`)),
		"another method":       posted(`{"jsonrpc":"2.0","id":1,"method":"prompts/get","params":{"name":"delete"}}`),
		"a notification":       posted(`{"jsonrpc":"2.0","method":"notifications/initialized"}`),
		"an error":             posted(`{"jsonrpc":"2.0","id":"a","error":{"code":-1,"message":"no"}}`),
		"a response":           posted(`{"jsonrpc":"2.0","id":1,"result":{}}`),
		"a batch with no call": posted(`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`),
		"a stream":             posted("", method("GET"), noHeaders, size(-1)),
		"a session's end":      posted("", method("DELETE")),
		"a chat":               posted(`{"model":"m","messages":[{"role":"user","content":"delete"}],"tools":[{"name":"pay"}]}`),
		"embeddings":           posted(`{"model":"m","input":[[1,2],"a"]}`),
	} {
		if got := check(t, request); !got.allowed() {
			t.Errorf("%s: %s", name, got.body())
		}
	}
}

func TestNothingGetsPastACheck(t *testing.T) {
	check := checker(servertest.Start(t, servertest.Config{Policy: checkPolicy}), "")
	read, denied := toolCall("read", "{}"), toolCall("delete", "{}")
	edited := func(from, to string) *authv3.CheckRequest { return posted(strings.Replace(denied, from, to, 1)) }
	for name, test := range map[string]struct {
		request *authv3.CheckRequest
		status  int
		cause   string
	}{
		"a denied call":          {posted(denied), 200, `"id":7,"result":{"resultType":"complete","isError":true`},
		"in the string body":     {posted(denied, asText), 200, "no deleting"},
		"in a GET":               {posted(denied, method("GET")), 200, "no deleting"},
		"a false content type":   {posted(denied, header("content-type", "text/plain")), 200, "no deleting"},
		"a false Mcp-Name":       {posted(denied, header("mcp-name", "read"), header("mcp-method", "ping")), 200, "no deleting"},
		"no id":                  {edited(`"id":7,`, ""), 400, `"id":null,"error"`},
		"a huge id":              {edited("7", strings.Repeat("7", 5<<20)), 400, `"id":null,"error"`},
		"a batch":                {posted("[" + read + "]"), 400, "batch"},
		"a repeated method":      {edited(`"id":7`, `"id":7,"method":"ping"`), 400, "repeated"},
		"a re-cased method":      {edited(`"method"`, `"method":"ping","Method"`), 400, "taken for"},
		"only re-cased keys":     {posted(strings.ToUpper(denied)), 400, "taken for"},
		"a repeated name":        {edited(`"name"`, `"name":"read","name"`), 200, "repeated"},
		"a repeated argument":    {posted(toolCall("read", `{"a":1,"a":2}`)), 200, "duplicate"},
		"two messages":           {posted(read + "\n" + denied), 400, "more text"},
		"invalid UTF-8":          {edited("delete", "de\xfflete"), 400, "UTF-8"},
		"a call that is a chat":  {edited(`"id":7`, `"id":7,"model":"m","messages":[]`), 200, "both"},
		"a chat that is a ping":  {posted(`{"jsonrpc":"2.0","method":"ping","messages":[],"tools":[{"name":"delete"}]}`), 400, "both"},
		"a chat that is a reply": {posted(`{"id":1,"result":{},"messages":[],"tools":[{"name":"delete"}]}`), 400, "no deleting"},
		"no known shape":         {posted(`{"tool":"delete"}`), 400, "neither"},
		"sanitize":               {posted(toolCall("mail", `{"to":"a@example.com"}`)), 200, "cannot redact"},
		"no body":                {posted(""), 400, "with_request_body"},
		"a GET's unsent body":    {posted("", method("GET"), header("content-length", "9")), 400, "with_request_body"},
		"a partial body":         {posted(read, header("x-envoy-auth-partial-body", "true")), 400, "only a part"},
		"in raw headers":         {posted(read, rawHeaders("x-envoy-auth-partial-body", "true")), 400, "only a part"},
		"short of its length":    {posted(read, header("content-length", "999")), 400, "only a part"},
		"short of its size":      {posted(read, size(999)), 400, "only a part"},
		"cut by agentgateway":    {posted(read, noHeaders, size(-1)), 400, "only a part"},
		"compressed":             {posted(read, rawHeaders("Content-Encoding", "identity", "content-encoding", "br")), 400, "Content-Encoding"},
		"another charset":        {posted(read, header("content-type", "application/json;charset=utf-8;charset=utf-7")), 400, "charset"},
		"two bodies":             {posted(read, func(_ *attributes, r *httpRequest) { r.Body = denied }), 400, "two different"},
		"a WebSocket":            {posted("", method("GET"), header("upgrade", "websocket")), 400, "WebSocket"},
		"an empty check":         {&authv3.CheckRequest{}, 400, "empty"},
		"an oversized check":     {posted(read + strings.Repeat(" ", 17<<20)), 400, "too_large"},
		"an unknown policy":      {posted(read, extension("policy", "other")), 200, "no policy named"},
	} {
		t.Run(name, func(t *testing.T) {
			got := check(t, test.request)
			if got.allowed() || got.status() != test.status || got.metadata("verdict") != "deny" {
				t.Errorf("allowed %v, status %d, verdict %q", got.allowed(), got.status(), got.metadata("verdict"))
			}
			wantText(t, got.body(), test.cause)
		})
	}
}

func TestOddCallsAreDeniedWithoutAnRPCError(t *testing.T) {
	conn := servertest.Start(t, servertest.Config{Policy: checkPolicy}).Dial("")
	garbage := new(emptypb.Empty)
	garbage.ProtoReflect().SetUnknown([]byte{0x0a, 0x02, 0x22, 0x7f})
	got := outcome{new(authv3.CheckResponse)}
	if err := conn.Invoke(t.Context(), authv3.Authorization_Check_FullMethodName, garbage, got.CheckResponse); err != nil || got.allowed() {
		t.Errorf("allowed %v, %v", got.allowed(), err)
	}
	wantText(t, got.body(), "not a CheckRequest")
}

func TestACheckThatGRPCCompressedIsDecidedLikeAnyOther(t *testing.T) {
	client := authv3.NewAuthorizationClient(servertest.Start(t, servertest.Config{Policy: checkPolicy}).Dial(""))
	for tool, want := range map[string]bool{"read": true, "delete": false} {
		response, err := client.Check(t.Context(), posted(toolCall(tool, "{}")), grpc.UseCompressor(gzip.Name))
		if err != nil || (outcome{response}).allowed() != want {
			t.Errorf("%s: %v, %v", tool, response, err)
		}
	}
}

func TestCheckKeys(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: checkPolicy})
	agent, read := createKey(t, s, toolgatev1.Role_ROLE_AGENT, "test"), toolCall("read", "{}")
	if got := checker(s, agent)(t, posted(read, header("authorization", "Bearer the-upstream's"))); !got.allowed() {
		t.Error(got.body())
	}
	if got := checker(s, agent)(t, posted(read, extension("policy", "other"))); got.allowed() || got.metadata("reason_code") != "policy_not_permitted" {
		t.Errorf("another policy: %v", got)
	}
	for _, key := range []string{"", "wrong", servertest.AdminKey, createKey(t, s, toolgatev1.Role_ROLE_REVIEWER, "")} {
		if got := checker(s, key)(t, posted(read, header("authorization", "Bearer "+agent))); got.allowed() || got.metadata("reason_code") != "unauthenticated" {
			t.Errorf("key %q: %v", key, got)
		}
	}
}

func TestSettingsComeFromTheRouteOrTheMetadata(t *testing.T) {
	client := authv3.NewAuthorizationClient(servertest.Start(t, servertest.Config{Policy: checkPolicy}).Dial(""))
	ctx := metadata.AppendToOutgoingContext(t.Context(), "tool_prefix", "crm", "policy", "test")
	for want, request := range map[string]*authv3.CheckRequest{
		"deny crm.get":   posted(toolCall("get", "{}"), header("tool_prefix", "other")),
		"deny crm__get":  posted(toolCall("get", "{}"), extension("tool_prefix", "crm__")),
		"audit shop.get": posted(toolCall("get", "{}"), extension("tool_prefix", "shop.")),
	} {
		got := outcome{must(client.Check(ctx, request))}
		if said := got.metadata("verdict") + " " + got.metadata("tool_name"); said != want || got.metadata("policy") != "test" || got.metadata("decision_id") == "" {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestAnApprovalIsBoundToTheVerifiedAgent(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: checkPolicy})
	check := checker(s, "")
	pay := func(principal, subject string) outcome {
		return check(t, posted(toolCall("pay", "{}"), header("x-toolgate-run-id", "r1"), func(a *attributes, _ *httpRequest) {
			a.Source = &authv3.AttributeContext_Peer{Principal: principal, Service: "ana"}
			a.MetadataContext = &corev3.Metadata{FilterMetadata: map[string]*structpb.Struct{
				"envoy.filters.http.jwt_authn": must(structpb.NewStruct(map[string]any{"payload": map[string]any{"sub": subject}})),
				"another.filter":               must(structpb.NewStruct(map[string]any{"a": map[string]any{"sub": "ana"}})),
			}}
		}))
	}
	for agent, call := range map[string]func() outcome{
		"ana":          func() outcome { return pay("spiffe://ingress", "ana") },
		"spiffe://bot": func() outcome { return pay("spiffe://bot", "") },
	} {
		held := call()
		hold := approveOnly(t, s)
		if held.allowed() || held.metadata("approval_id") != hold.GetApprovalId() || hold.GetAgentId() != agent || hold.GetRunId() != "r1" {
			t.Fatalf("%v opened %v", held, hold)
		}
		if pay("spiffe://ingress", "not "+agent).allowed() {
			t.Error("another agent used the approval")
		}
		approveOnly(t, s)
		if got := call(); !got.allowed() || !slices.Equal(got.GetOkResponse().GetHeadersToRemove(), []string{"x-toolgate-run-id"}) {
			t.Errorf("the retry: %v", got)
		}
	}
}

func TestShadowModeBlocksNothing(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: "shadow_mode: true" + checkPolicy})
	check := checker(s, "")
	for _, body := range []string{
		toolCall("delete", "{}"), toolCall("pay", "{}"), toolCall("mail", `{"a":"a@example.com"}`), "{",
		`{"tools":[{"name":"a"},{"name":"delete"}]}`, `{"tools":[{"type":"teleport"}]}`,
	} {
		if got := check(t, posted(body)); !got.allowed() || got.metadata("shadow_verdict") == "" {
			t.Errorf("%s: %v", body, got)
		}
	}
	if status, text := post(t, s.URL()+"/v1/screen/request", strings.NewReader("{")); status != http.StatusOK {
		t.Error(text)
	}
}

func TestAnUnreadCheckIsNotSparedByTheDefaultPolicy(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: "shadow_mode: true" + checkPolicy})
	oversized := posted(toolCall("delete", "{}")+strings.Repeat(" ", 17<<20), extension("policy", "enforced"))
	if got := checker(s, "")(t, oversized); got.allowed() || got.metadata("reason_code") != "too_large" {
		t.Errorf("allowed %v, as %s", got.allowed(), got.metadata("reason_code"))
	}
}

func TestAStopEchoesTheIDAsItWasWritten(t *testing.T) {
	check := checker(servertest.Start(t, servertest.Config{Policy: checkPolicy}), "")
	for _, id := range []string{`0`, `-1`, `18446744073709551617`, `""`, `"a\"\u00e9"`} {
		got := check(t, posted(strings.Replace(toolCall("delete", "{}"), "7", id, 1)))
		if got.status() != http.StatusOK || !strings.HasPrefix(got.body(), `{"jsonrpc":"2.0","id":`+id+`,"result":`) {
			t.Errorf("id %s: %d %s", id, got.status(), got.body())
		}
	}
}
