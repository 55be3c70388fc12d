package server_test

import (
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
)

// admitted says, apart from the server's own table, who may call each route.
var admitted = map[string]string{
	"/toolgate.v1.DecisionService/Decide":       "agent",
	"/toolgate.v1.DecisionService/DecideBatch":  "agent",
	"/toolgate.v1.DecisionService/DecideStream": "agent",

	"POST /v1/screen/request":  "agent",
	"POST /v1/screen/response": "agent",
	// Its refusals are answers, not errors: e2e's TestCheckKeys reads them.
	"/envoy.service.auth.v3.Authorization/Check": "public",

	"/toolgate.v1.ApprovalService/GetApproval":     "agent reviewer admin",
	"/toolgate.v1.ApprovalService/ListApprovals":   "agent reviewer admin",
	"/toolgate.v1.ApprovalService/WatchApprovals":  "agent reviewer admin",
	"/toolgate.v1.ApprovalService/ResolveApproval": "reviewer admin",
	"POST /v1/approvals/callback":                  "public",

	"/toolgate.v1.PolicyService/GetPolicy":          "reviewer admin",
	"/toolgate.v1.PolicyService/ListPolicies":       "reviewer admin",
	"/toolgate.v1.PolicyService/ListPolicyVersions": "reviewer admin",
	"/toolgate.v1.PolicyService/DiffPolicy":         "reviewer admin",
	"/toolgate.v1.PolicyService/CheckPolicy":        "reviewer admin",
	"/toolgate.v1.PolicyService/DryRun":             "reviewer admin",
	"/toolgate.v1.PolicyService/Replay":             "reviewer admin",
	"/toolgate.v1.PolicyService/PutPolicy":          "admin",
	"/toolgate.v1.PolicyService/DeletePolicy":       "admin",
	"/toolgate.v1.PolicyService/RollbackPolicy":     "admin",
	"/toolgate.v1.PolicyService/ConfigurePolicy":    "admin",

	"/toolgate.v1.BudgetService/ListBudgets":     "reviewer admin",
	"/toolgate.v1.AuditService/ListAuditEntries": "reviewer admin",

	"/toolgate.v1.EventService/ListEvents":  "reviewer admin",
	"/toolgate.v1.EventService/WatchEvents": "reviewer admin",
	"/toolgate.v1.EventService/CountEvents": "reviewer admin",
	"/toolgate.v1.EventService/ListRuns":    "reviewer admin",
	"/toolgate.v1.EventService/ListTools":   "reviewer admin",

	"/toolgate.v1.BackupService/Backup": "admin",

	"/toolgate.v1.KeyService/CreateKey": "admin",
	"/toolgate.v1.KeyService/ListKeys":  "admin",
	"/toolgate.v1.KeyService/RevokeKey": "admin",

	"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo":      "public",
	"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": "public",
	"GET /metrics": "agent reviewer admin",

	"GET /{$}":                "public",
	"GET /console/":           "public",
	"POST /console/session":   "reviewer admin",
	"GET /console/session":    "reviewer admin",
	"DELETE /console/session": "reviewer admin",

	"/grpc.health.v1.Health/Check": "public",
	"/grpc.health.v1.Health/List":  "public",
	"/grpc.health.v1.Health/Watch": "public",
	"GET /healthz":                 "public",
	"GET /readyz":                  "public",
}

func TestEveryRouteIsInTheTables(t *testing.T) {
	rpcs, patterns := start(t, server.Config{}).server.Served()
	served := slices.AppendSeq(patterns, maps.Keys(rpcs))
	for name, table := range map[string][]string{"access.go": server.Guarded(), "access_test.go": slices.Collect(maps.Keys(admitted))} {
		for _, route := range served {
			if !slices.Contains(table, route) {
				t.Errorf("%s is served, and missing from %s", route, name)
			}
		}
		for _, route := range table {
			if !slices.Contains(served, route) {
				t.Errorf("%s is in %s, and not served", route, name)
			}
		}
	}
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey})
	probes := r.probes()
	// role is empty for a caller that the server must not recognise.
	try := func(who, key, role string) {
		for _, p := range probes {
			want := codes.Unauthenticated
			if roles := strings.Fields(admitted[p.route]); slices.Contains(roles, "public") || slices.Contains(roles, role) {
				want = codes.OK
			} else if role != "" && key != "" {
				want = codes.PermissionDenied
			}
			got := p.call(key)
			if got != codes.Unauthenticated && got != codes.PermissionDenied && got != codes.Unavailable && got != codes.DeadlineExceeded {
				got = codes.OK // It got as far as the body.
			}
			if got != want {
				t.Errorf("%s on %s over %s: got %v, want %v", who, p.route, p.protocol, got, want)
			}
		}
	}
	try("no key, before any agent key", "", "agent")
	try("a wrong key, before any agent key", "not-a-key", "")

	try("an agent", r.createKey(toolgatev1.Role_ROLE_AGENT, "").GetSecret(), "agent")
	try("a reviewer", r.createKey(toolgatev1.Role_ROLE_REVIEWER, "").GetSecret(), "reviewer")
	try("an admin", r.createKey(toolgatev1.Role_ROLE_ADMIN, "").GetSecret(), "admin")
	try("TOOLGATE_ADMIN_KEY", adminKey, "admin")
	try("no key", "", "")
	try("a wrong key", adminKey+"x", "")
	revoked := r.createKey(toolgatev1.Role_ROLE_ADMIN, "")
	r.revokeKey(revoked)
	try("a revoked key", revoked.GetSecret(), "")
}

func TestARouteWithNoAudienceIsRefusedToAll(t *testing.T) {
	r := start(t, server.Config{AdminKey: adminKey})
	for _, key := range []string{"", adminKey} {
		if got := r.server.Admitter(t, "/toolgate.v1.New/Method", key)(); got != codes.PermissionDenied {
			t.Errorf("key %q: got %v", key, got)
		}
	}
}

// probe calls a route over one protocol. Its body does not parse, so that no
// handler runs, and a refusal shows that the key was looked at first.
type probe struct {
	route, protocol string
	call            func(key string) codes.Code
}

func (r *running) probes() (probes []probe) {
	rpcs, patterns := r.server.Served()
	conn, http1, http2 := r.dial(), r.http(true, false), r.http(false, true)
	// After a first request that is not gRPC, a connection's gRPC calls are bridged.
	readAll(http2.Get(r.url() + "/healthz"))
	for path, streams := range rpcs {
		probes = append(probes,
			probe{path, "gRPC", func(key string) codes.Code { return r.probeGRPC(conn, path, key) }},
			r.connectProbe(path, "bridged gRPC", http2, streams, connect.WithGRPC()))
	}
	for _, pattern := range patterns {
		streams, isRPC := rpcs[pattern]
		if !isRPC {
			probes = append(probes, probe{pattern, "HTTP", func(key string) codes.Code { return r.probeHTTP(http1, pattern, key) }})
			continue
		}
		probes = append(probes,
			r.connectProbe(pattern, "Connect", http2, streams),
			r.connectProbe(pattern, "gRPC-Web", http2, streams, connect.WithGRPCWeb()))
		if !streams {
			probes = append(probes, r.connectProbe(pattern, "Connect on HTTP/1.1", http1, streams))
		}
	}
	return probes
}

func unparsable() *emptypb.Empty {
	message := new(emptypb.Empty)
	message.ProtoReflect().SetUnknown([]byte{0xff})
	return message
}

func (r *running) probeGRPC(conn *grpc.ClientConn, path, key string) codes.Code {
	ctx, cancel := context.WithTimeout(withKey(r.t.Context(), key), patience)
	defer cancel()
	stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, path))
	_ = stream.SendMsg(unparsable())
	_ = stream.CloseSend()
	return status.Code(stream.RecvMsg(new(emptypb.Empty)))
}

func (r *running) connectProbe(path, protocol string, httpClient *http.Client, streams bool, options ...connect.ClientOption) probe {
	client := connect.NewClient[emptypb.Empty, emptypb.Empty](httpClient, r.url()+path, options...)
	return probe{path, protocol, func(key string) codes.Code {
		ctx, cancel := context.WithTimeout(r.t.Context(), patience)
		defer cancel()
		if !streams {
			request := connect.NewRequest(unparsable())
			setKey(request.Header(), key)
			_, err := client.CallUnary(ctx, request)
			return codes.Code(connect.CodeOf(err))
		}
		stream := client.CallBidiStream(ctx)
		defer stream.CloseResponse() //nolint:errcheck // The answer is in hand.
		setKey(stream.RequestHeader(), key)
		_ = stream.Send(unparsable())
		_ = stream.CloseRequest()
		_, err := stream.Receive()
		return codes.Code(connect.CodeOf(err))
	}}
}

func (r *running) probeHTTP(client *http.Client, pattern, key string) codes.Code {
	method, path, _ := strings.Cut(pattern, " ")
	request := must(http.NewRequestWithContext(r.t.Context(), method, r.url()+path, strings.NewReader("{")))
	request.Header.Set("Content-Type", "application/json")
	setKey(request.Header, key)
	response := must(client.Do(request)) //nolint:bodyclose // It is closed below.
	defer response.Body.Close()
	switch body := string(must(io.ReadAll(response.Body))); {
	case response.StatusCode == http.StatusUnauthorized && response.Header.Get("WWW-Authenticate") == "Bearer":
		return codes.Unauthenticated
	case response.StatusCode == http.StatusForbidden && strings.Contains(body, "permission_denied"):
		return codes.PermissionDenied
	}
	return codes.OK
}
