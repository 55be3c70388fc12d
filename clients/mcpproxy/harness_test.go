//go:build unix

package mcpproxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

const policy = `default_verdict: allow
rules:
  - {label: no wiping, tool_name_glob: t.wipe, verdict: deny, message: Ask first.}
  - {tool_name_glob: t.pay, args_match: {clauses: [{path: $.cents, op: gt, value: 9007199254740992}]}, verdict: deny}
  - {tool_name_glob: t.deploy, verdict: pending_approval}
  - {tool_name_glob: t.mail, verdict: sanitize, sanitize: {presets: [email]}}
budgets: [{tool_name_glob: t.refund, max: 1, per: run}]
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// peer is the test's end of a client's or a server's lines.
type peer struct {
	t     *testing.T
	out   io.WriteCloser
	lines chan string
}

func newPeer(t *testing.T, in io.Reader, out io.WriteCloser) *peer {
	p := &peer{t: t, out: out, lines: make(chan string, 2*maxInFlight)}
	go func() {
		defer close(p.lines)
		for reader := bufio.NewReader(in); ; {
			line, err := reader.ReadString('\n')
			if err != nil {
				return
			}
			p.lines <- strings.TrimSuffix(line, "\n")
		}
	}()
	return p
}

func (p *peer) send(lines ...string) { must(io.WriteString(p.out, strings.Join(lines, "\n")+"\n")) }

func (p *peer) next() string {
	p.t.Helper()
	select {
	case line := <-p.lines:
		return line
	case <-time.After(time.Minute):
		p.t.Fatal("no line came")
		return ""
	}
}

// gets checks that these lines come next, byte for byte.
func (p *peer) gets(lines ...string) {
	p.t.Helper()
	for _, want := range lines {
		if got := p.next(); got != want {
			p.t.Fatalf("got  %.500s\nwant %.500s", got, want)
		}
	}
}

// getsWith checks that the next line has each part.
func (p *peer) getsWith(parts ...string) string {
	p.t.Helper()
	got := p.next()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			p.t.Fatalf("no %s in %.500s", part, got)
		}
	}
	return got
}

// rig is a proxy between two peers, on a real Toolgate.
type rig struct {
	client, server *peer
	toolgate       *servertest.Server
	done           chan error
}

// start puts upstream behind a proxy. If that is nil, the test plays a stdio server.
func start(t *testing.T, upstream Server, adjust ...func(*toolgate.Gate)) *rig {
	r := &rig{toolgate: servertest.Start(t, servertest.Config{Policy: policy}), done: make(chan error, 1)}
	if upstream == nil {
		var ends []*os.File
		for _, name := range []string{"in", "out"} {
			path := filepath.Join(t.TempDir(), name)
			must(0, syscall.Mkfifo(path, 0o600))
			end := must(os.OpenFile(path, os.O_RDWR, 0))
			t.Cleanup(func() { _ = end.Close() })
			ends = append(ends, end)
		}
		r.server = newPeer(t, ends[0], ends[1])
		upstream = Command{Args: []string{"sh", "-c", `cat "$1" & cat >"$0"`, ends[0].Name(), ends[1].Name()}}
	}
	conn := r.toolgate.Dial("")
	gate := &toolgate.Gate{Decisions: Streamed(toolgatev1.NewDecisionServiceClient(conn)), Approvals: toolgatev1.NewApprovalServiceClient(conn), Timeout: time.Minute}
	for _, change := range adjust {
		change(gate)
	}
	input, toProxy := io.Pipe()
	fromProxy, output := io.Pipe()
	r.client = newPeer(t, fromProxy, toProxy)
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		r.done <- Run(ctx, Config{Name: "t", Gate: gate, Server: upstream, Logger: slog.New(slog.DiscardHandler)}, input, output)
	}()
	t.Cleanup(func() {
		stop()
		<-r.done
		_, _ = input.Close(), output.Close()
	})
	return r
}

// serverGotNothing relies on order: what had got through would come before the marker.
func (r *rig) serverGotNothing() {
	r.client.t.Helper()
	const marker = `{"jsonrpc":"2.0","method":"notifications/marker"}`
	r.client.send(marker)
	r.server.gets(marker)
}

// resolve settles the hold whose id is in a line.
func (r *rig) resolve(line string, resolution toolgatev1.Resolution) {
	id := regexp.MustCompile(`approval id is (\S+?)\.`).FindStringSubmatch(line)[1]
	must(toolgatev1.NewApprovalServiceClient(r.toolgate.Dial(servertest.AdminKey)).ResolveApproval(r.client.t.Context(),
		&toolgatev1.ResolveApprovalRequest{ApprovalId: id, Resolution: resolution, Comment: "not today"}))
}

func (r *rig) approve(line string) { r.resolve(line, toolgatev1.Resolution_RESOLUTION_APPROVE) }

// call takes the members of params after the name as they are written.
func call(id any, tool string, more ...string) string {
	return ask(id, "tools/call", "{"+strings.Join(append([]string{`"name":"` + tool + `"`}, more...), ",")+"}")
}

func ask(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func result(id any, value string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":%s}`, id, value)
}

func cancel(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v}}`, id)
}

const (
	withProgress = `"_meta":{"progressToken":"p"}`
	isError      = `"isError":true`
)
