package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testcert"
)

const overloadPolicy = `default_verdict: allow
rules:
  - {tool_name_glob: deploy.*, verdict: pending_approval}
  - {tool_name_glob: mail, verdict: sanitize, sanitize: {presets: [email]}}
  - {tool_name_glob: "*", verdict: deny, args_match: {clauses: [{path: $..secret, op: exists}]}}
`

// capped starts a server as a cgroup of so many bytes would have it start. Nothing enforces the cap: peakBytes tells.
func capped(tb testing.TB, capBytes int, args ...string) *servertest.Server {
	if _, err := os.Stat("/proc/self/status"); err != nil {
		tb.Skip("needs /proc")
	}
	return servertest.Start(tb, servertest.Config{Policy: overloadPolicy, Args: args, Env: []string{fmt.Sprint("GOMEMLIMIT=", capBytes/10*8)}})
}

func peakBytes(tb testing.TB, s *servertest.Server) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid()))
	check(tb, err)
	peakKiB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	check(tb, err)
	return peakKiB << 10
}

// withstand runs a flood. Meanwhile small calls, health and a reviewer must be answered, and afterwards a large call.
// It returns how long the slowest round of those took.
func withstand(tb testing.TB, target *target, capBytes int, flood func(*target)) (slowest time.Duration) {
	agent, admin := target.client(""), target.client(servertest.AdminKey)
	id := agent.hold(deploy(1))
	over := make(chan struct{})
	go func() {
		defer close(over)
		flood(target)
	}()
	for flooding := true; flooding; {
		began := time.Now()
		_, decideErr := agent.Decide(tb.Context(), &v1.DecideRequest{ToolName: "read"})
		_, reviewErr := admin.GetApproval(tb.Context(), &v1.GetApprovalRequest{ApprovalId: id})
		if health := target.health(); decideErr != nil || reviewErr != nil || health != nil {
			tb.Errorf("during the flood: a small call got %v, a reviewer %v, and health %v", decideErr, reviewErr, health)
			<-over
		}
		slowest = max(slowest, time.Since(began))
		select {
		case <-over:
			flooding = false
		case <-time.After(50 * time.Millisecond):
		}
	}
	target.hangUp()
	redistest.Eventually(tb, "a large call to pass again", func() bool {
		response, _ := agent.Decide(tb.Context(), &v1.DecideRequest{ToolName: "write", ArgumentsJson: text(4 << 20)})
		return response.GetAllowed()
	})
	if peak := peakBytes(tb, target.Server); peak > capBytes {
		tb.Errorf("the server took %d MB, over its cap of %d", peak/1e6, capBytes/1e6)
	}
	return slowest
}

// BenchmarkOverload floods a server that may use 512 MB. Run it with -benchtime 1x.
func BenchmarkOverload(b *testing.B) {
	const capBytes = 512e6
	identity := testcert.New(b)
	run := func(name string, flood func(*target)) {
		b.Run(name, func(b *testing.B) {
			to := &target{tb: b}
			if strings.HasPrefix(name, "tls") {
				to.roots, to.Server = identity.Pool, capped(b, capBytes, "--tls-cert", identity.CertFile, "--tls-key", identity.KeyFile)
			} else {
				to.Server = capped(b, capBytes)
			}
			slowest := withstand(b, to, capBytes, flood)
			b.ReportMetric(float64(peakBytes(b, to.Server))/1e6, "peak-MB")
			b.ReportMetric(float64(to.answered.Load()), "answered")
			b.ReportMetric(float64(to.shed.Load()), "shed")
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-small-ms")
			b.ReportMetric(0, "ns/op")
		})
	}
	for _, way := range ways {
		run("calls/"+way.name+"/4MiB", func(t *target) { t.calls(way, text(4<<20), 400, 100) })
		run("calls/"+way.name+"/16MiB", func(t *target) { t.calls(way, text(16<<20-1000), 400, 1) })
	}
	run("tls/calls", func(t *target) { t.everyWay(text(4<<20), 40) })
	run("dense/json", func(t *target) { t.everyWay(dense(4<<20), 40) })
	run("dense/medium", func(t *target) { t.everyWay(dense(200<<10), 100) })
	run("dense/small", func(t *target) { t.everyWay(dense(31<<10), 500) })
	run("dense/struct", func(t *target) { t.calls(structWay, "", 400, 10) })
	run("bombs", func(t *target) { t.bombs(200) })
	for name, opening := range openings {
		run("connections/"+name, func(t *target) { t.connections(10_000, opening) })
	}
	run("tls/stalled", func(t *target) { t.connections(10_000, "\x16\x03\x01\x3f\x00\x01\x00\xff\xf0") })
	run("unread/streams", func(t *target) { t.unreadStreams(2000) })
	run("unread/watchers", func(t *target) { t.unreadWatchers(5000) })
	run("unread/lists", func(t *target) { t.unreadLists(2000) })
	run("idle/streams", besideAReviewer(func(t *target) { t.idleStreams(100_000) }))
	run("idle/polls", besideAReviewer(func(t *target) { t.idlePolls(50_000) }))
	run("fleet/shared-connections", besideAReviewer(func(t *target) { t.fleet(10_000, 1000) }))
	run("fleet/own-connections", besideAReviewer(func(t *target) { t.fleet(8000, 8000) }))
	for name, w := range waits {
		for _, kind := range []string{"idle", "tls"} {
			run(kind+"/http1-"+name, besideAReviewer(func(t *target) { t.idleWaits(w, false, 15_000) }))
			run(kind+"/http2-"+name, besideAReviewer(func(t *target) { t.idleWaits(w, true, 40_000) }))
		}
	}
}

func TestFloodsStayWithinTheMemoryCap(t *testing.T) {
	const capBytes = 256e6
	for name, flood := range map[string]func(*target){
		"large calls":     func(t *target) { t.everyWay(text(4<<20), 12) },
		"bombs":           func(t *target) { t.bombs(10) },
		"unread streams":  func(t *target) { t.unreadStreams(1000) },
		"unread watchers": func(t *target) { t.unreadWatchers(750) },
	} {
		t.Run(name, func(t *testing.T) { withstand(t, &target{tb: t, Server: capped(t, capBytes)}, capBytes, flood) })
	}
}

// Slow senders have all the room. Every surface refuses a large call so that it can be retried, and a retry passes.
func TestSlowSendersAreShedAndSoAreThoseBehindThem(t *testing.T) {
	t.Parallel()
	to := &target{tb: t, Server: capped(t, 256e6)}
	to.connections(200, openings["large-body"])
	var calling sync.WaitGroup
	for _, way := range ways {
		calling.Go(func() {
			if err := way.prepare(to, text(1<<20))(to.connect()); !isShed(err) {
				t.Errorf("%s: got %v, want a refusal that says to retry", way.name, err)
			}
		})
	}
	calling.Wait()
	agent := to.client("")
	agent.expect(&v1.DecideRequest{ToolName: "write", ArgumentsJson: text(200 << 10)}, "default_verdict")
	_, err := dial(t, to.Server, "no such key").Decide(t.Context(), &v1.DecideRequest{ToolName: "write", ArgumentsJson: text(4 << 20)})
	wantCode(t, err, codes.Unauthenticated)

	redistest.Eventually(t, "a large call to pass, though the slow senders stay", func() bool {
		response, _ := agent.Decide(t.Context(), &v1.DecideRequest{ToolName: "write", ArgumentsJson: text(1 << 20)})
		return response.GetAllowed()
	})
	wantNone(t, fetch(t, "GET", to.URL()+"/metrics", ""), `toolgate_shed_total{cause="busy"} 0`, `toolgate_shed_total{cause="slow_sender"} 0`)
	if lines := strings.Count(to.Output(), "shedding load"); lines < 1 || lines > 5 {
		t.Errorf("shedding was logged %d times", lines)
	}
}

func TestASlowSenderThatGoesOnHearsWhyItWasShed(t *testing.T) {
	t.Parallel()
	to := &target{tb: t, Server: capped(t, 64e6)}
	conn, err := net.Dial("tcp", to.Addr)
	check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, postStart+"Expect: 100-continue\r\nContent-Length: 16000000\r\n\r\n")
	check(t, err)
	answers := bufio.NewReader(conn)
	goOn, err := http.ReadResponse(answers, nil) // It is told to continue once it has all the room.
	check(t, err)
	defer goOn.Body.Close()
	redistest.Eventually(t, "a call to take its place", func() bool { return ways[0].prepare(to, text(1<<20))(to.connect()) == nil })

	_, err = conn.Write(make([]byte, 16e6))
	check(t, err)
	response, err := http.ReadResponse(answers, nil)
	check(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	wantAll(t, fmt.Sprint(response.Status, response.Header, string(body)), "503", "Retry-After", "sent too slowly")
}
