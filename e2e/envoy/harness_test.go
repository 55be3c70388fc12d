// Package envoy tests ext_authz and the screen endpoints of the real binary:
// with Envoy's own messages, and behind a real Envoy with official clients.
package envoy

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quote(text string) string { return string(must(json.Marshal(text))) }

func example(t *testing.T, name string) string {
	return string(must(os.ReadFile(testenv.Repo(t, "examples/envoy/"+name))))
}

func toolCall(name, arguments string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":` + quote(name) + `,"arguments":` + arguments + `}}`
}

func createKey(t *testing.T, s *servertest.Server, role toolgatev1.Role, policy string) string {
	keys := toolgatev1.NewKeyServiceClient(s.Dial(servertest.AdminKey))
	return must(keys.CreateKey(t.Context(), &toolgatev1.CreateKeyRequest{Name: role.String() + policy, Role: role, Policy: policy})).GetSecret()
}

// approveOnly approves the one pending hold.
func approveOnly(t *testing.T, s *servertest.Server) *toolgatev1.Approval {
	t.Helper()
	client := toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey))
	pending := must(client.ListApprovals(t.Context(), &toolgatev1.ListApprovalsRequest{State: toolgatev1.ApprovalState_APPROVAL_STATE_PENDING})).GetApprovals()
	if len(pending) != 1 {
		t.Fatalf("%d holds are pending, want 1", len(pending))
	}
	must(client.ResolveApproval(t.Context(), &toolgatev1.ResolveApprovalRequest{
		ApprovalId: pending[0].GetApprovalId(), Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE,
	}))
	return pending[0]
}

type (
	attributes  = authv3.AttributeContext
	httpRequest = authv3.AttributeContext_HttpRequest
)

// posted is what Envoy says of a POST with this body.
func posted(body string, edits ...func(*attributes, *httpRequest)) *authv3.CheckRequest {
	request := &httpRequest{Method: http.MethodPost, Path: "/", Size: int64(len(body)), RawBody: []byte(body), Headers: map[string]string{
		"content-type": "application/json", "content-length": strconv.Itoa(len(body)), "x-envoy-auth-partial-body": "false",
	}}
	all := &attributes{Request: &authv3.AttributeContext_Request{Http: request}}
	for _, edit := range edits {
		edit(all, request)
	}
	return &authv3.CheckRequest{Attributes: all}
}

// outcome is a check's answer.
type outcome struct{ *authv3.CheckResponse }

func (o outcome) allowed() bool { return o.GetStatus().GetCode() == 0 }
func (o outcome) status() int   { return int(o.GetDeniedResponse().GetStatus().GetCode()) }
func (o outcome) body() string  { return o.GetDeniedResponse().GetBody() }

func (o outcome) metadata(name string) string {
	return o.GetDynamicMetadata().GetFields()[name].GetStringValue()
}

// checker returns a function that fails the test on an RPC error, or an answer that Envoy would not accept.
func checker(s *servertest.Server, key string) func(*testing.T, *authv3.CheckRequest) outcome {
	client := authv3.NewAuthorizationClient(s.Dial(key))
	return func(t *testing.T, request *authv3.CheckRequest) outcome {
		t.Helper()
		response, err := client.Check(t.Context(), request)
		if err == nil {
			err = response.ValidateAll()
		}
		if err != nil {
			t.Fatal(err)
		}
		o := outcome{response}
		if !o.allowed() && !json.Valid([]byte(o.body())) {
			t.Fatalf("the denial is not JSON: %s", o.body())
		}
		return o
	}
}

// post sends a JSON body, unless headers, as names and values, say otherwise.
func post(t *testing.T, url string, body io.Reader, headers ...string) (int, string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, body))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The next line closes it.
	defer response.Body.Close()
	return response.StatusCode, string(bytes.TrimSpace(must(io.ReadAll(response.Body))))
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in %.600s", part, got)
		}
	}
}
