//go:build unix

package mcpproxy

import (
	"fmt"
	"syscall"
	"testing"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

func TestAHeldCallWaitsWhileOthersPass(t *testing.T) {
	r := start(t, nil)
	r.client.send(call(1, "deploy", withProgress), call(2, "read"))
	progress := r.client.getsWith(`"progressToken":"p","progress":1,`)
	r.server.gets(call(2, "read"))
	r.client.send(call(1, "read"))
	r.client.getsWith("still in flight")

	r.approve(progress)
	r.server.gets(call(1, "deploy", withProgress))
	const own = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"total":%d,"progressToken":"p","progress":%d}}`
	r.server.send(fmt.Sprintf(own, 5, 0), result(1, "{}"), fmt.Sprintf(own, 5, 0))
	r.client.gets(fmt.Sprintf(own, 7, 2), result(1, "{}"), fmt.Sprintf(own, 5, 0))

	r.client.send(call(3, "deploy", withProgress))
	r.resolve(r.client.getsWith("progress"), toolgatev1.Resolution_RESOLUTION_REJECT)
	r.client.getsWith(`"id":3`, isError, "not today")
	r.serverGotNothing()
}

func TestACancelledHoldDoesNotRunButItsRetryDoes(t *testing.T) {
	r := start(t, nil)
	r.client.send(call(1, "deploy", withProgress))
	progress := r.client.getsWith("progress")
	r.client.send(cancel(1))
	r.serverGotNothing()
	r.approve(progress)

	r.client.send(call(2, "deploy", withProgress), call(3, "read"))
	r.server.gets(call(2, "deploy", withProgress), call(3, "read"))
	r.server.send(result(2, "{}"))
	r.client.gets(result(2, "{}"))
}

func noWait(g *toolgate.Gate) { g.ApprovalWait = toolgate.NoWait }

func TestTheIdenticalRetryPassesOnce(t *testing.T) {
	r := start(t, nil, noWait)
	r.client.send(call(1, "deploy", `"arguments":{"a":1,"b":2}`))
	r.approve(r.client.getsWith(isError, "identical call"))
	retry := call(3, "deploy", `"arguments":{"b":2, "a":1}`)
	r.client.send(call(2, "deploy", `"arguments":{"a":1,"b":3}`), retry, call(4, "deploy", `"arguments":{"a":1,"b":2}`))
	r.client.getsWith(`"id":2`, "approval id")
	r.client.getsWith(`"id":4`, "approval id")
	r.server.gets(retry)
	r.serverGotNothing()
}

func TestAnApprovalLastsThroughInputRequired(t *testing.T) {
	r := start(t, nil, noWait)
	const arguments, state = `"arguments":{"a":1}`, `"requestState":"s"`
	r.client.send(call(1, "deploy", arguments))
	r.approve(r.client.next())
	r.client.send(call(2, "deploy", arguments))
	r.server.next()
	r.server.send(result(2, `{"resultType":"input_required",`+state+`}`))
	r.client.next()

	for _, other := range []string{call(3, "deploy", arguments), call(3, "deploy", arguments, `"requestState":"t"`), call(3, "deploy", state), call(3, "wipe", arguments, state)} {
		r.client.send(other)
		r.client.getsWith(isError)
	}
	r.client.send(call(4, "deploy", arguments, state), call(5, "deploy", arguments, state))
	r.server.gets(call(4, "deploy", arguments, state))
	r.client.getsWith(`"id":5`, "approval id")
	r.serverGotNothing()
}

func TestACallCountsOnceThroughInputRequired(t *testing.T) {
	r := start(t, nil)
	const state = `"requestState":"s"`
	r.client.send(call(1, "refund"))
	r.server.next()
	r.server.send(result(1, `{"resultType":"input_required",`+state+`}`))
	r.client.next()
	r.client.send(call(2, "refund", state), call(3, "refund", state))
	r.server.gets(call(2, "refund", state))
	r.client.getsWith(`"id":3`, "would be exceeded")
}

// askForInput has an approved call answered with input_required.
func (r *rig) askForInput(id any) {
	r.client.send(call(0, "deploy"))
	r.approve(r.client.next())
	r.client.send(call(id, "deploy"))
	r.server.gets(call(id, "deploy"))
	r.server.send(result(id, `{"resultType":"input_required","requestState":"s"}`))
	r.client.getsWith("input_required")
}

func TestAnotherCallsInputRequiredDoesNotRepeatAnApprovedOne(t *testing.T) {
	r := start(t, nil, noWait)
	for _, ids := range [][2]string{{"1", "1"}, {"2.5", "2"}, {`"3"`, "3"}, {"9007199254740993", "9007199254740992"}, {`"\ud800"`, `"\ufffd"`}} {
		other, approved := ids[0], ids[1]
		r.client.send(call(other, "read"))
		if r.server.next(); other == approved {
			r.client.send(cancel(other))
			r.server.next()
		}
		r.askForInput(approved)
		r.client.send(call(9, "deploy", `"requestState":"s"`))
		r.client.getsWith(`"id":9`, "approval id")
		r.serverGotNothing()
	}
}

func TestWithoutToolgateAnApprovedCallDoesNotGoOn(t *testing.T) {
	r := start(t, nil, noWait)
	r.askForInput(1)
	must(0, syscall.Kill(r.toolgate.Pid(), syscall.SIGKILL))
	r.awaitOutage()
	r.client.send(call(2, "deploy", `"requestState":"s"`))
	r.client.getsWith(`"id":2`, "could not decide")
	r.serverGotNothing()
}

func TestWaitingCallsAreBounded(t *testing.T) {
	r := start(t, nil)
	for id := range maxHolds + 1 {
		r.client.send(call(id, "deploy"))
	}
	r.client.getsWith(fmt.Sprintf(`"id":%d,`, maxHolds), isError, "approval id")
	r.serverGotNothing()
}
