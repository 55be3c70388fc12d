package console

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// patience bounds a wait for something that must happen.
const patience = 45 * time.Second

// tab is a browser's tab, used as a person would. A test fails if the tab logs anything that it did not expect.
type tab struct {
	t   *testing.T
	ctx context.Context

	mu       sync.Mutex
	expected []string
	logged   []string
}

// chromium is the one process of all tests.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop context.CancelFunc
	err  error
}

func TestMain(m *testing.M) {
	if m.Run(); chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	var allocator context.Context
	allocator, chromium.stop = chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.StartTimeout(patience), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	chromium.ctx, _ = chromedp.NewContext(allocator) // It ends with the allocator.
	chromium.err = chromedp.Do(chromium.ctx)
}

// newBrowser returns the first tab of an empty profile.
func newBrowser(t *testing.T) *tab {
	t.Helper()
	path := testenv.Program(t, "chromium")
	if chromium.once.Do(func() { startChromium(path) }); chromium.err != nil {
		t.Fatal(chromium.err)
	}
	return newTab(chromium.ctx, t, chromedp.WithNewBrowserContext())
}

func newTab(parent context.Context, t *testing.T, options ...chromedp.ContextOption) *tab {
	t.Helper()
	ctx, cancel := chromedp.NewContext(parent, append(options, chromedp.WithNewWindow(true))...)
	b, messages := &tab{t: t, ctx: ctx}, chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type != "debug" {
				b.mu.Lock()
				b.logged = append(b.logged, message.Text+" at "+message.URL)
				b.mu.Unlock()
			}
		}
	}()
	t.Cleanup(func() {
		b.checkLog()
		cancel()
	})
	b.do(chromedp.EmulateViewport(desktop.width, desktop.height))
	return b
}

// another opens one more tab in the same browser.
func (b *tab) another() *tab { return newTab(b.ctx, b.t) }

// mayLog allows messages that contain any of these.
func (b *tab) mayLog(parts ...string) { b.expected = append(b.expected, parts...) }

func (b *tab) checkLog() {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, message := range b.logged {
		expected := false
		for _, part := range b.expected {
			expected = expected || strings.Contains(message, part)
		}
		if !expected {
			b.t.Errorf("the browser logged: %s", message)
		}
	}
}

func run[T any](b *tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	run(b, chromedp.Steps(steps...))
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

// until waits for a script to be true.
func (b *tab) until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); !eval[bool](b, "Boolean("+script+")"); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("still waiting for %s on a page with:\n%.3000s", script, eval[string](b, "document.body.innerText"))
		}
	}
}

// find is a script for the first element in view that matches a selector and has a text.
func find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.textContent.includes(%s))`, quote(selector), quote(text))
}

func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(find(selector, text))
	}
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return eval[int](b, fmt.Sprintf(`[...document.querySelectorAll(%s)].filter(e => e.checkVisibility()).length`, quote(selector)))
}

func (b *tab) awaitCount(selector string, want int) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.querySelectorAll(%s).length === %d`, quote(selector), want))
}

// locate waits for a control to be ready and uncovered, and returns its middle.
func (b *tab) locate(selector, text string) (x, y float64) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => {
		e?.scrollIntoView({block: "nearest"});
		const box = e?.getClientRects()[0];
		return box && e.contains(document.elementFromPoint(...(window.middle = [box.x + box.width / 2, box.y + box.height / 2])));
	})(%s)`, find(":is("+selector+"):not(:disabled, [aria-disabled], [aria-busy])", text)))
	middle := eval[[]float64](b, "middle")
	return middle[0], middle[1]
}

func (b *tab) click(selector, text string) {
	b.t.Helper()
	b.do(chromedp.MouseClickXY(b.locate(selector, text)))
}

// press sends each character with its key, as a keyboard does, so that a page can keep it from being typed.
func (b *tab) press(keys string) {
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[len(events)-2].Text
		must(chromedp.Call(b.ctx, input.DispatchKeyEvent, *down))
		must(chromedp.Call(b.ctx, input.DispatchKeyEvent, *up))
	}
}

// enter replaces a field's text, as pasting would.
func (b *tab) enter(selector, text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`(e => e && (e.focus(), e.select(), document.execCommand("insertText", false, %s)))(%s)`, quote(text), find(selector, "")))
}

// visit follows a link within the console.
func (b *tab) visit(page string) {
	b.t.Helper()
	eval[bool](b, fmt.Sprintf(`location.hash === %[1]s || new Promise(done => {
		addEventListener("hashchange", () => done(true), {once: true});
		location.hash = %[1]s;
	})`, quote("#/"+page)))
}

func (b *tab) offerKey(key string) {
	b.t.Helper()
	b.enter("[name=key]", key)
	b.press(kb.Enter)
}

// signedIn returns a new browser in which a key has signed in.
func signedIn(t *testing.T, s *servertest.Server, key string) *tab {
	t.Helper()
	b := newBrowser(t)
	b.do(chromedp.Navigate(s.URL()))
	b.offerKey(key)
	b.see("h1", "Approvals")
	return b
}
