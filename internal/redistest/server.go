// Package redistest starts real redis-server processes on free loopback ports,
// and makes them fail. They end with the test, which is skipped without Redis.
package redistest

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/internal/testenv"
)

// Durable are the settings that docs/storage.md asks for.
var Durable = []string{"appendonly yes", "appendfsync always", "maxmemory-policy noeviction"}

// Server is one redis-server process.
type Server struct {
	Addr string
	// Client is for a test to look at the server or steer it.
	Client *redis.Client

	tb      testing.TB
	dir     string
	args    []string
	process *os.Process
	exited  chan struct{}
}

// Start starts a server with these lines of redis.conf. With none, it keeps nothing on disk.
func Start(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	return start(tb, nil, func() []string { return settings })
}

// start tries again with fresh settings if another process takes a port that was free.
func start(tb testing.TB, flags []string, settings func() []string) *Server {
	tb.Helper()
	s := &Server{tb: tb, dir: tb.TempDir()}
	config := filepath.Join(s.dir, "redis.conf")
	s.args = append([]string{testenv.Program(tb, "redis-server"), config}, flags...)
	tb.Cleanup(s.Kill)
	for range 5 {
		port := freePort(tb)
		s.Addr = "127.0.0.1:" + port
		lines := append([]string{
			"bind 127.0.0.1", "port " + port, "dir " + strconv.Quote(s.dir), "logfile redis.log",
		}, settings()...)
		if flags == nil {
			lines = append([]string{`save ""`, "repl-diskless-sync-delay 0"}, lines...)
		}
		if err := os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
			tb.Fatal(err)
		}
		if s.launch() {
			s.Client = redis.NewClient(&redis.Options{Addr: s.Addr, DialerRetries: 1})
			tb.Cleanup(func() { _ = s.Client.Close() })
			return s
		}
	}
	tb.Fatalf("redis-server did not start:\n%s", s.log())
	return nil
}

// launch reports whether the process came to accept connections.
func (s *Server) launch() bool {
	s.tb.Helper()
	_ = os.Remove(filepath.Join(s.dir, "redis.log"))
	cmd := exec.Command(s.args[0], s.args[1:]...)
	testenv.DieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		s.tb.Fatal(err)
	}
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	var ready bool
	Eventually(s.tb, "redis-server to start", func() bool {
		select {
		case <-exited:
			return true
		default:
			log := s.log()
			ready = strings.Contains(log, "Ready to accept connections") || strings.Contains(log, "+monitor")
			return ready
		}
	})
	return ready
}

func (s *Server) log() string {
	text, _ := os.ReadFile(filepath.Join(s.dir, "redis.log"))
	return string(text)
}

// URL is the server's address as redisstore.Open takes it.
func (s *Server) URL() string { return "redis://" + s.Addr }

// Kill ends the server as kill -9 does.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill()
		<-s.exited
	}
}

// Restart kills the server if it runs, and starts it on the same port with what it had saved.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Kill()
	Eventually(s.tb, "redis-server to get its port back", s.launch)
}

// Hang stops the server from answering, with its connections open, until resume is called.
func (s *Server) Hang() (resume func()) { return testenv.Hang(s.tb, s.process.Pid) }

// Do runs a command that must succeed, such as SAVE or CONFIG SET.
func (s *Server) Do(args ...any) {
	s.tb.Helper()
	if err := s.Client.Do(context.Background(), args...).Err(); err != nil {
		s.tb.Fatalf("%v: %v", args, err)
	}
}

// Eventually waits for a condition, and fails the test if it takes a minute.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

func listen(tb testing.TB) net.Listener {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	return listener
}

func freePort(tb testing.TB) string {
	tb.Helper()
	listener := listen(tb)
	defer listener.Close()
	return portOf(listener.Addr().String())
}

func portOf(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }
