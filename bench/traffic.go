package main

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	effectv1 "github.com/cerbos/cerbos/api/genpb/cerbos/effect/v1"
	enginev1 "github.com/cerbos/cerbos/api/genpb/cerbos/engine/v1"
	requestv1 "github.com/cerbos/cerbos/api/genpb/cerbos/request/v1"
	responsev1 "github.com/cerbos/cerbos/api/genpb/cerbos/response/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/toolgate/toolgate/bench/load"
	"github.com/toolgate/toolgate/bench/workload"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	batchSize = 32
	// Fifty large requests would take a peer longer than a round.
	largeRequest, largeInFlight = 256 << 10, 5
	cerbosMethod                = "/cerbos.svc.v1.CerbosService/CheckResources"
)

// traffic is a workload as each server's requests, with the answers that
// Toolgate's engine gives. Every server is held to those on every response.
type traffic struct {
	workload.Workload
	allowed []bool
	decide  []proto.Message // Toolgate's requests
}

// route is one way of loading one server.
type route struct {
	load.Target
	name      string
	server    *server
	decisions int           // in each request
	answered  int           // requests, so far
	loaded    time.Duration // how long the last sample ran
}

func newTraffic(w workload.Workload) (*traffic, error) {
	toolgate, err := newToolgate(w)
	if err != nil {
		return nil, err
	}
	t := &traffic{Workload: w}
	for i, call := range w.Calls {
		allowed, err := toolgate.allows(call)
		if err != nil {
			return nil, err
		}
		request := &toolgatev1.DecideRequest{ToolName: call.Tool, ArgumentsJson: call.Arguments}
		if w.RunIDs != nil {
			request.RunId = w.RunIDs[i]
		}
		t.allowed, t.decide = append(t.allowed, allowed), append(t.decide, request)
	}
	return t, nil
}

// newRoute spreads the requests in flight over as few connections as the protocol allows.
func newRoute(name string, s *server, protocol load.Protocol, path string, requests [][]byte, check func(int, []byte) bool) *route {
	target := load.Target{
		Address: s.address, Path: path, Protocol: protocol, TLS: s.tls, Key: s.agentKey,
		InFlight: load.InFlight, Connections: 1, Requests: requests, Check: check,
	}
	if len(requests) > 0 && len(requests[0]) > largeRequest {
		target.InFlight = largeInFlight
	}
	if protocol == load.HTTP1 {
		target.Connections = target.InFlight
	}
	return &route{Target: target, name: name, server: s, decisions: 1}
}

func (t *traffic) unary(s *server) *route {
	return newRoute("Toolgate", s, load.GRPC, toolgatev1.DecisionService_Decide_FullMethodName, encode(t.decide, proto.Marshal), t.isDecision)
}

func (t *traffic) stream(s *server) *route {
	return newRoute("Toolgate's stream", s, load.GRPCStream, toolgatev1.DecisionService_DecideStream_FullMethodName, encode(t.decide, proto.Marshal), t.isDecision)
}

func (t *traffic) batch(s *server) *route {
	var batches []proto.Message
	for chunk := range slices.Chunk(t.decide[:len(t.decide)/batchSize*batchSize], batchSize) {
		batch := &toolgatev1.DecideBatchRequest{}
		for _, request := range chunk {
			batch.Requests = append(batch.Requests, request.(*toolgatev1.DecideRequest))
		}
		batches = append(batches, batch)
	}
	r := newRoute("Toolgate's batch", s, load.GRPC, toolgatev1.DecisionService_DecideBatch_FullMethodName, encode(batches, proto.Marshal), t.isBatch)
	r.decisions = batchSize
	return r
}

func (t *traffic) connect(s *server) *route {
	return newRoute("Toolgate's Connect", s, load.HTTP1, toolgatev1.DecisionService_Decide_FullMethodName, encode(t.decide, protojson.Marshal),
		func(call int, response []byte) bool {
			return bytes.Contains(response, pick(t.allowed[call], `"VERDICT_ALLOW"`, `"VERDICT_DENY"`))
		})
}

// screen sends each call as the reply of a model, in OpenAI's Chat Completions form.
func (t *traffic) screen(s *server) *route {
	var replies [][]byte
	for _, call := range t.Calls {
		replies = append(replies, fmt.Appendf(nil, `{"id":"chatcmpl-B9MBs8CjcvOU2jLn4n570S5qMJKcT","object":"chat.completion","created":1779000000,"model":"gpt-4o",`+
			`"choices":[{"index":0,"message":{"role":"assistant","content":null,"tool_calls":[{"id":"call_62136354","type":"function",`+
			`"function":{"name":%q,"arguments":%s}}]},"finish_reason":"tool_calls"}],"usage":{"prompt_tokens":820,"completion_tokens":57,"total_tokens":877}}`,
			call.Tool, workload.ToJSON(call.Arguments)))
	}
	return newRoute("Toolgate's screen", s, load.HTTP1, "/v1/screen/response", replies, func(call int, response []byte) bool {
		return bytes.HasPrefix(response, pick(t.allowed[call], `{"allowed":true`, `{"allowed":false`))
	})
}

func (t *traffic) floor(s *server) *route {
	r := t.unary(s)
	r.Key = adminKey // It ignores the key, but grpc-go must read it.
	r.name, r.Check = "an empty grpc-go handler", func(_ int, response []byte) bool { return len(response) == 0 }
	return r
}

// opa returns a route for each encoding over each protocol.
func (t *traffic) opa(s *server) (routes []*route) {
	var requests [][]byte
	for _, call := range t.Calls {
		requests = append(requests, fmt.Appendf(nil, `{"input":%s}`, workload.RegoInput(call)))
	}
	check := func(call int, response []byte) bool {
		return bytes.Contains(response, pick(t.allowed[call], `"result":true`, `"result":false`))
	}
	for _, encoding := range t.ServedEncodings() {
		name, path := "OPA, "+string(encoding), "/v1/data/"+string(encoding)+"/allowed"
		routes = append(routes, newRoute(name+", HTTP/1.1", s, load.HTTP1, path, requests, check), newRoute(name+", HTTP/2", s, load.HTTP2, path, requests, check))
	}
	return routes
}

func (t *traffic) cerbosChecks() (checks []proto.Message) {
	for _, call := range t.Calls {
		var args structpb.Struct
		if err := protojson.Unmarshal([]byte(call.Arguments), &args); err != nil {
			panic(err) // a workload's arguments are objects
		}
		checks = append(checks, &requestv1.CheckResourcesRequest{
			Principal: &enginev1.Principal{Id: "agent", Roles: []string{"agent"}},
			Resources: []*requestv1.CheckResourcesRequest_ResourceEntry{
				{Actions: []string{call.Tool}, Resource: &enginev1.Resource{Kind: "tool", Id: "call", Attr: args.GetFields()}},
			},
		})
	}
	return checks
}

func (t *traffic) cerbos(s *server) *route {
	return newRoute("Cerbos", s, load.GRPC, cerbosMethod, encode(t.cerbosChecks(), proto.Marshal), func(call int, response []byte) bool {
		var answer responsev1.CheckResourcesResponse
		if proto.Unmarshal(response, &answer) != nil || len(answer.GetResults()) != 1 {
			return false
		}
		effect, ok := answer.GetResults()[0].GetActions()[t.Calls[call].Tool]
		return ok && (effect == effectv1.Effect_EFFECT_ALLOW) == t.allowed[call]
	})
}

var verdictField = (&toolgatev1.DecideResponse{}).ProtoReflect().Descriptor().Fields().ByName("verdict").Number()

// isDecision reads only the verdict: decoding the whole message would cost the
// client more than a streamed decision costs the server.
func (t *traffic) isDecision(call int, response []byte) bool {
	want := toolgatev1.Verdict_VERDICT_DENY
	if t.allowed[call] {
		want = toolgatev1.Verdict_VERDICT_ALLOW
	}
	for {
		number, _, size := protowire.ConsumeField(response)
		if size < 0 {
			return false
		}
		if number == verdictField {
			verdict, _ := protowire.ConsumeVarint(response[protowire.SizeTag(number):])
			return verdict == uint64(want)
		}
		response = response[size:]
	}
}

func (t *traffic) isBatch(batch int, response []byte) bool {
	for i := range batchSize {
		_, _, tagSize := protowire.ConsumeTag(response)
		if tagSize < 0 {
			return false
		}
		decision, size := protowire.ConsumeBytes(response[tagSize:])
		if size < 0 || !t.isDecision(batch*batchSize+i, decision) {
			return false
		}
		response = response[tagSize+size:]
	}
	return len(response) == 0
}

func pick(allowed bool, yes, no string) []byte {
	if allowed {
		return []byte(yes)
	}
	return []byte(no)
}

func encode(messages []proto.Message, marshal func(proto.Message) ([]byte, error)) [][]byte {
	encoded := make([][]byte, len(messages))
	for i, message := range messages {
		var err error
		if encoded[i], err = marshal(message); err != nil {
			panic(err) // only bad UTF-8 fails, and the messages are made from JSON
		}
	}
	return encoded
}
