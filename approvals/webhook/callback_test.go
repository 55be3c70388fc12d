package webhook_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/approvals/webhook"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store/storetest"
)

// callback is a signed message, which can be sent any number of times.
type callback struct {
	method string
	header http.Header
	body   []byte
}

func signed(t *testing.T, id string, at time.Time, body string) callback {
	t.Helper()
	header, err := webhook.Sign(secret, id, at, []byte(body))
	must(t, err)
	return callback{http.MethodPost, header, []byte(body)}
}

func answer(hold, resolution string) string {
	return fmt.Sprintf(`{"approval_id":%q,"resolution":%q,"reviewer":"ana","comment":"seen"}`, hold, resolution)
}

func (c callback) want(t *testing.T, service *approvals.Service, status int, text string) {
	t.Helper()
	handler, err := webhook.NewCallbackHandler(service, secret)
	must(t, err)
	request := httptest.NewRequestWithContext(t.Context(), c.method, webhook.CallbackPath, bytes.NewReader(c.body))
	request.Header = c.header
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	if response.Code != status || !strings.Contains(response.Body.String(), text) {
		t.Errorf("%.200s: got %d %s, want %d %s", c.body, response.Code, response.Body, status, text)
	}
}

func TestACallbackMayBeSavedWithAByteOrderMark(t *testing.T) {
	t.Parallel()
	service := approvals.New(storetest.Bolt(t), approvals.Config{})
	defer service.Close()
	body := "\uFEFF" + answer(open(t, service, request(1)), "Approve") + "\r\n"
	signed(t, "m1", time.Now(), body).want(t, service, http.StatusOK, "approved")
}

func TestCallbacks(t *testing.T) {
	t.Parallel()
	st := storetest.Bolt(t)
	service := approvals.New(st, approvals.Config{})
	defer service.Close()
	id, now := open(t, service, request(1)), time.Now()
	good := signed(t, "m1", now, answer(id, "approve"))
	otherSecret, err := webhook.Sign("whsec_"+strings.Repeat("A", 32), "m1", now, good.body)
	must(t, err)

	for _, c := range []callback{
		{http.MethodPost, http.Header{}, good.body},
		{http.MethodPost, otherSecret, good.body},
		{http.MethodPost, good.header, []byte(answer(id, "reject"))},
		signed(t, "m1", now.Add(-10*time.Minute), answer(id, "approve")),
		signed(t, "m1", now.Add(10*time.Minute), answer(id, "approve")),
	} {
		c.want(t, service, http.StatusUnauthorized, "invalid_signature")
	}
	for _, body := range []string{
		"", "null", "[]", answer(id, "maybe"), answer("", "approve"), answer(id, "approve") + "{}",
		`{"approval_id":"` + id + `","resolution":"reject","resolution":"approve"}`,
		`{"approval_id":"` + id + `","Resolution":"approve"}`,
		`{"approval_id":"` + id + `","resolution":"approve","comment":"` + "\xff" + `"}`,
	} {
		signed(t, "m1", now, body).want(t, service, http.StatusBadRequest, "invalid_callback")
	}
	signed(t, "m1", now.Add(4*time.Minute), answer(id, "approve")).want(t, service, http.StatusBadRequest, "clock")
	signed(t, "m1", now, strings.Repeat(" ", 64<<10)+answer(id, "approve")).want(t, service, http.StatusRequestEntityTooLarge, "too_large")
	signed(t, "m1", now, answer("apr_0", "approve")).want(t, service, http.StatusNotFound, "not_found")
	callback{http.MethodGet, good.header, good.body}.want(t, service, http.StatusMethodNotAllowed, "POST")

	signed(t, "m0", now, answer(id, "Reject")).want(t, service, http.StatusOK, `"state":"rejected"`)
	good.want(t, service, http.StatusConflict, "already_resolved")
	if got, _, err := service.Get(t.Context(), approvals.Viewer{}, id, 0); err != nil || got.Reviewer != "ana" || got.Comment != "seen" {
		t.Errorf("got %+v and %v", got, err)
	}

	good = signed(t, "m2", now, answer(open(t, service, request(2)), "approve"))
	good.want(t, service, http.StatusOK, `"state":"approved"`)
	_, err = service.RedeemApproved(t.Context(), request(2).Call)
	must(t, err)
	good.want(t, service, http.StatusOK, `"state":"used"`)

	must(t, st.Close())
	good.want(t, service, http.StatusServiceUnavailable, "store_unavailable")
}

func TestACallbackCannotBeReplayedAfterRedisLosesWrites(t *testing.T) {
	t.Parallel()
	server, hooks := redistest.Start(t), receive(t, accept)
	st := storetest.Redis(t, server.URL()+"?timeout=30s")
	service := start(t, st, hooks.URL).Service
	reopened, forgotten := open(t, service, request(1)), open(t, service, request(2))
	first := signed(t, "m1", time.Now(), answer(reopened, "approve"))
	first.want(t, service, http.StatusOK, "approved")
	awaitEmptyOutbox(t, st)
	server.Do("SAVE")
	// Redis will keep no trace of this one, whose sender's clock is ahead.
	second := signed(t, "m2", time.Now().Add(2*time.Second), answer(forgotten, "approve"))
	second.want(t, service, http.StatusOK, "approved")
	awaitEmptyOutbox(t, st)
	server.Restart()

	if got := hooks.await(5)[4]; got.Type != "approval.requested" || got.Data.ApprovalID != reopened || !got.Data.Reopened {
		t.Errorf("got %+v, want a new request for the reopened hold", got)
	}
	first.want(t, service, http.StatusConflict, "replayed")
	second.want(t, service, http.StatusConflict, "replayed")
	signed(t, "m1", time.Now(), answer(reopened, "approve")).want(t, service, http.StatusConflict, "replayed")
	for _, id := range []string{reopened, forgotten} {
		signed(t, "m3", time.Now(), answer(id, "approve")).want(t, service, http.StatusOK, "approved")
	}
}
