package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// wantNoneShed fails if the server has refused a call or closed a connection.
func wantNoneShed(tb testing.TB, s *servertest.Server) {
	tb.Helper()
	wantNone(tb, s.Output(), "shedding load")
}

func uncapped(tb testing.TB) *target {
	return &target{tb: tb, Server: servertest.Start(tb, servertest.Config{Policy: "default_verdict: allow\nrules: []", Env: []string{"GOMEMLIMIT=off"}})}
}

func wayNamed(name string) way {
	for _, w := range ways {
		if w.name == name {
			return w
		}
	}
	panic(name)
}

// Of so many calls on one HTTP/2 connection, most wait for room.
func TestOrdinaryCallsAreNotShed(t *testing.T) {
	t.Parallel()
	to := uncapped(t)
	to.calls(wayNamed("connect-h2"), text(4<<20), 50, 1)
	wantNoneShed(t, to.Server)
}

// The link takes 3 seconds for the calls that have room, while others wait.
func TestCallersThatShareASlowLinkAreNotCutOff(t *testing.T) {
	t.Parallel()
	to := throttled(&target{tb: t, Server: capped(t, 128e6)}, 3e6, 0)
	to.calls(wayNamed("grpc"), text(1<<20), 10, 10)
	wantNoneShed(t, to.Server)
}

// throttled returns the target behind a link of so many bytes a second for all its connections, with a delay on the way back.
func throttled(to *target, rate int, delay time.Duration) *target {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(to.tb, err)
	to.tb.Cleanup(func() { _ = listener.Close() })
	var wire sync.Mutex
	var free time.Time
	sent := func(size int) time.Time {
		wire.Lock()
		defer wire.Unlock()
		if idle := time.Now().Add(-10 * time.Millisecond); free.Before(idle) {
			free = idle
		}
		free = free.Add(time.Duration(size) * time.Second / time.Duration(rate))
		return free
	}
	go func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			back, err := net.Dial("tcp", to.Addr)
			if err != nil {
				_ = front.Close()
				continue
			}
			go carry(back, front, 0, sent)
			go carry(front, back, 1000, func(int) time.Time { return time.Now().Add(delay) })
		}
	}()
	behind := *to.Server
	behind.Addr = listener.Addr().String()
	return &target{tb: to.tb, Server: &behind}
}

// carry passes each piece on when it is due, with so many on their way.
func carry(to io.WriteCloser, from io.Reader, inFlight int, due func(size int) time.Time) {
	pieces := make(chan func(), inFlight)
	defer close(pieces)
	go func() {
		defer to.Close()
		for deliver := range pieces {
			deliver()
		}
	}()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		piece, at := bytes.Clone(buffer[:n]), due(n)
		pieces <- func() { time.Sleep(time.Until(at)); _, _ = to.Write(piece) }
	}
}

// BenchmarkOrdinary times heavy but ordinary use of a server with no memory limit, and fails if any is shed. Run it with -benchtime 1x.
func BenchmarkOrdinary(b *testing.B) {
	run := func(name string, use func(*target)) {
		b.Run(name, func(b *testing.B) {
			to := uncapped(b)
			b.ResetTimer()
			use(to)
			wantNoneShed(b, to.Server)
		})
	}
	for _, w := range ways {
		run(w.name+"/50-callers", func(t *target) {
			for _, size := range []int{16 << 10, 1e6, 4 << 20} {
				t.calls(w, text(size), 50, 50)
			}
		})
	}
	for _, name := range []string{"grpc", "connect", "connect-h2"} {
		run(name+"/4MiB-at-100Mbit-50ms", func(t *target) { throttled(t, 12e6, 50*time.Millisecond).calls(wayNamed(name), text(4<<20), 1, 1) })
	}
	run("30-callers-at-100Mbit", func(t *target) { throttled(t, 12e6, 50*time.Millisecond).calls(wayNamed("grpc"), text(4<<20), 30, 30) })
	run("batches", func(t *target) {
		t.calls(way{"batch", func(t *target, arguments string) func(link) error {
			return t.overGRPC(v1.DecisionService_DecideBatch_FullMethodName, bytes.Repeat(field(1, protoCall("write", arguments)), 1000))
		}}, text(200), 50, 50)
	})
	run("put-policy", func(t *target) {
		var rules strings.Builder
		for i := range 10_000 {
			fmt.Fprintf(&rules, "- {tool_name_glob: tool%d.*, verdict: deny, args_match: {clauses: [{path: $.a, op: eq, value: %d}]}}\n", i, i)
		}
		_, err := v1.NewPolicyServiceClient(t.Dial(servertest.AdminKey)).PutPolicy(t.tb.Context(), &v1.PutPolicyRequest{Name: "large", Document: "rules:\n" + rules.String()})
		check(t.tb, err)
	})
}
