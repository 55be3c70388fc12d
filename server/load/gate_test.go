package load

import (
	"bytes"
	"io"
	"log/slog"
	"net"
	"runtime"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// connected returns a gate, one connection of it, and the client's end.
func connected(t *testing.T, memory int64) (*Gate, *Conn, net.Conn) {
	gate := New(memory, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	client := must(net.Dial("tcp", listener.Addr().String()))
	conn := must(gate.Listener(listener).Accept())
	t.Cleanup(func() { _, _ = client.Close(), conn.Close() })
	return gate, conn.(*Conn), client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestLargePoliciesAloneShedNothing(t *testing.T) {
	for name, test := range map[string]struct{ limit, policies, unsent int64 }{
		"most of a limit":            {limit: 256 << 20, policies: 220 << 20},
		"no limit":                   {policies: 900 << 20},
		"no limit, and much in hand": {policies: 900 << 20, unsent: 100 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			gate, conn, _ := connected(t, test.limit)
			policies := make([]byte, test.policies) // never touched, so not resident
			defer runtime.KeepAlive(policies)
			conn.unsent.Store(test.unsent)
			runtime.GC()
			gate.relieve()

			var call Call
			gate.Begin(&call, conn.LocalAddr(), 16<<20)
			defer call.End()
			_, err := call.Whole(t.Context(), bytes.NewReader(make([]byte, 1<<20)), 1<<20, false)
			if streams := gate.OpenStream("key"); err != nil || streams != nil || len(gate.conns) != 1 {
				t.Errorf("a large call got %v and a stream %v, with %d connections left", err, streams, len(gate.conns))
			}
		})
	}
}

func TestAConnectionIsNotBlamedForWhatIsGone(t *testing.T) {
	gate, conn, client := connected(t, 0)
	go func() { _, _ = client.Write(make([]byte, 2<<20)) }()
	var call Call
	gate.Begin(&call, conn.LocalAddr(), 16<<20)
	if err := call.Discard(conn); err != nil || conn.held() != connBytes+callBytes {
		t.Errorf("after a refused body, it holds %d: %v", conn.held(), err)
	}
	must(io.CopyN(io.Discard, conn, 1<<20))
	if call.End(); conn.held() != connBytes {
		t.Errorf("after its calls, it holds %d", conn.held())
	}
}
