package console

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page of the tour, at both widths and in both themes, in this `folder`")

type screen struct {
	name          string
	width, height int64
}

var phone, desktop = screen{"phone", 375, 760}, screen{"desktop", 1280, 860}

// inspect checks the page as it is now, on a phone and on a desktop.
func (b *tab) inspect(name string) {
	b.t.Helper()
	for _, size := range []screen{phone, desktop} {
		b.do(chromedp.EmulateViewport(size.width, size.height))
		if width := eval[int64](b, "document.documentElement.scrollWidth"); width > size.width {
			b.t.Errorf("%s is %d px wide on a %s", name, width, size.name)
		}
		if *screenshots != "" {
			b.photograph(name + "-" + size.name)
		}
	}
	if unnamed := eval[[]string](b, `[...document.querySelectorAll("a, button, input, select, textarea")]
		.filter(e => !(e.ariaLabel || e.labels?.length || e.matches("a, button") && e.textContent.trim())).map(e => e.outerHTML)`); len(unnamed) > 0 {
		b.t.Errorf("%s has controls with no name for a screen reader: %q", name, unnamed)
	}
}

func (b *tab) photograph(name string) {
	eval[bool](b, `scrollTo(0, 0), true`)
	for _, theme := range []string{"dark", "light"} {
		must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
		}))
		if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+theme+".png"), run(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}

// stop is a page, and what shows that it has loaded.
type stop struct{ page, selector, text string }

func (b *tab) tour(state string, stops []stop) {
	b.t.Helper()
	for _, s := range stops {
		b.visit(s.page)
		b.see(s.selector, s.text)
		name, _, _ := strings.Cut(s.page, "?")
		b.inspect(state + "-" + strings.ReplaceAll(name, "/", "-"))
	}
}

func TestEmptyPagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	b.do(chromedp.Navigate(servertest.Start(t, servertest.Config{}).URL()))
	b.see("h1", "Sign in")
	b.inspect("empty-sign-in")
	b.offerKey(servertest.AdminKey)
	b.tour("empty", []stop{
		{"approvals", ".empty", "verdict: pending_approval"},
		{"events", ".empty", "toolgate decide"},
		{"runs", ".empty", "run_id"},
		{"tools", ".empty", "toolgate decide"},
		{"policies", ".empty", "Set it up"},
		{"policies/default", "[role=status]", "No errors"},
		{"budgets", ".empty", "budgets:"},
		{"keys", "td", "Set in the environment"},
		{"audit", ".empty", "Save a policy"},
		{"nowhere", ".empty", "no such page"},
	})
	b.visit("policies")
	b.enter("[name=name]", "fresh")
	b.click("button", "New policy")
	b.click("button", "Save")
	b.see("h2", "Shadow mode is on")
}

// supportCalls is the invented work of some support agents.
func supportCalls() (calls []*call) {
	for ticket := range 12 {
		add := func(tool, format string, values ...any) {
			calls = append(calls, &call{
				ToolName: tool, ArgumentsJson: fmt.Sprintf(format, values...),
				RunId: fmt.Sprint("ticket-", 4810+ticket), AgentId: []string{"support-eu", "support-us", "billing"}[ticket%3],
			})
		}
		add("crm.get_customer", `{"customer_id":"cus_%d"}`, 7300+ticket*37)
		add("orders.search", `{"customer_id":"cus_%d","status":"delivered"}`, 7300+ticket*37)
		add("payment.refund", `{"order_id":"ord_%d","amount_cents":%d}`, 52000+ticket, 4900-ticket*130)
		switch ticket % 4 {
		case 0:
			add("crm.delete_customer", `{"customer_id":"cus_%d"}`, 7300+ticket*37)
		case 1:
			add("email.send", `{"to":"kim@example.com","body":"We refunded card 4111 1111 1111 1111."}`)
			add("deploy.release", `{"service":"help-center","version":"2.%d.0"}`, ticket)
		default:
			add("payment.refund", `{"order_id":"ord_%d","amount_cents":%d,"currency":"EUR","reason":"The parcel arrived damaged"}`, 53000+ticket, 18900+ticket*6000)
		}
	}
	return calls
}

func TestFullPages(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Args: []string{"--default-policy", "support"}})
	admin, _ := s.NewKey("Ada Okafor", toolgatev1.Role_ROLE_ADMIN)
	a, document := newAgent(t, s), string(must(os.ReadFile("testdata/support.yaml")))
	putPolicy(t, s, "support", "shadow_mode: true\n"+document)
	a.decideAll(supportCalls()[:26])
	putPolicy(t, s, "support", document)
	a.decideAll(supportCalls()[26:])

	b := signedIn(t, s, admin)
	b.locate("button", "Approve")
	b.tour("full", []stop{
		{"runs/ticket-4821", ".timeline", "payment.refund"},
		{"approvals", ".hold .timeline [aria-current]", "payment.refund"},
		{"events?range=5m", ".legend", "would deny"},
		{"runs", "tr", "ticket-4810"},
		{"tools", "tr:first-child", "orders.search"},
		{"policies", "tr", "enforcing"},
		{"budgets", ".budget", " of 300,000"},
		{"audit", "tr", "saved policy"},
	})

	b.visit("keys")
	b.enter("[name=name]", "Nightly batch")
	b.click("button", "Create key")
	b.see("td", "Nightly batch")
	b.inspect("full-keys")
	made := agent{t, s.Dial(eval[string](b, `document.querySelector(".secret code").textContent`))}
	if !made.decide(&call{ToolName: "crm.get_customer"}).GetAllowed() {
		t.Error("the key that was shown does not work")
	}
	b.click("button", "Done")
	b.until(`!document.body.innerHTML.includes("tgk_")`)
	b.click(`[aria-label="Revoke Nightly batch"]`, "")
	b.click("dialog button", "Revoke key")
	b.see("td", "Revoked")

	b.visit("policies/support")
	b.see("[role=status]", "1 test passed")
	b.enter("[name=document]", strings.Replace(document, "value: 5000", "value: 4000", 1))
	b.enter("[name=tool]", "payment.refund")
	b.enter("[name=arguments]", `{"amount_cents": 4500}`)
	b.click("button", "Try it")
	b.see(".steps .matched", "large refunds need a person")
	b.click("button", "Replay")
	b.see(".groups", "large refunds need a person")
	b.click("summary", "Version 2")
	b.see(".diff del", "shadow_mode: true")
	b.enter("[name=document]", strings.Replace(document, "op: lte", "op: lte_", 1))
	b.see(".problems", "Error on line 10")
	b.inspect("full-policy")
}
