package server_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestListenRefusesPartialSettings(t *testing.T) {
	for _, c := range []struct {
		config server.Config
		want   string
	}{
		{server.Config{Listen: "7411"}, "host and port"},
		{server.Config{Listen: "127.0.0.1:0", TLS: server.TLSFiles{ClientCA: "ca.pem"}}, "--tls-cert"},
	} {
		c.config.Logger, c.config.Store = slog.New(slog.DiscardHandler), storetest.Bolt(t)
		if _, err := server.Listen(c.config); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.config.Listen, err, c.want)
		}
	}
}

func TestWithoutPolicies(t *testing.T) {
	r := start(t, server.Config{Policies: []string{}})
	_, got := r.post(decidePath, overCapJSON)
	wantAll(t, got, `"allowed":false`, "unknown_policy")
	wantAll(t, r.log.String(), "no policy is loaded", r.address)
	if status, _ := r.get("/readyz"); status != http.StatusOK {
		t.Errorf("/readyz is %d", status)
	}
}

func TestMetricsHoldNoCallerText(t *testing.T) {
	r := start(t, server.Config{})
	r.post(decidePath, `{"tool_name":"hostile","policy":"hostile","agent_id":"hostile"}`)
	r.post(decidePath, overCapJSON)
	_, metrics := r.get("/metrics")
	wantAll(t, metrics,
		`toolgate_decisions_total{policy="guard",shadow_verdict="",verdict="deny"} 1`,
		`toolgate_bad_calls_total{reason_code="unknown_policy"} 1`,
		`toolgate_decision_duration_seconds_count 2`, `toolgate_policy_info{policy="guard"`)
	if strings.Contains(metrics, "hostile") {
		t.Error("a caller's text is in the metrics")
	}
}

func TestEditsTakeEffectWhileServing(t *testing.T) {
	path := writePolicy(t, "guard.yaml", guardPolicy)
	client := start(t, server.Config{Policies: []string{path}}).grpc()
	if err := os.WriteFile(path, []byte(strings.Replace(guardPolicy, "100", "200", 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the raised cap", func() bool { return must(client.Decide(t.Context(), overCap)).GetAllowed() })
}

func TestStopEndsIdleStreamsAndConnections(t *testing.T) {
	r := start(t, server.Config{})
	defer must(net.Dial("tcp", r.address)).Close()
	watch := must(healthv1.NewHealthClient(r.dial()).Watch(t.Context(), new(healthv1.HealthCheckRequest)))
	must(watch.Recv())
	native := must(r.grpc().DecideStream(t.Context()))
	_ = native.Send(overCap)
	must(native.Recv())

	var overHTTP []*connect.BidiStreamForClient[toolgatev1.DecideRequest, toolgatev1.DecideResponse]
	shared := r.http(false, true)
	for _, protocol := range []connect.ClientOption{connect.WithProtoJSON(), connect.WithGRPC()} {
		stream := toolgatev1connect.NewDecisionServiceClient(shared, r.url(), protocol).DecideStream(t.Context())
		_ = stream.Send(overCap)
		must(stream.Receive())
		overHTTP = append(overHTTP, stream)
	}

	if err := r.stop(); err != nil || strings.Contains(r.log.String(), "cut off") {
		t.Errorf("stop: %v\n%s", err, r.log)
	}
	if _, err := native.Recv(); status.Code(err) != codes.Unavailable {
		t.Errorf("the gRPC stream ended with %v", err)
	}
	for _, stream := range overHTTP {
		if _, err := stream.Receive(); connect.CodeOf(err) != connect.CodeUnavailable {
			t.Errorf("a stream on net/http ended with %v", err)
		}
		_, _ = stream.CloseRequest(), stream.CloseResponse()
	}
}

// halfSent opens a call that the server has begun to read, and whose body is yet to come.
func halfSent(t *testing.T, r *running) net.Conn {
	conn := must(net.Dial("tcp", r.address))
	t.Cleanup(func() { _ = conn.Close() })
	must(io.WriteString(conn, "POST "+decidePath+" HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 19\r\nExpect: 100-continue\r\n\r\n"))
	must(io.ReadFull(conn, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n"))))
	return conn
}

func TestStopFinishesCallsInFlight(t *testing.T) {
	r := start(t, server.Config{})
	conn := halfSent(t, r)
	go r.stop() //nolint:errcheck // The clean-up checks it.
	eventually(t, "the stop", func() bool { return strings.Contains(r.log.String(), "stopping") })
	must(io.WriteString(conn, `{"tool_name":"pay"}`))
	wantAll(t, string(must(io.ReadAll(conn))), `"allowed":true`)
}

func TestStopWaitsNoLongerThanItsTimeout(t *testing.T) {
	r := start(t, server.Config{StopTimeout: 50 * time.Millisecond})
	halfSent(t, r)
	// A client that sends and never reads blocks its stream's handler.
	stream := must(r.grpc().DecideStream(t.Context()))
	for range 3000 { // Their answers fill a window, and they themselves do not.
		_ = stream.Send(overCap)
	}
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the warning", func() bool { return strings.Contains(r.log.String(), "cut off") })
}

func TestEveryAnswerIsLoggedThroughAStop(t *testing.T) {
	log := new(syncBuffer)
	r := start(t, server.Config{DecisionLog: log})
	client := r.grpc()
	request := &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"cents":101,"password":"hunter2"}`, RunId: "run\n\"1", AgentId: strings.Repeat("é", 5000)}

	var answered sync.Map
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for {
				response, err := client.Decide(t.Context(), request)
				if err != nil {
					return
				}
				answered.Store(response.GetDecisionId(), true)
			}
		})
	}
	eventually(t, "the first lines", func() bool { return log.String() != "" })
	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	callers.Wait()

	for line := range strings.Lines(log.String()) {
		var event map[string]any
		if err := json.Unmarshal([]byte(line), &event); err != nil || len(line) > 1000 || strings.Contains(line, "hunter2") ||
			event["run_id"] != request.GetRunId() || event["verdict"] != "deny" || event["rule_label"] != "cap" {
			t.Fatalf("bad line (%v): %s", err, line)
		}
		answered.Delete(event["decision_id"])
	}
	for id := range answered.Range {
		t.Fatalf("decision %s was answered and not logged", id)
	}
}
