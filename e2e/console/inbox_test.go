package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

const pending = toolgatev1.ApprovalState_APPROVAL_STATE_PENDING

func TestAnAnswerGoesToTheHoldInView(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: holdAll})
	a := newAgent(t, s)
	oldest, second, third := a.hold("oldest", "{}"), a.hold("second", "{}"), a.hold("third", "{}")
	b := signedIn(t, s, servertest.AdminKey)
	b.see(".hold h2", "third")

	newcomer := a.hold("newcomer", "{}")
	b.see(".inbox", "newcomer")
	b.locate("button", "Reject")
	b.press("cnot a good idea" + kb.Escape + "r" + kb.Enter)
	b.see(".hold h2", "second")
	if got := a.approval(third); got.GetResolution() != toolgatev1.Resolution_RESOLUTION_REJECT || got.GetComment() != "not a good idea" {
		t.Errorf("got %v", got)
	}

	// A second click, made the moment that the next hold shows, answers nothing.
	eval[bool](b, `new MutationObserver((_, observer) => {
		if (document.querySelector(".hold h2")?.textContent !== "oldest") return;
		observer.disconnect();
		document.querySelector(".approve").click();
	}).observe(document.body, {childList: true, subtree: true}), true`)
	b.click("button", "Approve")
	b.see(".hold h2", "oldest")
	b.locate("button", "Approve")
	a.wantState(second, toolgatev1.ApprovalState_APPROVAL_STATE_APPROVED)
	a.wantState(oldest, pending)

	// When somebody else answers, the hold stays in view and says so.
	must(toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey)).ResolveApproval(t.Context(),
		&toolgatev1.ResolveApprovalRequest{ApprovalId: oldest, Resolution: toolgatev1.Resolution_RESOLUTION_REJECT}))
	b.see(".hold", "Rejected by")
	b.awaitCount(".inbox li", 1)
	b.press("a" + kb.Enter + "j")
	b.see(".hold h2", "newcomer")
	a.wantState(newcomer, pending)
}

func TestTheSecondOfTwoAnswersIsRefused(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: holdAll})
	a := newAgent(t, s)
	id := a.hold("pay", "{}")
	key, _ := s.NewKey("Rae", toolgatev1.Role_ROLE_REVIEWER)
	first, second := signedIn(t, s, key), signedIn(t, s, servertest.AdminKey)
	second.mayLog("status of 4")
	second.locate("button", "Approve")
	first.click("button", "Reject")
	first.see("#toast", "Rejected")
	eval[bool](second, `document.querySelector(".approve").click(), true`) // As if the news had not yet come.
	second.see(".hold", "Rejected by Rae", "already")
	second.inspect("second-answer")
	second.awaitCount("#toast div", 0)
	a.wantState(id, toolgatev1.ApprovalState_APPROVAL_STATE_REJECTED)
}

func TestEscapesDoNotHideWhatWillRun(t *testing.T) {
	t.Parallel()
	const (
		sent  = `"\u0072m \/a \u0026\u0026 caf\u00E9 \ud83d\ude00 \u202e \u0022\u005c\u000a \\u0041"`
		shown = `"rm /a && café 😀 ⟨U+202E⟩ \"\\\n \\u0041"`
	)
	s := servertest.Start(t, servertest.Config{Policy: holdAll})
	a, b := newAgent(t, s), signedIn(t, s, servertest.AdminKey)
	for _, padding := range []string{"", strings.Repeat("x", 40_000)} {
		id := a.hold("bash", `{"command":`+sent+`,"padding":"`+padding+`"}`)
		b.visit("approvals/" + id)
		b.see(".hold .json", shown)
		b.see(".inbox [aria-current] .preview", shown)
	}
}

func TestAHoldSaysThatItsRuleHasChanged(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{})
	putPolicy(t, s, "default", holdAll)
	newAgent(t, s).hold("pay", "{}")
	b := signedIn(t, s, servertest.AdminKey)
	b.see(".hold", "ask first")
	b.awaitCount(".hold .warning", 0)
	putPolicy(t, s, "default", "rules: [{verdict: deny}]")
	b.see(".hold .warning", "The rule has changed")
}

func TestHostileTextShowsAsText(t *testing.T) {
	t.Parallel()
	const (
		hostile   = "<img src=x onerror=alert(1)>\u202egnp\u200b.exe"
		spelled   = "<img src=x onerror=alert(1)>⟨U+202E⟩gnp⟨U+200B⟩.exe"
		arguments = `{"big":9007199254740993,"e":1.0E+3,"Path":"\u0061","path":"` + hostile + "\U000e0041\u00a0" + `","1":[]}`
	)
	s := servertest.Start(t, servertest.Config{})
	putPolicy(t, s, "default", fmt.Sprintf("rules: [{label: '%s', tool_name_glob: '<*', verdict: pending_approval}]\nbudgets: [{label: '%[1]s', max: 5, per: agent, window: 1h}]", hostile))
	admin, _ := s.NewKey(hostile, toolgatev1.Role_ROLE_ADMIN)
	a, run := newAgent(t, s), "a/b?c#d%&+ "+hostile
	a.decide(&call{ToolName: "ordinary", AgentId: hostile})
	id := a.decide(&call{ToolName: hostile, ArgumentsJson: arguments, AgentId: hostile + "\x1b[2J", RunId: run}).GetApprovalId()

	b := signedIn(t, s, admin)
	clean := func(selector string) {
		t.Helper()
		b.see(selector, spelled)
		if text := eval[string](b, "document.title + document.body.innerText"); strings.ContainsAny(text, "\u202e\u200b\x1b\U000e0041") || b.count("img") != 1 {
			t.Errorf("hidden characters or markup reached the page: %q", text)
		}
	}
	clean(".hold h2")
	b.see(".hold .json", `"big": 9007199254740993,`, `"e": 1.0E+3,`, `"Path": "a",`, spelled+"⟨U+E0041⟩⟨U+00A0⟩\",\n  \"1\": []")
	b.inspect("hostile-hold")
	b.enter("[name=comment]", hostile)
	b.click("button", "Reject")
	clean("#toast")
	b.visit("approvals/" + id)
	clean("blockquote")
	b.click(".hold .facts a", "a/b?c#d")
	clean(".timeline")
	for _, page := range []string{"events", "runs", "tools", "budgets", "keys", "audit", "policies/default"} {
		b.visit(page)
		if page == "policies/default" {
			b.see(".problems", "⟨U+202E⟩")
			b.click("summary", "Version 1")
		}
		clean("main")
		b.inspect("hostile-" + strings.ReplaceAll(page, "/", "-"))
	}
}

func TestAFloodAndManyTabs(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: "rules: [{tool_name_glob: held*, verdict: pending_approval}]"})
	a, first := newAgent(t, s), signedIn(t, s, servertest.AdminKey)
	last := first
	for range 6 { // One stream each would leave no connection for anything else.
		last = first.another()
		last.do(chromedp.Navigate(s.URL()))
		last.see(".empty", "Nothing is waiting")
	}
	first.visit("events")
	first.see(".empty", "No calls")

	var calls []*call
	for i := range 10_000 {
		calls = append(calls, &call{ToolName: fmt.Sprint("read", i%7)})
		if i%80 == 0 {
			calls = append(calls, &call{ToolName: fmt.Sprint("held", i)})
		}
	}
	a.decideAll(calls)
	a.hold("held.large", `{"items":[`+strings.Repeat(`"`+"\u200b"+`",`, 150_000)+`"the end"]}`)
	first.see(".events summary", "held.large")
	first.click("button", "Older")
	first.until(`!document.querySelector(".events").textContent.includes("held.large") && document.querySelector(".events li")`)
	last.click(".inbox a", "held.large")
	last.see(".hold .json", "the end")
	for _, b := range []*tab{first, last} {
		if n := b.count("*"); n > 2000 {
			t.Errorf("the page has %d elements", n)
		}
	}
	last.click("button", "Approve")
	last.see("#toast", "Approved")
}
