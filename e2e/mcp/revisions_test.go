package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolgate/toolgate/internal/servertest"
)

const mailSchema = `{"type":"object","properties":{"to":{"type":"string","x-mcp-header":"To"},"urgent":{"type":"boolean","x-mcp-header":"Urgent"},
	"via":{"type":"object","properties":{"port":{"type":"integer","x-mcp-header":"Port"}}}}}`

// newServer has one tool to a page. The SDK itself refuses a request whose headers do not match its body.
func newServer(deployed *atomic.Int32) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "peer", Version: "1"}, &sdk.ServerOptions{PageSize: 1})
	text := func(text string) (*sdk.CallToolResult, error) {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil
	}
	echo := func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return text(string(call.Params.Arguments))
	}
	object := json.RawMessage(`{"type":"object"}`)
	server.AddTool(&sdk.Tool{Name: "erase", InputSchema: object}, echo)
	server.AddTool(&sdk.Tool{Name: "mail", InputSchema: json.RawMessage(mailSchema)}, echo)
	server.AddTool(&sdk.Tool{Name: "deploy", InputSchema: object}, func(_ context.Context, call *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		if call.Params.RequestState == "" {
			return &sdk.CallToolResult{RequestState: "asked", InputRequests: sdk.InputRequestMap{
				"sure": &sdk.ElicitParams{Mode: "form", Message: "Sure?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`)},
			}}, nil
		}
		deployed.Add(1)
		return text("deployed")
	})
	return server
}

func TestEachRevisionOverHTTP(t *testing.T) {
	s := servertest.Start(t, servertest.Config{Policy: `rules:
  - {tool_name_glob: peer.erase, verdict: deny}
  - {tool_name_glob: peer.deploy, verdict: pending_approval}
  - {tool_name_glob: peer.mail, verdict: sanitize, sanitize: {presets: [email]}}`})
	for _, revision := range []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run(revision, func(t *testing.T) {
			var deployed atomic.Int32
			server := newServer(&deployed)
			handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &sdk.StreamableHTTPOptions{Stateless: revision >= "2026"})
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer sesame" {
					t.Errorf("%s came with the authorisation %q", r.Method, r.Header.Get("Authorization"))
				}
				handler.ServeHTTP(w, r)
			}))
			defer site.Close()

			holds := make(chan string, 8)
			client := sdk.NewClient(&sdk.Implementation{Name: "client", Version: "1"}, &sdk.ClientOptions{
				ProgressNotificationHandler: func(_ context.Context, progress *sdk.ProgressNotificationClientRequest) {
					holds <- regexp.MustCompile(approvalID).FindStringSubmatch(progress.Params.Message)[1]
				},
				ElicitationHandler: func(context.Context, *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
					return &sdk.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
				},
			})
			command := proxied(t, s, "peer", "--url", site.URL, "--header", "Authorization: Bearer ${TOKEN}")
			transport := &sdk.CommandTransport{Command: servertest.Command(command[0], []string{"TOKEN=sesame"}, command[1:]...)}
			session := must(client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: revision}))
			defer session.Close()
			if got := session.InitializeResult().ProtocolVersion; got != revision {
				t.Fatalf("the revision is %s", got)
			}
			expect := func(tool, arguments, want string) {
				params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}
				params.SetProgressToken(1)
				if got := must(session.CallTool(t.Context(), params)).Content[0].(*sdk.TextContent).Text; !strings.HasPrefix(got, want) {
					t.Errorf("%s gave %s", tool, got)
				}
			}

			// No list has gone by, so the proxy has yet to learn which arguments go into headers.
			expect("mail", `{"to":"Zoë ann@example.com","urgent":true,"via":{"port":25}}`, `{"to":"Zoë [redacted:email]","urgent":true,"via":{"port":25}}`)
			expect("erase", "{}", "Blocked by policy")
			var names []string
			for tool, err := range session.Tools(t.Context(), nil) {
				names = append(names, must(tool, err).Name)
			}
			if strings.Join(names, " ") != "deploy mail" {
				t.Errorf("the tools are %v", names)
			}
			go func() { approve(t, s, <-holds) }()
			if expect("deploy", "{}", "deployed"); deployed.Load() != 1 {
				t.Errorf("it deployed %d times", deployed.Load())
			}
		})
	}
}
