package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/store/storetest"
)

const adminKey = "an admin key for tests"

// startWith runs a server that is called without the network.
func startWith(tb testing.TB, config server.Config) *server.Server {
	config.Listen, config.Store, config.Logger = "127.0.0.1:0", storetest.Bolt(tb), slog.New(slog.DiscardHandler)
	s, done := must(server.Listen(config)), make(chan error, 1)
	go func() { done <- s.Serve(tb.Context()) }()
	tb.Cleanup(func() { <-done })
	return s
}

func withKey(ctx context.Context, key string) context.Context {
	if key == "" {
		return ctx
	}
	return metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
}

func setKey(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

func (r *running) keyClient() (toolgatev1.KeyServiceClient, context.Context) {
	return toolgatev1.NewKeyServiceClient(r.dial()), withKey(r.t.Context(), adminKey)
}

func (r *running) createKey(role toolgatev1.Role, policy string) *toolgatev1.CreateKeyResponse {
	client, ctx := r.keyClient()
	return must(client.CreateKey(ctx, &toolgatev1.CreateKeyRequest{Name: "tester", Role: role, Policy: policy}))
}

func (r *running) revokeKey(made *toolgatev1.CreateKeyResponse) *toolgatev1.Key {
	client, ctx := r.keyClient()
	return must(client.RevokeKey(ctx, &toolgatev1.RevokeKeyRequest{KeyId: made.GetKey().GetKeyId()})).GetKey()
}

func payRequest(policy string) *toolgatev1.DecideRequest {
	return &toolgatev1.DecideRequest{ToolName: "pay", Policy: policy}
}

func (r *running) decideWith(key string) error {
	conn := r.dial()
	defer conn.Close()
	_, err := toolgatev1.NewDecisionServiceClient(conn).Decide(withKey(r.t.Context(), key), payRequest(""))
	return err
}

func wantCode(t *testing.T, what string, err error, want codes.Code) {
	t.Helper()
	got, isStatus := status.FromError(err)
	if isStatus && got.Code() != want || !isStatus && codes.Code(connect.CodeOf(err)) != want {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// decisionStream is DecideStream over any protocol.
type decisionStream struct {
	send    func(*toolgatev1.DecideRequest) error
	receive func() (*toolgatev1.DecideResponse, error)
}

// openStreams returns a stream for each protocol, on which one call has been allowed.
func (r *running) openStreams(key string) map[string]decisionStream {
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	r.t.Cleanup(cancel)
	native := must(r.grpc().DecideStream(withKey(ctx, key)))
	streams := map[string]decisionStream{"gRPC": {native.Send, native.Recv}}
	web := r.http(false, true)
	readAll(web.Get(r.url() + "/healthz"))
	for protocol, options := range map[string][]connect.ClientOption{"Connect": nil, "bridged gRPC": {connect.WithGRPC()}} {
		stream := toolgatev1connect.NewDecisionServiceClient(web, r.url(), options...).DecideStream(ctx)
		r.t.Cleanup(func() { _, _ = stream.CloseRequest(), stream.CloseResponse() })
		setKey(stream.RequestHeader(), key)
		streams[protocol] = decisionStream{stream.Send, stream.Receive}
	}
	for protocol, stream := range streams {
		_ = stream.send(payRequest(""))
		if answer, err := stream.receive(); !answer.GetAllowed() {
			r.t.Fatalf("%s: got %v, %v", protocol, answer, err)
		}
	}
	return streams
}

func TestAKeyBoundToAPolicy(t *testing.T) {
	log := new(syncBuffer)
	r := start(t, server.Config{AdminKey: adminKey, DecisionLog: log, Policies: []string{
		writePolicy(t, "closed.yaml", "{tool_name_glob: '*', verdict: deny}"), writePolicy(t, "guard.yaml", guardPolicy),
	}})
	bound := r.createKey(toolgatev1.Role_ROLE_AGENT, "guard")
	client, ctx := r.grpc(), withKey(t.Context(), bound.GetSecret())
	for _, name := range []string{"", "guard"} {
		if got := must(client.Decide(ctx, payRequest(name))); !got.GetAllowed() || got.GetPolicy() != "guard" {
			t.Errorf("policy %q: got %v", name, got)
		}
	}
	for _, name := range []string{"closed", "Guard", "missing"} {
		_, err := client.Decide(ctx, payRequest(name))
		wantCode(t, name, err, codes.PermissionDenied)
	}
	first := &toolgatev1.DecideRequest{ToolName: "first_of_the_batch"}
	_, err := client.DecideBatch(ctx, &toolgatev1.DecideBatchRequest{Requests: []*toolgatev1.DecideRequest{first, payRequest("closed")}})
	wantCode(t, "a batch", err, codes.PermissionDenied)
	for protocol, stream := range r.openStreams(bound.GetSecret()) {
		_ = stream.send(payRequest("closed"))
		_, err := stream.receive()
		wantCode(t, protocol, err, codes.PermissionDenied)
	}

	stray := withKey(t.Context(), r.createKey(toolgatev1.Role_ROLE_AGENT, "missing").GetSecret())
	if got := must(client.Decide(stray, payRequest(""))); got.GetReasonCode() != "unknown_policy" {
		t.Errorf("a key whose policy is not loaded got %v", got)
	}

	_ = r.stop()
	wantAll(t, log.String(), `"key_id":"`+bound.GetKey().GetKeyId()+`","key_name":"tester"`)
	for _, unwanted := range []string{first.GetToolName(), bound.GetSecret(), adminKey} {
		if strings.Contains(log.String()+r.log.String(), unwanted) {
			t.Errorf("%s is in a log", unwanted)
		}
	}
}

func TestTwoReplicasShareKeys(t *testing.T) {
	redis := redistest.Start(t)
	replica := func() *running {
		return start(t, server.Config{AdminKey: adminKey, Store: storetest.Redis(t, redis.URL()+"?timeout=30s")})
	}
	a, b := replica(), replica()
	wantEnded := func(streams map[string]decisionStream) {
		for protocol, stream := range streams {
			_, err := stream.receive()
			wantCode(t, "an idle stream over "+protocol, err, codes.Unauthenticated)
		}
	}
	anonymous := b.openStreams("")
	agent := a.createKey(toolgatev1.Role_ROLE_AGENT, "")
	wantCode(t, "a new key on the other replica", b.decideWith(agent.GetSecret()), codes.OK)
	wantEnded(anonymous)

	streams := b.openStreams(agent.GetSecret())
	a.revokeKey(agent)
	wantCode(t, "a revoked key on this replica", a.decideWith(agent.GetSecret()), codes.Unauthenticated)
	wantEnded(streams)
	wantCode(t, "a revoked key on the other replica", b.decideWith(agent.GetSecret()), codes.Unauthenticated)

	kept := b.createKey(toolgatev1.Role_ROLE_AGENT, "")
	redis.Kill()
	wantCode(t, "a known key with Redis down", b.decideWith(kept.GetSecret()), codes.OK)
	wantCode(t, "no key with Redis down", b.decideWith(""), codes.Unauthenticated)
	wantCode(t, "an unknown key with Redis down", b.decideWith("tgk_"+strings.Repeat("0", 40)), codes.Unavailable)
}

func TestKeyService(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey})
	client, ctx := r.keyClient()
	const agent = toolgatev1.Role_ROLE_AGENT
	for _, bad := range []*toolgatev1.CreateKeyRequest{
		{Name: "no role"}, {Role: 9}, {Role: toolgatev1.Role_ROLE_REVIEWER, Policy: "guard"},
		{Role: agent, Name: "two\nlines"}, {Role: agent, Name: strings.Repeat("n", 257)}, {Role: agent, Policy: "guard "},
	} {
		_, err := client.CreateKey(ctx, bad)
		wantCode(t, bad.String(), err, codes.InvalidArgument)
	}
	for id, want := range map[string]codes.Code{"": codes.InvalidArgument, "key_0": codes.NotFound, "key_environment": codes.FailedPrecondition} {
		_, err := client.RevokeKey(ctx, &toolgatev1.RevokeKeyRequest{KeyId: id})
		wantCode(t, "revoking "+id, err, want)
	}
	for _, bad := range []*toolgatev1.ListKeysRequest{{PageSize: -1}, {PageToken: "made up"}} {
		_, err := client.ListKeys(ctx, bad)
		wantCode(t, bad.String(), err, codes.InvalidArgument)
	}

	first, second := r.createKey(agent, "guard"), r.createKey(agent, "")
	revoked := r.revokeKey(first)
	if again := r.revokeKey(first); revoked.GetRevokedBy() != "key_environment" || again.String() != revoked.String() {
		t.Errorf("revoked as %v, and again as %v", revoked, again)
	}
	page := must(client.ListKeys(ctx, &toolgatev1.ListKeysRequest{PageSize: 2}))
	rest := must(client.ListKeys(ctx, &toolgatev1.ListKeysRequest{PageSize: 1, PageToken: page.GetNextPageToken()}))
	listed := append(page.GetKeys(), rest.GetKeys()...)
	if len(listed) != 3 || rest.GetNextPageToken() != "" || listed[0].GetName() != "TOOLGATE_ADMIN_KEY" ||
		listed[1].String() != revoked.String() || listed[2].String() != second.GetKey().String() {
		t.Errorf("listed %v, then %v", page, rest)
	}
}
