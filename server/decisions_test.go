package server_test

import (
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/structpb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/server"
)

func TestJSONRequests(t *testing.T) {
	r := start(t, server.Config{})
	const allowed, invalid = `"allowed":true`, `"reasonCode":"invalid_arguments"`
	for body, want := range map[string]string{
		`{"toolName":"pay","argumentsJson":"{\"cents\":100}"}`:              allowed,
		"\ufeff{\"tool_name\":\"pay\"}\r\n":                                 allowed,
		`{"tool_name":"pay","arguments":null,"cost_cents":"7"}`:             allowed,
		`{"tool_name":"pay","arguments":{"id":9007199254740991}}`:           allowed,
		`{"tool_name":"pay","surface":"SURFACE_INBOUND"}`:                   allowed,
		`{"tool_name":"pay","arguments" : {"cents":100.00000000000000001}}`: `"ruleLabel":"cap"`,
		`{"tool_name":"pay","arguments":{"cents":101,"cents":1}}`:           invalid,
		`{"tool_name":"pay","arguments":{"id":[-9007199254740992]}}`:        invalid,
		`{"tool_name":"pay","arguments":{"id":1e999}}`:                      invalid,
		`{"tool_name":"pay","arguments":"{}"}`:                              invalid,
		`{"tool_name":"pay","arguments_json":{}}`:                           invalid,
		`{"tool_name":"pay","arguments":{},"arguments_json":"{}"}`:          invalid,
		"{\"tool_name\":\"pay\",\"arguments\":{\"a\":\"\xff\"}}":            invalid,
		`{"tool_name":"pay","arguments_json":"{\"a\":\"\ud800\"}"}`:         invalid,
		"{\"tool_name\":\"pay\xff\"}":                                       `"reasonCode":"invalid_tool_name"`,
		`{}`:                                                                `"reasonCode":"invalid_tool_name"`,
		`{"tool_name":"pay","surface":"SIDEWAYS"}`:                          `"reasonCode":"invalid_surface"`,
		`{"tool_name":"pay","policy":"other"}`:                              `"reasonCode":"unknown_policy"`,
		`{"tool_name":"deploy"}`:                                            `"error":{"code":"firewall_approval_pending","httpStatus":400,"skipRetry":true,"message":"`,
	} {
		if status, got := r.post(decidePath, body); status != http.StatusOK || !strings.Contains(got, want) {
			t.Errorf("%s: got %d %s, want %s", body, status, got, want)
		}
	}
	for body, want := range map[string]string{
		`{"tool_name":"pay","args":{"cents":101}}`:                    `unknown field \"args\"`,
		`{"tool_name":"pay","argumentsJSON":"{}"}`:                    "did you mean arguments_json",
		`{"tool_name":"rm","toolName":"pay"}`:                         "tool_name is given twice",
		`{"tool_name":"pay","arguments":{"cents":101},"arguments":1}`: "arguments is given twice",
		`{"tool_name":"pay"} {}`:                                      "more text",
		`{"tool_name":"pay","cost_cents":1.5}`:                        "whole number",
		`{"tool_name":7}`:                                             "must be a string",
		`{"tool_name":"pay"`:                                          "invalid JSON",
		`[]`:                                                          "expected a JSON object",
		``:                                                            "expected a JSON object",
	} {
		if status, got := r.post(decidePath, body); status != http.StatusBadRequest || !strings.Contains(got, want) {
			t.Errorf("%s: got %d %s, want %s", body, status, got, want)
		}
	}
}

// withRawField makes a request that the protobuf runtime would refuse to encode.
func withRawField(request *toolgatev1.DecideRequest, number protowire.Number, value string) *toolgatev1.DecideRequest {
	request.ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
	return request
}

func TestBadCallsSpoilNeitherBatchNorStream(t *testing.T) {
	pay := func(arguments map[string]any) *toolgatev1.DecideRequest {
		return &toolgatev1.DecideRequest{ToolName: "pay", Arguments: must(structpb.NewStruct(arguments))}
	}
	deep := map[string]any{}
	for range 128 {
		deep = map[string]any{"a": deep}
	}
	both, kindless := pay(nil), pay(nil)
	both.ArgumentsJson = "{}"
	kindless.Arguments.Fields["cents"] = new(structpb.Value)

	var requests []*toolgatev1.DecideRequest
	var want []string
	for code, calls := range map[string][]*toolgatev1.DecideRequest{
		"rule_matched": {pay(map[string]any{"cents": 1<<53 - 1}), pay(deep["a"].(map[string]any))},
		"invalid_arguments": {
			both, kindless, pay(map[string]any{"id": []any{1 << 53}}), pay(map[string]any{"id": math.NaN()}), pay(map[string]any{"id": math.Inf(-1)}),
			withRawField(&toolgatev1.DecideRequest{ToolName: "pay"}, 2, "{\"a\":\"\xff\"}"),
		},
		"too_large":         {pay(deep), pay(map[string]any{"a": strings.Repeat("x", 4<<20)})},
		"invalid_tool_name": {withRawField(new(toolgatev1.DecideRequest), 1, "pay\xff")},
		"invalid_surface":   {{ToolName: "pay", Surface: 9}},
		"unknown_policy":    {withRawField(&toolgatev1.DecideRequest{ToolName: "pay"}, 5, strings.Repeat("\xff", 1<<20))},
	} {
		requests, want = append(requests, calls...), append(want, slices.Repeat([]string{code}, len(calls))...)
	}

	client := start(t, server.Config{}).grpc()
	batch := must(client.DecideBatch(t.Context(), &toolgatev1.DecideBatchRequest{Requests: requests}))
	stream := must(client.DecideStream(t.Context()))
	for i, request := range requests {
		if err := stream.Send(request); err != nil {
			t.Fatal(err)
		}
		for _, got := range []*toolgatev1.DecideResponse{batch.GetResponses()[i], must(stream.Recv())} {
			if got.GetReasonCode() != want[i] || len(got.String()) > 8<<10 {
				t.Errorf("call %d: got %.500v, want %s", i, got, want[i])
			}
			if want[i] != "rule_matched" && (got.GetAllowed() || got.GetError().GetCode() != "firewall_blocked" || len(got.GetRiskFactors()) == 0) {
				t.Errorf("call %d is not a full deny: %v", i, got)
			}
		}
	}
}

func TestShadowModeCoversBadRequests(t *testing.T) {
	r := start(t, server.Config{Policies: []string{writePolicy(t, "p.yaml", guardPolicy+"shadow_mode: true\n")}})
	_, got := r.post(decidePath, `{"tool_name":"pay","arguments":{"id":1e20}}`)
	wantAll(t, got, `"allowed":true,"verdict":"VERDICT_AUDIT","shadowVerdict":"VERDICT_DENY"`, "invalid_arguments")
	_, metrics := r.get("/metrics")
	wantAll(t, metrics, `toolgate_decisions_total{policy="guard",shadow_verdict="deny",verdict="audit"} 1`)
	wantAll(t, r.log.String(), "shadow mode")
}

func TestBatchLimit(t *testing.T) {
	r := start(t, server.Config{})
	requests := slices.Repeat([]*toolgatev1.DecideRequest{overCap}, 1001)
	ids := map[string]bool{}
	for _, response := range must(r.grpc().DecideBatch(t.Context(), &toolgatev1.DecideBatchRequest{Requests: requests[1:]})).GetResponses() {
		ids[response.GetDecisionId()] = true
	}
	if len(ids) != 1000 {
		t.Errorf("1,000 calls got %d ids", len(ids))
	}
	if _, err := r.grpc().DecideBatch(t.Context(), &toolgatev1.DecideBatchRequest{Requests: requests}); status.Code(err) != codes.InvalidArgument {
		t.Errorf("1,001 calls got %v", err)
	}
	for calls, want := range map[int]int{1000: http.StatusOK, 1001: http.StatusBadRequest} {
		if status, body := r.post(batchPath, `{"requests":[`+strings.Repeat(`{},`, calls-1)+`{}]}`); status != want {
			t.Errorf("%d calls in JSON got %d %.200s", calls, status, body)
		}
	}
}

func TestMessageLimit(t *testing.T) {
	r := start(t, server.Config{})
	under := &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"a":"` + strings.Repeat("x", 16<<20-100) + `"}`}
	over := &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: strings.Repeat("x", 16<<20)}

	if got := must(r.grpc().Decide(t.Context(), under)); got.GetReasonCode() != "too_large" {
		t.Errorf("gRPC got %v", got)
	}
	if _, err := r.grpc().Decide(t.Context(), over, grpc.UseCompressor("gzip")); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("gRPC got %v", err)
	}
	client := toolgatev1connect.NewDecisionServiceClient(r.http(true, false), r.url(), connect.WithSendGzip())
	if got := must(client.Decide(t.Context(), connect.NewRequest(under))); got.Msg.GetReasonCode() != "too_large" {
		t.Errorf("Connect got %v", got.Msg)
	}
	if _, err := client.Decide(t.Context(), connect.NewRequest(over)); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("Connect got %v", err)
	}
}
