package conformance

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// shedding returns a server that refuses large calls for a minute: one slow call has all their room, and others fill the queue.
func shedding(t *testing.T) *servertest.Server {
	s := servertest.Start(t, servertest.Config{Policy: "{verdict: allow}", Env: []string{"GOMEMLIMIT=150000000"}})
	announce := func() net.Conn {
		conn := must(net.Dial("tcp", s.Addr))
		t.Cleanup(func() { _ = conn.Close() })
		must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nExpect: 100-continue\r\nContent-Length: 16000000\r\n\r\n",
			toolgatev1.DecisionService_Decide_FullMethodName))
		return conn
	}
	holder := announce()
	must(bufio.NewReader(holder).ReadString('\n')) // It is told to continue once it has the room.
	go func() {
		for range time.Tick(100 * time.Millisecond) {
			if _, err := holder.Write(make([]byte, 50_000)); err != nil {
				return
			}
		}
	}()
	for range 140 {
		announce()
	}
	s.Await("shedding load")
	return s
}

func TestAShedCallDoesNotRunAndMayBeTriedLater(t *testing.T) {
	t.Parallel()
	const advice = "so it was not run. Try again later."
	large := `{"text":"` + strings.Repeat("a", 300<<10) + `"}`
	forEachRunner(t, func(t *testing.T, r *runner) {
		options := map[string]any{"server": shedding(t).Addr, "timeout_ms": 30_000, "approval_wait_ms": 0}
		for arguments, want := range map[string]string{large: "unavailable", "{}": "ran"} {
			got := r.carryOut(t, command{Options: options, Scope: map[string]string{}, Env: map[string]string{}, Tool: "write", Arguments: arguments}, nil)
			if isShed := want != "ran"; got.Outcome != want || isShed && (len(got.Runs) > 0 || !strings.Contains(got.Message, advice)) {
				t.Errorf("%d bytes: got %.300v, want %s", len(arguments), got, want)
			}
		}
	})
	for name, test := range map[string]struct {
		input string
		args  []string
	}{
		"hook":      {`{"tool_name":"write","tool_input":` + large + `}`, []string{"claude-code"}},
		"mcp-proxy": {`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"write","arguments":` + large + "}}\n", []string{"--name", "echo", "--", "cat"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := servertest.Command(servertest.Binary(t), []string{"TOOLGATE_SERVER=" + shedding(t).Addr}, append([]string{name}, test.args...)...)
			input := must(cmd.StdinPipe())
			process := servertest.Launch(t, cmd)
			must(fmt.Fprint(input, test.input))
			if name == "hook" {
				_ = input.Close()
			}
			process.Await(advice)
			if output := process.Output(); strings.Contains(output, "aaaa") {
				t.Errorf("the call was passed on: %.300s", output)
			}
		})
	}
}
