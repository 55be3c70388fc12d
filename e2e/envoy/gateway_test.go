package envoy

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// gateway is a real Envoy that runs the example, with Toolgate beside it and an MCP server and an LLM stand-in behind.
type gateway struct {
	url, key string
	envoy    *servertest.Process
	toolgate *servertest.Server
	// reached counts the requests that got to an upstream, and ran the tools that then ran.
	reached, ran atomic.Int64
}

// startGateway changes the example's ports, and each of edits, as old and new text.
func startGateway(t *testing.T, stateless bool, edits ...string) *gateway {
	program, err := exec.LookPath("envoy")
	if err != nil {
		program = testenv.Installed(t, ".tools/clients/envoy")
	}
	g := &gateway{toolgate: servertest.Start(t, servertest.Config{Policy: example(t, "policy.yaml")})}
	shop := g.shop()
	shopAddr := g.upstream(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return shop }, &mcp.StreamableHTTPOptions{Stateless: stateless}))
	modelAddr := g.upstream(t, http.HandlerFunc(standIn))

	config := example(t, "envoy.yaml")
	edits = append(edits, "port_value: 10000", "port_value: 0", "port_value: 7411", portValue(g.toolgate.Addr),
		"port_value: 8000", portValue(shopAddr), "port_value: 4000", portValue(modelAddr))
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(config, edits[i]) {
			t.Fatalf("the example has no %q", edits[i])
		}
	}
	config = strings.NewReplacer(edits...).Replace(config) + "admin: {address: {socket_address: {address: 127.0.0.1, port_value: 0}}}\n"
	path := filepath.Join(t.TempDir(), "envoy.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	g.key = createKey(t, g.toolgate, toolgatev1.Role_ROLE_AGENT, "")
	g.envoy = servertest.Launch(t, servertest.Command(program, []string{"TOOLGATE_KEY=" + g.key},
		"-c", path, "--concurrency", "1", "--disable-hot-restart", "--file-flush-interval-msec", "20"))
	g.envoy.Await("starting main dispatch loop")
	listeners := must(http.Get("http://" + g.envoy.Await(`admin address: (\S+)`) + "/listeners")) //nolint:bodyclose // The next line closes it.
	defer listeners.Body.Close()
	g.url = "http://" + string(regexp.MustCompile(`127\.0\.0\.1:\d+`).Find(must(io.ReadAll(listeners.Body))))
	return g
}

func portValue(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return "port_value: " + port
}

func (g *gateway) upstream(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.reached.Add(1)
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (g *gateway) shop() *mcp.Server {
	type order struct {
		AmountCents int `json:"amount_cents"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shop"}, nil)
	for _, name := range []string{"refund", "delete_order"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, in order) (*mcp.CallToolResult, any, error) {
			g.ran.Add(1)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(name, " ", in.AmountCents)}}}, nil, nil
		})
	}
	return server
}

func standIn(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = io.WriteString(w, `{"id":"from the stand-in"}`)
}

func TestOfficialMCPClientThroughEnvoy(t *testing.T) {
	for name, stateless := range map[string]bool{"with sessions": false, "stateless": true} {
		t.Run(name, func(t *testing.T) {
			g := startGateway(t, stateless)
			session := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: g.url + "/mcp"}, nil))
			defer session.Close()
			t.Log("revision", session.InitializeResult().ProtocolVersion)
			call := func(tool string, cents int, wantError bool, text string, wantRan int64) {
				t.Helper()
				result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: map[string]int{"amount_cents": cents}}))
				wantText(t, result.Content[0].(*mcp.TextContent).Text, text)
				if result.IsError != wantError || g.ran.Load() != wantRan {
					t.Fatalf("isError %v after %d runs", result.IsError, g.ran.Load())
				}
			}
			if tools := must(session.ListTools(t.Context(), nil)).Tools; len(tools) != 2 {
				t.Errorf("%d tools", len(tools))
			}
			call("refund", 500, false, "refund 500", 1)
			call("delete_order", 0, true, "Archive the record instead", 1)
			call("refund", 25000, true, "approval id", 1)
			call("refund", 25000, true, "approval id", 1)
			hold := approveOnly(t, g.toolgate)
			call("refund", 25001, true, "approval id", 1)
			call("refund", 25000, false, "refund 25000", 2)
			call("refund", 25000, true, "approval id", 2)
			g.envoy.Await(`"approval_id":"` + regexp.QuoteMeta(hold.GetApprovalId()))
			g.envoy.Await(`"rule_label":"no deleting"`)
		})
	}
}

func TestNothingGetsPastEnvoy(t *testing.T) {
	allowed, denied := toolCall("refund", `{"amount_cents":1}`), toolCall("delete_order", `{"amount_cents":1}`)
	tricks := map[string][]string{
		"a batch":              {"[" + allowed + "," + denied + "]"},
		"no id":                {strings.Replace(denied, `"id":7,`, "", 1)},
		"a repeated key":       {strings.Replace(denied, `"name"`, `"name":"refund","name"`, 1)},
		"a re-cased key":       {strings.Replace(denied, `"method"`, `"method":"ping","METHOD"`, 1)},
		"a false content type": {denied, "Content-Type", "text/plain"},
		"a false Mcp-Name":     {denied, "Mcp-Method", "tools/call", "Mcp-Name", "refund"},
		"a compressed body":    {zip(denied), "Content-Encoding", "gzip"},
		"a claim to be whole":  {strings.Repeat(" ", 2048) + denied, "X-Envoy-Auth-Partial-Body", "false"},
		"a long tail":          {allowed + strings.Repeat(" ", 2048) + denied},
		"both MCP and LLM":     {`{"messages":[],` + denied[1:]},
		"an oversized body":    {denied + strings.Repeat(" ", 17<<20)},
	}
	for name, edits := range map[string][]string{
		"the example": nil,
		"failing open": {"failure_mode_allow: false", "failure_mode_allow: true\n                      encode_raw_headers: true",
			"15728640", "33554432", "pack_as_bytes: true", "pack_as_bytes: false", "timeout: 5s", "timeout: 120s"},
		"cutting bodies": {"15728640, allow_partial_message: false", "1024, allow_partial_message: true"},
	} {
		t.Run(name, func(t *testing.T) {
			g := startGateway(t, true, edits...)
			for trick, parts := range tricks {
				if trick == "an oversized body" && name != "failing open" {
					continue // Envoy answers early, which a client may see as a reset.
				}
				// The second reader has no known length, and goes in chunks.
				for _, body := range []io.Reader{strings.NewReader(parts[0]), io.MultiReader(strings.NewReader(parts[0]))} {
					if _, text := post(t, g.url+"/mcp", body, parts[1:]...); g.reached.Swap(0) != 0 || !strings.Contains(text, "Blocked") {
						t.Errorf("%s got past: %s", trick, text)
					}
				}
			}
			if _, text := post(t, g.url+"/mcp", io.MultiReader(strings.NewReader(allowed))); g.ran.Load() != 1 {
				t.Errorf("an ordinary call did not run: %s", text)
			}
			// Java's own HTTP client offers this upgrade with every request in plain text.
			if _, text := post(t, g.url+"/mcp", strings.NewReader(allowed), "Connection", "Upgrade", "Upgrade", "h2c"); g.ran.Load() != 2 {
				t.Errorf("a call that offers HTTP/2 did not run: %s", text)
			}
		})
	}
}

func zip(text string) string {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	must(io.WriteString(zipper, text))
	_ = zipper.Close()
	return zipped.String()
}

// TestEarlierFilters puts jwt_authn and the decompressor before the check, as the manual advises.
func TestEarlierFilters(t *testing.T) {
	const secret, types = "a-secret-that-only-this-test-uses", "type.googleapis.com/envoy.extensions."
	encode := base64.RawURLEncoding.EncodeToString
	g := startGateway(t, true, "http_filters:", `http_filters:
                  - name: envoy.filters.http.jwt_authn
                    typed_config:
                      "@type": `+types+`filters.http.jwt_authn.v3.JwtAuthentication
                      providers:
                        test:
                          payload_in_metadata: payload
                          local_jwks: {inline_string: '{"keys":[{"kty":"oct","alg":"HS256","k":"`+encode([]byte(secret))+`"}]}'}
                      rules: [{match: {prefix: /}, requires: {provider_name: test}}]
                  - name: envoy.filters.http.decompressor
                    typed_config:
                      "@type": `+types+`filters.http.decompressor.v3.Decompressor
                      decompressor_library: {name: gzip, typed_config: {"@type": `+types+`compression.gzip.decompressor.v3.Gzip}}`)
	token := encode([]byte(`{"alg":"HS256"}`)) + "." + encode([]byte(`{"sub":"ana"}`))
	signer := hmac.New(sha256.New, []byte(secret))
	must(io.WriteString(signer, token))
	refund := func() string {
		_, text := post(t, g.url+"/mcp", strings.NewReader(zip(toolCall("refund", `{"amount_cents":25000}`))),
			"Content-Encoding", "gzip", "Authorization", "Bearer "+token+"."+encode(signer.Sum(nil)), "X-Toolgate-Run-Id", "run \xff")
		return text
	}
	wantText(t, refund(), "approval id")
	if agent := approveOnly(t, g.toolgate).GetAgentId(); agent != "ana" {
		t.Errorf("the agent is %q", agent)
	}
	wantText(t, refund(), "refund 25000")
}

func TestEnvoyFailsClosed(t *testing.T) {
	// The kernel accepts connections to this port, and nothing ever answers.
	silent := must(net.Listen("tcp", "127.0.0.1:0"))
	defer silent.Close()
	hung := startGateway(t, true, "timeout: 5s", "timeout: 0.3s", "port_value: 7411", portValue(silent.Addr().String()))
	down := startGateway(t, true)
	down.toolgate.Kill()
	for state, g := range map[string]*gateway{"hung": hung, "down": down} {
		if status, _ := post(t, g.url+"/mcp", strings.NewReader(toolCall("refund", "{}"))); status != http.StatusServiceUnavailable || g.reached.Load() != 0 {
			t.Errorf("with Toolgate %s: status %d, and %d requests got past", state, status, g.reached.Load())
		}
	}
}
