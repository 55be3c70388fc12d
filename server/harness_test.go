package server_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	decidePath = toolgatev1.DecisionService_Decide_FullMethodName
	batchPath  = toolgatev1.DecisionService_DecideBatch_FullMethodName

	guardPolicy = `
name: guard
default_verdict: deny
rules:
  - {label: cap, tool_name_glob: pay, args_match: {clauses: [{path: $.cents, op: gt, value: 100}]}, verdict: deny}
  - {label: pay, tool_name_glob: pay, verdict: allow}
  - {label: deploy, tool_name_glob: deploy, verdict: pending_approval}
`
	// patience bounds a wait for something that must happen.
	patience = 30 * time.Second
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writePolicy(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

type syncBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// running is a server under test, and the way to reach it.
type running struct {
	t       *testing.T
	server  *server.Server
	address string
	// tls is the clients' configuration, or nil for plain text.
	tls  *tls.Config
	log  *syncBuffer
	stop func() error
}

// start serves config, by default with guardPolicy, until the test ends.
func start(t *testing.T, config server.Config) *running {
	t.Helper()
	r := &running{t: t, log: new(syncBuffer)}
	config.Listen, config.Logger = cmp.Or(config.Listen, "127.0.0.1:0"), slog.New(slog.NewTextHandler(r.log, nil))
	if config.Policies == nil {
		config.Policies = []string{writePolicy(t, "guard.yaml", guardPolicy)}
	}
	if config.Store == nil {
		config.Store = storetest.Bolt(t)
	}
	if config.StopTimeout == 0 {
		config.StopTimeout = patience
	}
	s := must(server.ListenOnLoopback(config))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- s.Serve(ctx) }()
	r.server, r.address = s, s.Addr().String()
	r.stop = sync.OnceValue(func() error { cancel(); return <-done })
	t.Cleanup(func() {
		if err := r.stop(); err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *running) url() string {
	if r.tls != nil {
		return "https://" + r.address
	}
	return "http://" + r.address
}

func (r *running) dial() *grpc.ClientConn {
	security := insecure.NewCredentials()
	if r.tls != nil {
		security = credentials.NewTLS(r.tls)
	}
	conn := must(grpc.NewClient(r.address, grpc.WithTransportCredentials(security)))
	r.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (r *running) grpc() toolgatev1.DecisionServiceClient {
	return toolgatev1.NewDecisionServiceClient(r.dial())
}

// http returns a client with connections of its own, which offers the given versions.
func (r *running) http(http1, http2 bool) *http.Client {
	var protocols http.Protocols
	protocols.SetHTTP1(http1)
	protocols.SetHTTP2(http2)
	protocols.SetUnencryptedHTTP2(http2)
	transport := &http.Transport{Protocols: &protocols, TLSClientConfig: r.tls.Clone()}
	r.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

func readAll(response *http.Response, err error) (status int, body string) {
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func (r *running) post(path, body string) (int, string) {
	return readAll(r.http(true, false).Post(r.url()+path, "application/json", strings.NewReader(body)))
}

func (r *running) get(path string) (int, string) {
	return readAll(r.http(true, false).Get(r.url() + path))
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in:\n%.3000s", part, text)
		}
	}
}
