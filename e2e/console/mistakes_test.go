package console

import (
	"testing"

	"github.com/toolgate/toolgate/internal/servertest"
)

func TestAFailureGoesWithItsCause(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{})
	b := signedIn(t, s, servertest.AdminKey)
	b.mayLog("status of 400", "status of 409")
	b.visit("policies/default")
	b.see(".posture", "In shadow mode, a policy records")
	b.click("button", "Replay")
	b.see(".note", "No calls of this policy are stored")

	b.enter("[name=document]", "shadow: true\n")
	b.enter("[name=tool]", "pay")
	// Each message moves the buttons, so it is awaited before the next click.
	b.see(".problems", "shadow_mode")
	for i, label := range []string{"Save", "Try it", "Replay", "tight"} {
		b.click("button", label)
		b.awaitCount(".problem .note", i+1)
	}
	b.see(".problem", `Line 1: unknown field "shadow"`, "Save or discard")
	b.enter("[name=document]", "default_verdict: deny\n")
	b.awaitCount(".problem .note, .problems li", 0)
	if b.count(".stale .note") > 0 {
		t.Error("a result that is not there is said to be out of date")
	}

	b.click("button", "Save")
	b.see("#toast", "Saved as version 1")
	b.enter("[name=document]", "")
	b.see(".problems", "empty")
	b.click("button", "Try it")
	b.see(".problem", "the policy is empty")

	b.click("button", "Delete policy")
	b.see("dialog", "Delete")
	putPolicy(t, s, "default", "default_verdict: allow\n")
	b.click("dialog button", "Delete policy")
	b.see("#toast", "Somebody else has just changed this policy")
}

func TestAnAnswerInAnOutageSaysThatItFailed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: holdAll})
	newAgent(t, s).hold("pay", "{}")
	b := signedIn(t, s, servertest.AdminKey)
	b.see(".hold h2", "pay")
	b.mayLog("net::ERR_")
	s.Kill()
	b.click("button", "Approve")
	b.see(".hold .problem", "That attempt failed (the server cannot be reached). Try again.")
}
