package webhook_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/approvals/webhook"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// secret is the bytes 0 to 31.
const secret = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func request(n int) approvals.Request {
	return approvals.Request{
		Call:      approvals.Call{Tool: "deploy.run", Policy: "ops", ArgumentsDigest: sha256.Sum256(fmt.Append(nil, n))},
		Arguments: `{"password":"hunter2"}`, MaskedArguments: `{"password":"[redacted]"}`,
	}
}

func open(t *testing.T, service *approvals.Service, r approvals.Request) string {
	t.Helper()
	approval, err := service.Open(t.Context(), r)
	must(t, err)
	return approval.ID
}

// replica is a service and its sender, with their log.
type replica struct {
	*approvals.Service
	sender *webhook.Sender
	log    strings.Builder // read it after stop
}

func start(t *testing.T, st store.Store, urls ...string) *replica {
	t.Helper()
	r := &replica{}
	logger := slog.New(slog.NewTextHandler(&r.log, nil))
	var err error
	r.sender, err = webhook.NewSender(st, webhook.Config{URLs: urls, Secret: secret, Logger: logger})
	must(t, err)
	r.Service = approvals.New(st, approvals.Config{Outbox: r.sender, Logger: logger})
	t.Cleanup(r.stop)
	return r
}

func (r *replica) stop() {
	r.Close()
	r.sender.Close()
}

// received is a message whose signature held.
type received struct {
	webhook.Message
	id string
	at time.Time
}

type receiver struct {
	*httptest.Server
	t   *testing.T
	mu  sync.Mutex
	got []received
}

// receive notes each message, and then lets answer reply to it.
func receive(t *testing.T, answer http.HandlerFunc) *receiver {
	verifier, err := standardwebhooks.NewWebhook(secret)
	must(t, err)
	r := &receiver{t: t}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return // the sender has stopped
		}
		got := received{id: request.Header.Get("webhook-id"), at: time.Now()}
		if verifier.Verify(body, request.Header) != nil || json.Unmarshal(body, &got.Message) != nil || strings.Contains(string(body), "hunter2") {
			t.Errorf("unsigned, malformed or unmasked: %s", body)
		}
		r.mu.Lock()
		r.got = append(r.got, got)
		r.mu.Unlock()
		answer(w, request)
	}))
	t.Cleanup(r.Close)
	return r
}

func accept(http.ResponseWriter, *http.Request) {}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func (r *receiver) await(n int) (got []received) {
	r.t.Helper()
	redistest.Eventually(r.t, fmt.Sprint(n, " webhooks"), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		got = slices.Clone(r.got)
		return len(got) >= n
	})
	return got
}

func outbox(t *testing.T, st store.Store) []string {
	t.Helper()
	members, err := st.Range(t.Context(), store.Range{Index: "outbox", Limit: store.MaxItems})
	must(t, err)
	return members
}

func awaitEmptyOutbox(t *testing.T, st store.Store) {
	t.Helper()
	redistest.Eventually(t, "the outbox to empty", func() bool { return len(outbox(t, st)) == 0 })
}

func TestTheSignatureOfAKnownMessage(t *testing.T) {
	header, err := webhook.Sign(secret+"\n", "msg_1", time.Unix(1800000000, 0), []byte(`{"type":"approval.requested"}`))
	if got := header.Get("webhook-signature"); err != nil || got != "v1,nWtZYULXpp+uaOccsdK/CXHXowdGH3qE+a9kS/bT3YM=" {
		t.Errorf("got %s and %v", got, err)
	}
}

func TestEachEventGoesOnceToEachURL(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, first, second store.Store) {
		one, two := receive(t, accept), receive(t, accept)
		a, b := start(t, first, one.URL, two.URL, one.URL), start(t, second, two.URL, one.URL)
		want := map[string][]string{}
		for n := range 30 {
			call := request(n)
			if n%3 == 0 {
				call.TTL = time.Millisecond
				want[open(t, a.Service, call)] = []string{"approval.requested", "approval.expired"}
				continue
			}
			id := open(t, a.Service, call)
			want[id] = []string{"approval.requested", "approval.resolved" + []string{"", "approve", "reject"}[n%3]}
			for range 2 {
				_, _, err := b.Resolve(t.Context(), approvals.Resolution{ID: id, Approve: n%3 == 1})
				must(t, err)
			}
		}
		_, err := a.RedeemApproved(t.Context(), request(1).Call)
		must(t, err)
		one.await(60)
		awaitEmptyOutbox(t, first)
		for _, r := range []*receiver{one, two} {
			got := map[string][]string{}
			for _, m := range r.await(60) {
				got[m.Data.ApprovalID] = append(got[m.Data.ApprovalID], m.Type+m.Data.Resolution)
				if m.Data.ToolName != "deploy.run" || m.Data.ArgumentsJSON != request(0).MaskedArguments {
					t.Errorf("got %+v", m.Data)
				}
			}
			if fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
	})
}

func TestAReceiverThatIsDownHearsLaterAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, first, second store.Store) {
		var back atomic.Bool
		once := func(down http.HandlerFunc) *receiver {
			return receive(t, func(w http.ResponseWriter, r *http.Request) {
				if !back.Load() {
					down(w, r)
				}
			})
		}
		broken := once(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		hung, sound := once(hang), receive(t, accept)
		urls := []string{hung.URL, broken.URL + "/hunter2?token=hunter2", sound.URL}
		a := start(t, first, urls...)
		open(t, a.Service, request(1))
		sound.await(1)
		hung.await(1)
		broken.await(2)
		a.stop()
		if log := a.log.String(); !strings.Contains(log, "will be sent again") || strings.Contains(log, "hunter2") {
			t.Errorf("the log should tell of the failure and keep the URL's secret: %s", log)
		}

		back.Store(true)
		start(t, second, urls...)
		awaitEmptyOutbox(t, second)
		id := sound.await(1)[0].id
		for _, m := range append(hung.await(2), broken.await(3)...) {
			if m.id != id {
				t.Errorf("a retry has the id %s, want %s", m.id, id)
			}
		}
	})
}

func TestRedirectsAreFailuresAndRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	elsewhere := receive(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	moved := receive(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "2")
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	open(t, start(t, storetest.Bolt(t), moved.URL).Service, request(1))
	if got := moved.await(2); got[1].at.Sub(got[0].at) < 2*time.Second {
		t.Errorf("tried again after %v", got[1].at.Sub(got[0].at))
	}
}

func TestLongArgumentsAreCutBetweenCharacters(t *testing.T) {
	t.Parallel()
	r, call := receive(t, accept), request(1)
	call.MaskedArguments = `{"a":"` + strings.Repeat("€", 2000) + `"}`
	open(t, start(t, storetest.Bolt(t), r.URL).Service, call)
	if got := r.await(1)[0].Data; !got.ArgumentsTruncated || got.ArgumentsJSON != call.MaskedArguments[:4095] {
		t.Errorf("got %d bytes, truncated %v", len(got.ArgumentsJSON), got.ArgumentsTruncated)
	}
}

// later is a store at a later time.
type later struct {
	store.Store
	by time.Duration
}

func (l later) Now() store.Stamp {
	now := l.Store.Now()
	now.Time = now.Time.Add(l.by)
	return now
}

func TestDeliveriesToARemovedURLAreDroppedInTime(t *testing.T) {
	t.Parallel()
	st := storetest.Bolt(t)
	old := start(t, st, receive(t, hang).URL, receive(t, hang).URL)
	open(t, old.Service, request(1))
	old.stop()
	for _, step := range []struct{ hours, left int }{{71, 2}, {73, 0}} {
		sender, err := webhook.NewSender(later{st, time.Duration(step.hours) * time.Hour}, webhook.Config{
			URLs: []string{receive(t, accept).URL}, Secret: secret, Logger: slog.New(slog.DiscardHandler),
		})
		must(t, err)
		must(t, sender.DropAbandoned(t.Context()))
		sender.Close()
		if got := len(outbox(t, st)); got != step.left {
			t.Errorf("after %d hours %d deliveries are left, want %d", step.hours, got, step.left)
		}
	}
}

func TestBadSettings(t *testing.T) {
	local := []string{"http://127.0.0.1/hook"}
	for want, config := range map[string]webhook.Config{
		"1 to 16":          {Secret: secret},
		"URL 2 must start": {URLs: append(local, "localhost/hunter2"), Secret: secret},
		"whsec_":           {URLs: local, Secret: "hunter2!"},
		"24 or more":       {URLs: local, Secret: "whsec_hunter2A"},
		"webhook secret":   {URLs: local},
	} {
		if _, err := webhook.NewSender(nil, config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
