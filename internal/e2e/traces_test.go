package e2e_test

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// traceCollector takes OTLP over both protocols.
type traceCollector struct {
	collector.UnimplementedTraceServiceServer
	exports chan *collector.ExportTraceServiceRequest
}

func (c traceCollector) Export(_ context.Context, export *collector.ExportTraceServiceRequest) (*collector.ExportTraceServiceResponse, error) {
	c.exports <- export
	return &collector.ExportTraceServiceResponse{}, nil
}

func (c traceCollector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var export collector.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err == nil && proto.Unmarshal(body, &export) == nil && r.URL.Path == "/v1/traces" {
		c.exports <- &export
	}
}

func (c traceCollector) start(t *testing.T, protocol string) (url string) {
	if protocol != "grpc" {
		server := httptest.NewServer(c)
		t.Cleanup(server.Close)
		return server.URL
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer()
	collector.RegisterTraceServiceServer(server, c)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return "http://" + listener.Addr().String()
}

// spans gives the attributes of each span that has come, by its trace and parent as a traceparent has them.
func (c traceCollector) spans() map[string]string {
	spans := map[string]string{}
	for len(c.exports) > 0 {
		for _, span := range (<-c.exports).GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
			parent := hex.EncodeToString(span.GetTraceId()) + "-" + hex.EncodeToString(span.GetParentSpanId())
			for _, a := range span.GetAttributes() {
				spans[parent] += a.GetKey() + "=" + a.GetValue().GetStringValue() + "\n"
			}
		}
	}
	return spans
}

func TestTracesJoinTheCallersAndHoldNoSecret(t *testing.T) {
	t.Parallel()
	const (
		overGRPC  = "11111111111111111111111111111111-aaaaaaaaaaaaaaaa"
		overHTTP  = "22222222222222222222222222222222-bbbbbbbbbbbbbbbb"
		unsampled = "33333333333333333333333333333333-cccccccccccccccc"
		secret    = "AKIA" + "IOSFODNN7EXAMPLE"
	)
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		c := traceCollector{exports: make(chan *collector.ExportTraceServiceRequest, 10)}
		s := servertest.Start(t, servertest.Config{Policy: policy, Env: []string{
			"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.start(t, protocol), "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
		}})
		call := &v1.DecideRequest{ToolName: "db.drop", ArgumentsJson: `{"table":"payroll"}`, RunId: "run " + secret}
		for _, parent := range []string{overGRPC + "-01", unsampled + "-00"} {
			_, err := dial(t, s, "").Decide(metadata.AppendToOutgoingContext(t.Context(), "traceparent", "00-"+parent), call)
			check(t, err)
		}
		request, err := http.NewRequestWithContext(t.Context(), "POST", s.URL()+v1.DecisionService_Decide_FullMethodName, strings.NewReader(`{"tool_name":"deploy.now"}`))
		check(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, "Traceparent": {"00-" + overHTTP + "-01"}}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		check(t, response.Body.Close())
		s.Stop()

		spans := c.spans()
		if len(spans) != 2 {
			t.Errorf("over %s, got %v, want two spans", protocol, spans)
		}
		wantAll(t, spans[overGRPC], "gen_ai.tool.name=db.drop\n", "toolgate.verdict=deny\n", "security_rule.name=no drops\n", "gen_ai.conversation.id=run ")
		wantNone(t, spans[overGRPC], secret, "payroll")
		wantAll(t, spans[overHTTP], "toolgate.verdict=pending_approval\n", "toolgate.approval_id=")
	}
}
