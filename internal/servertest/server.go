// Package servertest runs the real toolgate binary for tests, on free loopback ports.
//
//	s := servertest.Start(t, servertest.Config{Policy: "rules: [{verdict: pending_approval}]"})
//	agent := toolgatev1.NewDecisionServiceClient(s.Dial(""))
//	reviewer := toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey))
package servertest

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// AdminKey is the TOOLGATE_ADMIN_KEY of every server.
const AdminKey = "admin-key-of-the-tests-0123456789abcdef"

// Config is optional in every part.
type Config struct {
	// Policy is the text of the default policy, whose file is test.yaml.
	Policy string
	// Redis is a URL. Without one the server has an embedded store of its own.
	Redis string
	// Args are further arguments of serve, and Env further variables as NAME=value.
	Args, Env []string
}

// Server is a `toolgate serve` that ends with the test.
type Server struct {
	*Process
	// Addr is its host and port.
	Addr string

	args, env []string
}

// Start returns once the server listens.
func Start(tb testing.TB, config Config) *Server {
	tb.Helper()
	folder := tb.TempDir()
	s := &Server{args: []string{"serve"}, env: []string{"TOOLGATE_ADMIN_KEY=" + AdminKey, "TOOLGATE_DATA_DIR=" + filepath.Join(folder, "data")}}
	if config.Policy != "" {
		path := filepath.Join(folder, "test.yaml")
		if err := os.WriteFile(path, []byte(config.Policy), 0o600); err != nil {
			tb.Fatal(err)
		}
		s.args = append(s.args, "--policy", path)
	}
	if config.Redis != "" {
		s.args = append(s.args, "--redis", config.Redis)
	}
	s.args, s.env = append(s.args, config.Args...), append(s.env, config.Env...)
	return s.launch(tb)
}

func (s *Server) launch(tb testing.TB) *Server {
	tb.Helper()
	process := Launch(tb, Command(Binary(tb), append([]string{"TOOLGATE_LISTEN=127.0.0.1:0"}, s.env...), s.args...))
	return &Server{Process: process, Addr: process.Await(`msg=listening address=(\S+)\s`), args: s.args, env: s.env}
}

// Restart kills the server if it runs, and returns another with the same settings and store, on a new port.
func (s *Server) Restart() *Server {
	s.tb.Helper()
	s.Kill()
	return s.launch(s.tb)
}

// URL is where the server answers HTTP.
func (s *Server) URL() string { return "http://" + s.Addr }

// Dial returns a gRPC connection that sends a key, or none if that is empty. It ends with the test.
func (s *Server) Dial(key string) *grpc.ClientConn {
	s.tb.Helper()
	conn, err := grpc.NewClient("passthrough:///"+s.Addr,
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithPerRPCCredentials(bearer(key)),
		// After a failed dial it stays down, since the port of a killed server may go to another.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: time.Hour, MaxDelay: time.Hour}, MinConnectTimeout: time.Minute}))
	if err != nil {
		s.tb.Fatal(err)
	}
	s.tb.Cleanup(func() { _ = conn.Close() })
	return conn
}

// NewKey makes a key and returns its secret and its id. The first agent key ends access with no key.
func (s *Server) NewKey(name string, role toolgatev1.Role) (secret, id string) {
	s.tb.Helper()
	made, err := toolgatev1.NewKeyServiceClient(s.Dial(AdminKey)).CreateKey(s.tb.Context(), &toolgatev1.CreateKeyRequest{Name: name, Role: role})
	if err != nil {
		s.tb.Fatal(err)
	}
	return made.GetSecret(), made.GetKey().GetKeyId()
}

type bearer string

func (key bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if key == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(key)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }
