package console

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

const airlineRules = `rules:
  - {label: no gifts, tool_name_glob: send_certificate, verdict: deny}
  - {label: check cancellations, tool_name_glob: cancel_reservation, verdict: pending_approval}
`

func TestFromShadowModeToAnApprovedCall(t *testing.T) {
	t.Parallel()
	var calls []*call
	for line := range bytes.Lines(must(os.ReadFile(testenv.Data(t, "tau-bench/calls.jsonl")))) {
		c := new(call)
		if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(line, c); err != nil {
			t.Fatal(err)
		}
		calls = append(calls, c)
	}
	destructive := &call{ToolName: "bash", ArgumentsJson: `{"command": "rm -rf /srv/bookings"}`}
	s := servertest.Start(t, servertest.Config{})
	a, b := newAgent(t, s), signedIn(t, s, servertest.AdminKey)

	b.click("nav a", "Policies")
	b.click("a", "Set it up")
	b.click("button", "tight")
	b.see(".note", "Autonomy is now tight")
	b.click("[role=switch]", "")
	b.see("h2", "Shadow mode is on")
	b.enter("[name=document]", strings.Replace(policyText(t, s), "rules: []\n", "", 1)+airlineRules)
	b.click("button", "Save")
	b.see("#toast", "Saved as version 3")

	b.click("a", "See what would be")
	b.see(".empty", "No call passes these filters")
	for _, response := range a.decideAll(append(calls, destructive)) {
		if !response.GetAllowed() {
			t.Fatalf("shadow mode stopped a call: %v", response)
		}
	}
	b.see(".legend a", "69 would hold", "9 would deny")
	b.click(".legend a", "9 would deny")
	b.awaitCount(".events > li", 9)
	b.do(chromedp.Reload()) // The filters are in the address.
	b.awaitCount(".events > li", 9)
	b.see(".events summary", "no gifts", "rm -rf /srv/bookings")

	b.visit("policies/default")
	b.click("[role=switch]", "")
	b.see("h2", "Shadow mode is off")
	if got := a.decide(destructive).GetVerdict(); got != toolgatev1.Verdict_VERDICT_DENY {
		t.Errorf("with shadow mode off, got %v", got)
	}

	b.click("nav a", "Approvals")
	b.see(".empty", "Nothing is waiting")
	cancellation := &call{ToolName: "cancel_reservation", ArgumentsJson: `{"reservation_id": "ZFA04Y"}`, RunId: calls[0].GetRunId()}
	id, woken := a.decide(cancellation).GetApprovalId(), make(chan string, 1)
	go func() {
		answer, _ := toolgatev1.NewApprovalServiceClient(a.conn).GetApproval(t.Context(), &toolgatev1.GetApprovalRequest{ApprovalId: id, Wait: durationpb.New(patience)})
		woken <- answer.GetApprovalToken()
	}()
	b.see(".hold", "ZFA04Y", "check cancellations", "book_reservation")
	b.enter("[name=comment]", "She asked for it.")
	b.click("button", "Approve")
	cancellation.ApprovalToken = <-woken
	if got := a.decide(cancellation); !got.GetAllowed() || a.approval(id).GetComment() != "She asked for it." {
		t.Errorf("after the approval, got %v and %v", got, a.approval(id))
	}
	b.see(".empty", "Nothing is waiting")
}

func TestUndoConflictAndRollback(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{})
	a, b := newAgent(t, s), signedIn(t, s, servertest.AdminKey)
	wantCode := func(want string) {
		t.Helper()
		if got := a.decide(&call{ToolName: "bash", ArgumentsJson: `{"command": "rm -r x"}`}).GetReasonCode(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}

	b.visit("policies/default")
	b.click("button", "balanced")
	b.see(".note", "now balanced")
	wantCode("rule_matched")
	b.click("button", "Undo")
	b.see(".note", "Undone")
	wantCode("unknown_policy")

	b.click("button", "tight")
	b.see(".note", "now tight")
	b.click("button", "permissive")
	b.see(".note", "now permissive")
	wantCode("default_verdict")
	b.click("button", "Undo")
	b.see("[aria-pressed=true]", "tight")
	wantCode("rule_matched")

	const mine, theirs = "# mine\ndefault_verdict: allow\n", "# theirs\ndefault_verdict: deny\n"
	b.mayLog("status of 409")
	b.enter("[name=document]", mine)
	putPolicy(t, s, "default", theirs)
	b.click(".save button", "Save")
	b.see(".problem", "Not saved")
	b.do(chromedp.Reload())
	b.see(".note ins", "# theirs")
	if got := policyText(t, s); got != theirs {
		t.Errorf("a stale edit was saved: %q", got)
	}
	b.click("button", "Save mine")
	b.see("#toast", "Saved as version 7")
	if got := policyText(t, s); got != mine {
		t.Errorf("the typed text was lost: %q", got)
	}

	b.see("summary:has(.pill.allow)", "Version 7")
	b.click("summary", "Version 6")
	b.click("button", "Roll back to version 6")
	b.until(`document.querySelector("[name=document]").value === ` + quote(theirs))
}

func TestAnEditKeepsTheLineEnds(t *testing.T) {
	t.Parallel()
	const before = "\ufeff# ours\r\ndefault_verdict: allow\r\n"
	s := servertest.Start(t, servertest.Config{})
	putPolicy(t, s, "default", before)
	b := signedIn(t, s, servertest.AdminKey)
	b.visit("policies/default")
	b.see("[role=status]", "No errors")
	b.enter("[name=tool]", "pay")
	b.click("button", "Try it")
	b.see(".answer", "allow")

	b.enter("[name=document]", eval[string](b, `document.querySelector("[name=document]").value`)+"autonomy: tight\n")
	b.see(".note", "changed since this try")
	b.click(".save button", "Save")
	b.see("#toast", "Saved as version 2")
	if got := policyText(t, s); got != before+"autonomy: tight\r\n" {
		t.Errorf("got %q", got)
	}
}

func TestTheChartSaysWhatItCounts(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: "default_verdict: deny"})
	newAgent(t, s).decideAll([]*call{{ToolName: "one", AgentId: "a"}, {ToolName: "two"}, {ToolName: "two"}})
	b := signedIn(t, s, servertest.AdminKey)
	b.visit("events?tool=one&agent=a")
	b.awaitCount(".events > li", 1)
	b.see(".chart", "3 calls", "not filtered by tool or agent")
	b.inspect("filtered-events")
	b.click(".legend a", "3 deny")
	b.awaitCount(".events > li", 3)
}
