package console

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testcert"
)

func TestThePagesLeadANewcomer(t *testing.T) {
	t.Parallel()
	server := servertest.Launch(t, servertest.Command(servertest.Binary(t), nil, "serve", "--data-dir", t.TempDir(), "--listen", "127.0.0.1:0"))
	b := newBrowser(t)
	b.do(chromedp.Navigate(server.Await(`console=(\S+)\s`)))
	b.offerKey(server.Await(`(tgk_\w+)\s`))
	b.see(".note", "There is no policy yet")
	b.inspect("newcomer-no-policy")
	b.click("a", "Set it up")
	b.click("button", "Save")
	b.see("h2", "Shadow mode is on")

	b.click("nav a", "Events")
	b.see(".empty", "toolgate decide")
	advised := strings.Fields(eval[string](b, `document.querySelector(".empty code").textContent`))
	refund := func() string {
		output, _ := servertest.Command(servertest.Binary(t), nil, append(advised[1:4:4], "payment.refund")...).CombinedOutput()
		return string(output)
	}
	refund()
	b.click("nav a", "Approvals")
	b.see(".note", "Shadow mode is on")
	b.inspect("newcomer-shadow")
	b.click("a", "See what would be")
	b.see(".events summary", "would hold")

	b.visit("approvals")
	b.click(".note a", "default")
	b.click("[role=switch]", "")
	b.see("h2", "Shadow mode is off")
	if output := refund(); !strings.Contains(output, "pending_approval") {
		t.Fatalf("the refund got %s", output)
	}
	b.click("nav a", "Approvals")
	b.click("button", "Approve")
	b.see("#toast", "Approved")
	b.awaitCount(".note", 0)
}

func TestTheConsoleOverTLS(t *testing.T) {
	t.Parallel()
	identity := testcert.New(t)
	s := servertest.Start(t, servertest.Config{Policy: holdAll, Args: []string{"--tls-cert", identity.CertFile, "--tls-key", identity.KeyFile}})
	b := newBrowser(t)
	must(chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})) // It is self-signed.
	b.do(chromedp.Navigate("https://" + s.Addr))
	b.offerKey(servertest.AdminKey)
	b.see(".empty", "Nothing is waiting")
	if cookies := must(chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})).Cookies; len(cookies) != 1 || !cookies[0].Secure || !cookies[0].HTTPOnly {
		t.Errorf("got the cookies %+v", cookies)
	}

	eval[int](b, `fetch("../toolgate.v1.DecisionService/Decide", {method: "POST", headers: {"Content-Type": "application/json", Authorization: "Bearer " + `+quote(b.newAgentKey())+`},
		body: '{"toolName": "pay"}'}).then(r => r.status)`)
	b.click("nav a", "Approvals")
	b.click("button", "Approve")
	b.see("#toast", "Approved by TOOLGATE_ADMIN_KEY: pay")
}

func (b *tab) newAgentKey() string {
	b.visit("keys")
	b.enter("[name=name]", "agent")
	b.click("button", "Create key")
	b.see(".secret code", "tgk_")
	return eval[string](b, `document.querySelector(".secret code").textContent`)
}
