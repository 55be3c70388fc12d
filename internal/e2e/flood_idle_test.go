package e2e_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

// lingerTime is how long a flood that sends no more stays connected.
const lingerTime = time.Second

const postStart = "POST " + v1.DecisionService_Decide_FullMethodName + " HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"

// openings are all that a slow connection sends.
var openings = map[string]string{
	"silent":      "",
	"half-header": postStart + "X-Pad: " + strings.Repeat("a", 60<<10),
	"small-body":  postStart + "Content-Length: 30000\r\n\r\n" + strings.Repeat(" ", 29_000),
	"large-body":  postStart + "Content-Length: 4000000\r\n\r\n{",
	"h2-preface":  http2.ClientPreface + strings.Repeat("\x00\x40\x00\xfa\x00\x00\x00\x00\x00"+strings.Repeat("a", 16<<10), 6),
}

func (t *target) connections(count int, opening string) {
	t.tb.Cleanup(t.hangUp)
	for range count {
		conn, err := net.Dial("tcp", t.Addr)
		if err != nil {
			t.tb.Error(err)
			return
		}
		t.open.Store(conn, nil)
		_, _ = io.WriteString(conn, opening) // The server may have closed it.
	}
	time.Sleep(lingerTime)
}

// streams opens so many calls, sends the messages on each, and reads nothing.
func (t *target) streams(ctx context.Context, count int, path string, messages ...[]byte) {
	const perConnection = 250
	var opening sync.WaitGroup
	for range count / perConnection {
		conn := t.connect().grpc
		opening.Go(func() {
			for range perConnection {
				stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, path)
				if err != nil {
					continue // The server may have closed the connection.
				}
				go func() {
					for _, message := range messages {
						_ = stream.SendMsg(message)
					}
				}()
			}
		})
	}
	opening.Wait()
	time.Sleep(2 * lingerTime)
}

func (t *target) idleStreams(count int) {
	t.streams(t.tb.Context(), count, v1.DecisionService_DecideStream_FullMethodName)
}

// unreadStreams sends calls that are small enough never to be refused, and whose answers are as large.
func (t *target) unreadStreams(count int) {
	messages := make([][]byte, 20)
	messages[0] = protoCall("mail", `{"to":"ann@example.com","text":"`+strings.Repeat(" ", 30<<10)+`"}`)
	for i := range messages {
		messages[i] = messages[0]
	}
	t.streams(t.tb.Context(), count, v1.DecisionService_DecideStream_FullMethodName, messages...)
}

func (t *target) largeHolds() (named []byte) {
	agent := t.client("")
	for i := range 8 {
		id := agent.hold(&v1.DecideRequest{ToolName: "deploy.large", ArgumentsJson: text(1<<20 - i)})
		named = append(named, field(1, []byte(id))...)
	}
	return named
}

func (t *target) unreadWatchers(count int) {
	t.streams(t.tb.Context(), count, v1.ApprovalService_WatchApprovals_FullMethodName, t.largeHolds())
}

func (t *target) unreadLists(count int) {
	t.largeHolds()
	t.streams(metadata.AppendToOutgoingContext(t.tb.Context(), "authorization", "Bearer "+servertest.AdminKey), count, v1.ApprovalService_ListApprovals_FullMethodName, nil)
}
