package server_test

import (
	"crypto/tls"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/grpc"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/internal/testcert"
	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server"
)

var overCap = &toolgatev1.DecideRequest{ToolName: "pay", ArgumentsJson: `{"cents":101}`}

const overCapJSON = `{"tool_name":"pay","arguments":{"cents":101}}`

// secured is a server in one of the three modes, with the files that a client needs.
type secured struct {
	*running
	ca, cert, key string
}

func eachSecurity(t *testing.T, test func(*testing.T, secured)) {
	own, client := testcert.New(t), testcert.New(t)
	t.Run("plain", func(t *testing.T) { test(t, secured{running: start(t, server.Config{})}) })
	t.Run("TLS", func(t *testing.T) {
		r := start(t, server.Config{TLS: server.TLSFiles{Cert: own.CertFile, Key: own.KeyFile}})
		r.tls = &tls.Config{RootCAs: own.Pool}
		test(t, secured{running: r, ca: own.CertFile})
	})
	t.Run("mutual TLS", func(t *testing.T) {
		r := start(t, server.Config{TLS: server.TLSFiles{Cert: own.CertFile, Key: own.KeyFile, ClientCA: client.CertFile}})
		r.tls = &tls.Config{RootCAs: own.Pool, Certificates: []tls.Certificate{client.Certificate}}
		test(t, secured{r, own.CertFile, client.CertFile, client.KeyFile})
	})
}

func TestGoClients(t *testing.T) {
	eachSecurity(t, func(t *testing.T, s secured) {
		// A peer that says nothing must keep nobody waiting.
		defer must(net.Dial("tcp", s.address)).Close()

		var header metadata.MD
		if got := must(s.grpc().Decide(t.Context(), overCap, grpc.Header(&header))); got.GetRuleLabel() != "cap" {
			t.Errorf("grpc-go got %v", got)
		}
		if len(header.Get("trailer")) > 0 {
			t.Errorf("gRPC was served through net/http: %v", header)
		}
		health := must(healthv1.NewHealthClient(s.dial()).Check(t.Context(), &healthv1.HealthCheckRequest{Service: "toolgate.v1.DecisionService"}))
		if health.GetStatus() != healthv1.HealthCheckResponse_SERVING {
			t.Errorf("health is %v", health)
		}

		for _, client := range []*http.Client{s.http(true, false), s.http(false, true), s.http(true, true)} {
			for _, options := range [][]connect.ClientOption{
				{connect.WithProtoJSON()}, {}, {connect.WithSendGzip()}, {connect.WithGRPCWeb()}, {connect.WithGRPCWeb(), connect.WithProtoJSON()},
			} {
				got := must(toolgatev1connect.NewDecisionServiceClient(client, s.url(), options...).Decide(t.Context(), connect.NewRequest(overCap)))
				if got.Msg.GetRuleLabel() != "cap" {
					t.Errorf("connect-go got %v", got.Msg)
				}
			}
		}
	})
}

func TestGRPCAfterJSONOnOneConnection(t *testing.T) {
	eachSecurity(t, func(t *testing.T, s secured) {
		client := s.http(false, true)
		for _, protocol := range []connect.ClientOption{connect.WithProtoJSON(), connect.WithGRPC(), connect.WithProtoJSON()} {
			got := must(toolgatev1connect.NewDecisionServiceClient(client, s.url(), protocol).Decide(t.Context(), connect.NewRequest(overCap)))
			if got.Msg.GetRuleLabel() != "cap" {
				t.Errorf("got %v", got.Msg)
			}
		}
	})
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, program), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// flags gives the client's TLS files under a program's own option names.
func (s secured) flags(dashes string) (args []string) {
	for _, file := range [][2]string{{"cacert", s.ca}, {"cert", s.cert}, {"key", s.key}} {
		if file[1] != "" {
			args = append(args, dashes+file[0], file[1])
		}
	}
	return args
}

func TestCurl(t *testing.T) {
	eachSecurity(t, func(t *testing.T, s secured) {
		upgraded := "version 1.1" // Without TLS, the offer to upgrade is passed over.
		if s.tls != nil {
			upgraded = "version 2"
		}
		for flag, version := range map[string]string{"--http1.1": "version 1.1", "--http2": upgraded, "--http2-prior-knowledge": "version 2"} {
			out := output(t, "curl", append(s.flags("--"), "-sS", "--noproxy", "*", flag, "-w", "version %{http_version}",
				"-H", "Content-Type: application/json", "-d", overCapJSON, s.url()+decidePath)...)
			wantAll(t, out, `"allowed":false`, `"ruleLabel":"cap"`, version)
		}
	})
}

func TestGrpcurl(t *testing.T) {
	eachSecurity(t, func(t *testing.T, s secured) {
		args := s.flags("-")
		if s.tls == nil {
			args = []string{"-plaintext"}
		}
		wantAll(t, output(t, "grpcurl", append(args, "-d", overCapJSON, s.address, decidePath[1:])...), "VERDICT_DENY", `"cap"`)
	})
}

// Node offers only h2, as gRPC clients do. This one pings before its first request, and sends a second.
const nodeClient = `
const [url, path, body, ...files] = process.argv.slice(1);
const [ca, cert, key] = files.map(file => file ? require('fs').readFileSync(file) : undefined);
const session = require('http2').connect(url, {ca, cert, key});
const post = done => session.request({':method': 'POST', ':path': path, 'content-type': 'application/json'})
  .on('data', data => process.stdout.write(data)).on('end', done).end(body);
session.on('connect', () => session.ping(() => post(() => post(() => session.close()))));`

func TestNodeHTTP2(t *testing.T) {
	eachSecurity(t, func(t *testing.T, s secured) {
		out := output(t, "node", "-e", nodeClient, s.url(), decidePath, overCapJSON, s.ca, s.cert, s.key)
		if strings.Count(out, `"ruleLabel":"cap"`) != 2 {
			t.Errorf("got %s", out)
		}
	})
}

func TestMutualTLSRefusesStrangers(t *testing.T) {
	own, client, stranger := testcert.New(t), testcert.New(t), testcert.New(t)
	r := start(t, server.Config{TLS: server.TLSFiles{Cert: own.CertFile, Key: own.KeyFile, ClientCA: client.CertFile}})
	for name, config := range map[string]*tls.Config{
		"plain text":     nil,
		"no certificate": {RootCAs: own.Pool},
		"another authority": {RootCAs: own.Pool, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return &stranger.Certificate, nil
		}},
	} {
		r.tls = config
		if got, err := r.grpc().Decide(t.Context(), overCap); err == nil {
			t.Errorf("%s: gRPC got %v", name, got)
		}
		if status, body := r.post(decidePath, overCapJSON); status == http.StatusOK {
			t.Errorf("%s: HTTP got %s", name, body)
		}
	}
}

func TestRenewedCertificateIsServed(t *testing.T) {
	old, renewed := testcert.New(t), testcert.New(t)
	r := start(t, server.Config{TLS: server.TLSFiles{Cert: old.CertFile, Key: old.KeyFile}})
	r.tls = &tls.Config{RootCAs: renewed.Pool}
	if os.Rename(renewed.CertFile, old.CertFile) != nil || os.Rename(renewed.KeyFile, old.KeyFile) != nil {
		t.Fatal("cannot renew")
	}
	eventually(t, "the new certificate", func() bool { status, _ := r.get("/healthz"); return status == http.StatusOK })
}
