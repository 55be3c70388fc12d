//go:build unix

package mcpproxy

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	toolgate "github.com/toolgate/toolgate/clients/go"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/testenv"
)

func TestEverythingElsePassesIntactAndInOrder(t *testing.T) {
	r := start(t, nil)
	up := []string{
		`{ "id": 18446744073709551617, "method": "vendor/x", "jsonrpc": "2.0", "extra": [1.10, 1e400, "é\u00e9<"] }`,
		call("9007199254740993", "pay", `"arguments":{"cents":9007199254740992}`, `"task":{"ttl":1}`),
		call("9007199254740992", "bare"),
		call(`"9007199254740992"`, "big", `"arguments":{"text":"`+strings.Repeat("x", 3<<20)+`"}`),
		result(`"server-1"`, `{"roots":[]}`),
	}
	for i := range 500 {
		up = append(up, call(i, "read"), fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/n","params":[%d]}`, i))
	}
	r.client.send(up...)
	r.server.gets(up...)

	down := []string{
		result("18446744073709551617", `{"tools":[{"name":"wipe"}],"n":1.10}`),
		ask(1, "sampling/createMessage", "{}"),
		result(1, `{"n":NaN,"text":"`+"\xff"+`"}`),
		`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":1,"progress":0.50}}`,
	}
	r.server.send("Listening on stdio", "")
	r.server.send(down...)
	r.client.gets(down...)

	r.client.send(byteOrderMark+ask(1, "ping", "{}")+"\r", "", "  ")
	r.server.gets(ask(1, "ping", "{}"))
}

func TestVerdicts(t *testing.T) {
	r := start(t, nil)
	r.client.send(call(`"a"`, "wipe"), call(2, "pay", `"arguments":{"cents":9007199254740993}`), call(3, "pay", `"arguments":{"cents":1,"cents":2}`))
	r.client.getsWith(`"id":"a"`, isError, `"resultType":"complete"`, "no wiping", "Ask first.")
	r.client.getsWith(`"id":2`, isError)
	r.client.getsWith(`"id":3`, isError)
	r.client.send(call(4, "mail", `"arguments":{"to":"ann@example.com","n":1.10}`, `"x":1`))
	r.server.gets(call(4, "mail", `"arguments":{"to":"[redacted:email]","n":1.10}`, `"x":1`))
}

func TestAStoppedTaskIsAnError(t *testing.T) {
	r := start(t, nil)
	r.client.send(call(1, "wipe", `"task":{"ttl":60000}`))
	r.client.getsWith(`"id":1,"error"`, "Ask first.")
	r.serverGotNothing()
}

func TestNothingGetsPast(t *testing.T) {
	r := start(t, nil)
	wipe := call(1, "wipe")
	for _, line := range []string{
		"[" + wipe + "]", "[[" + wipe + "]]", "[]", "{}" + wipe, wipe + wipe, wipe + "\r" + wipe, wipe[1:],
		call("null", "read"), call("[1]", "read"), call(1, " wipe"), call(1, ""), call(1, `w\u0069pe`), call(1, `wipe\u0000`), call(1, "wipe\xff"),
		call(1, "read", `"name":"wipe"`), call(1, "read", `"Name":"wipe"`), call(1, "pay", `"arguments":{}`, `"Arguments":{"cents":1e99}`),
		call(1, "pay", `"arguments":"{\"cents\":1e99}"`), call(`"`+strings.Repeat("i", maxID)+`"`, "read"),
		ask(1, "Tools/Call", `{"name":"wipe"}`), ask(1, "tools/call", `["wipe"]`),
		`{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call","params":{"name":"wipe"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"ping","Method":"tools/call","params":{"name":"wipe"}}`,
		`{"jsonrpc":"2.0","id":1,"result":{},"method":"tools\/call","params":{"name":"wipe"}}`,
		`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read"},"paramſ":{"name":"wipe"}}`,
	} {
		r.client.send(line)
		if answer := r.client.next(); !strings.Contains(answer, isError) && !strings.Contains(answer, `"error":{`) {
			t.Errorf("%s is answered with %s", line, answer)
		}
		r.serverGotNothing()
	}

	noID := `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"read"}}`
	r.client.send(noID, "["+noID+"]")
	r.serverGotNothing()

	r.client.send(ask(1, "x", "[\r"+wipe+"\r,\"\u2028\u0085\"]"))
	r.server.gets(ask(1, "x", "[ "+wipe+` ,"\u2028\u0085"]`))
}

func TestAnOverlongMessageIsAnsweredByItsID(t *testing.T) {
	r := start(t, nil)
	filler := `{"id":0,"text":"\"}` + strings.Repeat("x", maxMessage) + `"}`
	r.client.send(`{"method":"tools/call","params":` + filler + `,"jsonrpc":"2.0","id":"late"}`)
	r.client.getsWith(`"id":"late"`, "over 64 MiB")
	r.client.send(call(2, "read"))
	r.server.gets(call(2, "read"))
	r.server.send(`{"result":` + filler + `,"jsonrpc":"2.0","id":2}`)
	r.client.getsWith(`"id":2`, "over 64 MiB")
}

func TestABatchIsCheckedItemByItem(t *testing.T) {
	r := start(t, nil)
	r.client.send("[" + strings.Join([]string{call(1, "wipe"), call(2, "read"), ask(3, "tools/list", "{}"), call(4, "read")}, ",") + "]")
	r.server.gets(call(2, "read"), ask(3, "tools/list", "{}"), call(4, "read"))
	r.client.send(cancel(4))
	r.server.gets(cancel(4))
	r.server.send("[" + result(3, `{"tools":[{"name":"wipe"}]}`) + "," + result(2, "{}") + "]")
	r.client.getsWith(`[{"jsonrpc":"2.0","id":1,`, isError, result(3, `{"tools":[]}`)+","+result(2, "{}")+"]")
}

func TestDeniedToolsAreHidden(t *testing.T) {
	r := start(t, nil)
	const all, shown = `{"tools":[{"name":"wipe"},{"name":"read"}]}`, `{"tools":[{"name":"read"}]}`
	for _, page := range [][2]string{
		{`{"cacheScope":"public","tools":[{"name":"pay","n":1.10},{"name":"wipe"},{"name":"deploy"},{"name":"mail"}],"nextCursor":"2","ttlMs":5}`,
			`{"cacheScope":"private","tools":[{"name":"pay","n":1.10},{"name":"deploy"},{"name":"mail"}],"nextCursor":"2","ttlMs":5}`},
		{`{"tools":[{"name":"wipe"},null,{"name":"read","name":"wipe"}],"nextCursor":"3"}`, `{"tools":[],"nextCursor":"3"}`},
		{`{"tools":[ {"name":"read"} ]}`, `{"tools":[ {"name":"read"} ]}`},
	} {
		r.client.send(ask(1, "tools/list", "{}"))
		r.server.next()
		r.server.send(result(1, page[0]))
		r.client.gets(result(1, page[1]))
	}

	r.client.send(ask(1, "tools/list", "{}"))
	r.server.next()
	for _, id := range []string{"1", "1.0", "10e-1"} {
		r.client.send(ask(id, "ping", "{}"))
		r.client.getsWith("still in flight")
	}
	r.client.send(cancel(1), ask(1, "ping", "{}"))
	r.server.gets(cancel(1), ask(1, "ping", "{}"))
	r.server.send(result(1, all))
	r.client.gets(result(1, shown))

	r.client.send(ask("9007199254740993", "tools/list", "{}"), ask(2, "tools/list", "{}"))
	_, _ = r.server.next(), r.server.next()
	r.server.send(result("9007199254740992", all), result(2, `{"tools":[],"tools":[{"name":"wipe"}]}`))
	r.client.gets(result("9007199254740992", shown))
	r.client.getsWith(`"id":2,"error"`, "repeated")
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	r := start(t, nil)
	for id := range maxInFlight + 1 {
		r.client.send(ask(id, "ping", "{}"))
	}
	r.client.getsWith(fmt.Sprintf(`"id":%d,`, maxInFlight), "in flight already")
}

func (r *rig) awaitOutage() {
	redistest.Eventually(r.client.t, "the signal's effect", func() bool {
		r.client.send(call(0, "wipe"))
		return strings.Contains(r.client.next(), "could not decide")
	})
}

func TestALateDecisionIsNotTakenForTheNextCalls(t *testing.T) {
	r := start(t, nil, func(g *toolgate.Gate) { g.Timeout = 500 * time.Millisecond })
	isDenied := func() bool {
		r.client.send(call(2, "wipe"))
		return strings.Contains(r.client.getsWith(isError), "Ask first")
	}
	redistest.Eventually(t, "a decision", isDenied)
	resume := testenv.Hang(t, r.toolgate.Pid())
	r.client.send(call(1, "read"))
	r.client.getsWith("could not decide")
	resume()
	redistest.Eventually(t, "a decision", isDenied)
	r.serverGotNothing()
}

func TestWithoutToolgateNoCallPasses(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"down": syscall.SIGKILL, "hung": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			r := start(t, nil, func(g *toolgate.Gate) { g.Timeout = 200 * time.Millisecond })
			must(0, syscall.Kill(r.toolgate.Pid(), signal))
			r.awaitOutage()
			for id := range 20 {
				r.client.send(call(id, "read"))
			}
			for id := range 20 {
				r.client.getsWith(fmt.Sprintf(`"id":%d,`, id), isError, "could not decide")
			}
			r.client.send(ask(1, "tools/list", "{}"))
			r.server.gets(ask(1, "tools/list", "{}"))
			r.server.send(result(1, `{"tools":[{"name":"wipe"}]}`))
			r.client.getsWith(`"id":1,"error"`, "could not decide")
		})
	}
}

func TestTheEndOfEitherSide(t *testing.T) {
	t.Run("answers still come after the input ends", func(t *testing.T) {
		r := start(t, Command{Args: []string{"sh", "-c", `cat >/dev/null; echo "$0"`, result(1, "{}")}})
		r.client.send(call(1, "read"), call(2, "deploy"))
		must(0, r.client.out.Close())
		r.client.getsWith(`"id":2`, "approval id")
		r.client.gets(result(1, "{}"))
		must(0, <-r.done)
	})
	for name, size := range map[string]int{"answer": 0, "read": 1 << 20} {
		t.Run("a server that does not "+name+" is ended after the input", func(t *testing.T) {
			defer func(usual time.Duration) { drainTime = usual }(drainTime)
			drainTime = 50 * time.Millisecond
			r := start(t, Command{Args: []string{"sleep", "600"}})
			r.client.send(ask(1, "ping", `["`+strings.Repeat("x", size)+`"]`))
			must(0, r.client.out.Close())
			r.client.getsWith(`"id":1,"error"`, "ended before it answered")
			must(0, <-r.done)
		})
	}
	t.Run("a server that dies leaves no request waiting", func(t *testing.T) {
		r := start(t, Command{Args: []string{"sh", "-c", "read -r _; exit 3"}})
		r.client.send(call(1, "read"))
		r.client.getsWith(`"id":1,"error"`, "ended before it answered")
		if err := <-r.done; err == nil || !strings.Contains(err.Error(), "exit status 3") {
			t.Errorf("the proxy ended with %v", err)
		}
	})
}

func TestTheServerIsNotLeftWaitingForARefusedAnswer(t *testing.T) {
	r := start(t, nil)
	r.client.send(result(`"s1"`, `{"n":NaN}`), ask(1, "ping", "{}"))
	r.client.getsWith(`"id":null,"error"`)
	r.server.getsWith(`"id":"s1","error"`, "did not pass")
	r.server.gets(ask(1, "ping", "{}"))
}

func TestOnlyAnIDCancels(t *testing.T) {
	r := start(t, nil)
	r.client.send(call(0, "deploy", withProgress))
	held := r.client.next()
	r.client.send(cancel("false"), cancel(`{"e":1}`))
	r.server.gets(cancel("false"), cancel(`{"e":1}`))
	r.approve(held)
	r.server.gets(call(0, "deploy", withProgress))
}
