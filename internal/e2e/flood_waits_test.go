package e2e_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/metadata"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// wait is a call that stays open on a hold.
type wait struct {
	path, contentType string
	body              func(id string) []byte
}

func watchOf(id string) []byte { return framed(0, field(1, []byte(id))) }
func pollOf(id string) []byte  { return append(field(1, []byte(id)), field(2, []byte{1 << 3, 120})...) }

var waits = map[string]wait{
	"watch":     {v1.ApprovalService_WatchApprovals_FullMethodName, "application/connect+proto", watchOf},
	"web-watch": {v1.ApprovalService_WatchApprovals_FullMethodName, "application/grpc-web", watchOf},
	"poll":      {v1.ApprovalService_GetApproval_FullMethodName, "application/proto", pollOf},
}

type cancelCloser struct{ cancel context.CancelFunc }

func (c *cancelCloser) Close() error { c.cancel(); return nil }

// idleWaits opens so many waits through net/http, one to a connection over HTTP/1 and 250 over HTTP/2.
func (t *target) idleWaits(w wait, isHTTP2 bool, count int) {
	const atOnce = 250
	ctx, cancel := context.WithCancel(t.tb.Context())
	t.open.Store(&cancelCloser{cancel}, nil)
	body := w.body(t.client("").hold(deploy(2)))
	for range count / atOnce {
		client := t.httpClient(isHTTP2)
		if response, err := client.Get(t.url("/healthz")); err == nil { // Calls that find no connection would each make one.
			_ = response.Body.Close()
		}
		var starting sync.WaitGroup
		for range atOnce {
			starting.Add(1)
			go func() {
				request, _ := http.NewRequestWithContext(ctx, "POST", t.url(w.path), bytes.NewReader(body))
				request.Header.Set("Content-Type", w.contentType)
				starting.Done()
				if response, err := client.Do(request); err == nil { // The server may have closed the connection.
					_, _ = io.Copy(io.Discard, response.Body)
					_ = response.Body.Close()
				}
			}()
		}
		starting.Wait()
	}
	time.Sleep(3 * lingerTime)
}

func (t *target) idlePolls(count int) {
	t.streams(t.tb.Context(), count, v1.ApprovalService_GetApproval_FullMethodName, pollOf(t.client("").hold(deploy(2))))
}

// fleet opens so many gRPC watchers with one key. None may be refused.
func (t *target) fleet(count, connections int) {
	request := &v1.WatchApprovalsRequest{ApprovalIds: []string{t.client("").hold(deploy(2))}}
	for range connections {
		conn := t.dial()
		t.open.Store(conn, nil)
		for range count / connections {
			stream, err := v1.NewApprovalServiceClient(conn).WatchApprovals(t.tb.Context(), request)
			if err == nil {
				_, err = stream.Recv()
			}
			if err != nil {
				t.tb.Errorf("after %d watchers: %v", t.answered.Load(), err)
				return
			}
			t.answered.Add(1)
		}
	}
}

// besideAReviewer runs a flood, after which the reviewer must be able to open a watch.
func besideAReviewer(flood func(*target)) func(*target) {
	return func(t *target) {
		flood(t)
		ctx := metadata.AppendToOutgoingContext(t.tb.Context(), "authorization", "Bearer "+servertest.AdminKey)
		stream, err := t.client("").WatchApprovals(ctx, &v1.WatchApprovalsRequest{})
		if err == nil {
			_, err = stream.Recv()
		}
		if err != nil {
			t.tb.Errorf("a reviewer's watch got %v", err)
		}
	}
}
