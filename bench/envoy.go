package main

import (
	"bytes"
	"fmt"
	"strconv"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/bench/load"
	"github.com/toolgate/toolgate/bench/workload"
)

func envoyRows(b *bench) ([]row, error) {
	t, err := newTraffic(workload.Mixed(b.seed, b.wireRules))
	if err != nil {
		return nil, err
	}
	f := fleet{bench: b}
	defer f.stop()
	toolgate := f.toolgate(policyFile, t.JSON())
	if f.err != nil {
		return nil, f.err
	}
	check, decide := t.extAuthz(toolgate), t.unary(toolgate)
	decide.name = "Decide"
	cost, err := b.cpuCosts([]*route{check, decide})
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("Server CPU a decision, %s rules: Envoy ext_authz check", thousands(b.wireRules))
	return []row{{name: name, unit: "µs", ours: cost(check), theirs: cost(decide), goal: atMost(2.5)}}, nil
}

// extAuthz sends each call as an MCP tools/call, with the attributes that Envoy adds.
func (t *traffic) extAuthz(s *server) *route {
	peer := func(port uint32) *authv3.AttributeContext_Peer {
		socket := &corev3.SocketAddress{Address: "127.0.0.1", PortSpecifier: &corev3.SocketAddress_PortValue{PortValue: port}}
		return &authv3.AttributeContext_Peer{Address: &corev3.Address{Address: &corev3.Address_SocketAddress{SocketAddress: socket}}}
	}
	var checks []proto.Message
	for i, call := range t.Calls {
		body := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":`+
			`{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`, i, call.Tool, call.Arguments)
		request := &authv3.AttributeContext_HttpRequest{
			Id: "11400714819323198485", Method: "POST", Path: "/mcp", Host: "127.0.0.1:10000", Scheme: "http", Protocol: "HTTP/1.1",
			Size: int64(len(body)), RawBody: body,
			Headers: map[string]string{
				":authority": "127.0.0.1:10000", ":method": "POST", ":path": "/mcp", ":scheme": "http",
				"accept": "application/json, text/event-stream", "accept-encoding": "gzip", "user-agent": "Go-http-client/1.1",
				"content-length": strconv.Itoa(len(body)), "content-type": "application/json",
				"mcp-method": "tools/call", "mcp-name": call.Tool, "mcp-protocol-version": "2026-07-28",
				"x-envoy-auth-partial-body": "false", "x-forwarded-proto": "http", "x-request-id": "0b6f1d0e-53a1-4c6e-9d0b-7f6e2c1a9e44",
			},
		}
		checks = append(checks, &authv3.CheckRequest{Attributes: &authv3.AttributeContext{
			Source: peer(50000), Destination: peer(10000),
			Request: &authv3.AttributeContext_Request{Time: timestamppb.Now(), Http: request},
		}})
	}
	// An answer starts with its status, which is empty for OK and holds PERMISSION_DENIED otherwise.
	return newRoute("Toolgate's ext_authz", s, load.GRPC, authv3.Authorization_Check_FullMethodName, encode(checks, proto.Marshal),
		func(call int, response []byte) bool {
			return bytes.HasPrefix(response, pick(t.allowed[call], "\x0a\x00", "\x0a\x02\x08\x07"))
		})
}
