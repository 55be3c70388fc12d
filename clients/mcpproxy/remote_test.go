//go:build unix

package mcpproxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// exchange is an HTTP request that waits for the test to answer it.
type exchange struct {
	*http.Request
	body   string
	writer http.ResponseWriter
	done   chan struct{}
}

// scripted is a server whose every reply the test writes: the faults here are those that real servers do not make on demand.
type scripted struct {
	*rig
	t        *testing.T
	requests chan *exchange
}

func startScripted(t *testing.T) *scripted {
	s := &scripted{t: t, requests: make(chan *exchange, 16)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e := &exchange{Request: r, body: string(must(io.ReadAll(r.Body))), writer: w, done: make(chan struct{})}
		s.requests <- e
		select {
		case <-e.done:
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	s.rig = start(t, Remote{URL: server.URL + "/mcp?key=hidden", Header: http.Header{"X-Key": {"k"}}})
	return s
}

// expect checks the next request's method, body, and headers given as names and values.
func (s *scripted) expect(method, body string, headers ...string) *exchange {
	s.t.Helper()
	e := <-s.requests
	if e.Method != method || e.body != body {
		s.t.Fatalf("got %s %s, want %s %s", e.Method, e.body, method, body)
	}
	for pair := range slices.Chunk(append(headers, "X-Key", "k"), 2) {
		if got := e.Header.Get(pair[0]); got != pair[1] {
			s.t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}
	return e
}

func (e *exchange) reply(status int, body string, headers ...string) {
	for pair := range slices.Chunk(headers, 2) {
		e.writer.Header().Set(pair[0], pair[1])
	}
	e.writer.WriteHeader(status)
	_, _ = io.WriteString(e.writer, body)
	close(e.done)
}

func (e *exchange) stream(events string) { e.reply(http.StatusOK, events, "Content-Type", eventStream) }

const initialized = `{"jsonrpc":"2.0","method":"notifications/initialized"}`

func (s *scripted) shakeHands(id string) {
	s.expect("POST", ask(0, "initialize", "{}"), sessionHeader, "").reply(200, result(0, "{\n\"protocolVersion\":\"2025-11-25\"}"), sessionHeader, id)
	s.expect("POST", initialized, sessionHeader, id, versionHeader, "2025-11-25").reply(202, "")
	s.expect("GET", "", sessionHeader, id).reply(405, "")
}

func TestASessionIsResumedRenewedAndEnded(t *testing.T) {
	s := startScripted(t)
	s.client.send(ask(0, "initialize", "{}"), initialized)
	s.shakeHands("one")
	s.client.gets(result(0, `{ "protocolVersion":"2025-11-25"}`))

	s.client.send(call(1, "read"))
	s.expect("POST", call(1, "read"), "Mcp-Method", "").stream("retry: 1\nid: e1\ndata:\n\nid: e2\ndata: {\"cut")
	s.expect("GET", "", "Last-Event-ID", "e1").stream("id: e2\ndata: " + result(1, "{}") + "\n\n")
	s.client.gets(result(1, "{}"))

	s.client.send(call(2, "read"))
	s.expect("POST", call(2, "read")).reply(404, "")
	s.shakeHands("two")
	s.expect("POST", call(2, "read"), sessionHeader, "two").reply(200, result(2, "{}"))
	s.client.gets(result(2, "{}"))

	must(0, s.client.out.Close())
	s.expect("DELETE", "", sessionHeader, "two").reply(200, "")
	must(0, <-s.done)
}

func TestAFailedRequestIsAnsweredAndNotRepeated(t *testing.T) {
	s := startScripted(t)
	for id, c := range []struct {
		status     int
		body, want string
		headers    []string
	}{
		{401, `{"error":"invalid_token"}`, "--header", nil},
		{502, "<html>", "HTTP 502", nil},
		{404, "", "HTTP 404 Not Found; check that --url", nil},
		{405, "", "HTTP+SSE", nil},
		{202, "", "may or may not have run", nil},
		{200, ": nothing\n\n", "may or may not have run", []string{"Content-Type", eventStream}},
		{400, `{"jsonrpc":"2.0","id":null,"error":{"code":-32022,"message":"old"}}`, `{"code":-32022,"message":"old"}`, nil},
		{400, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":"bad"}}`, "bad", nil},
		{200, `data: {"jsonrpc":"2.0","id":null,"error":{"code":-32603,"message":"broke"}}` + "\n\n", "broke", []string{"Content-Type", eventStream}},
		{200, `data: {"error":{"code":-32603,"message":"broke"},"jsonrpc":"2.0"}` + "\n\n", "broke", []string{"Content-Type", eventStream}},
		{307, "", "HTTP 307 Temporary Redirect; give --url", []string{"Location", "https://" + s.toolgate.Addr}},
	} {
		s.client.send(call(id, "read"))
		s.expect("POST", call(id, "read")).reply(c.status, c.body, c.headers...)
		if answer := s.client.getsWith(fmt.Sprintf(`"id":%d,"error"`, id), c.want); strings.Contains(answer, "hidden") {
			t.Errorf("the URL is in %s", answer)
		}
	}
}

func TestWithNoSessionCancellingHangsUp(t *testing.T) {
	s := startScripted(t)
	line := call(1, "é", `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}`)
	s.client.send(line)
	e := s.expect("POST", line, versionHeader, "2026-07-28", "Mcp-Method", "tools/call", "Mcp-Name", "=?base64?w6k=?=")
	s.client.send(cancel(1), ask(2, "x", "{}"))
	<-e.Context().Done()
	s.expect("POST", ask(2, "x", "{}"), "Mcp-Method", "x").reply(200, result(2, "{}"))
	s.client.gets(result(2, "{}"))
}

func TestEventsInEverySpelling(t *testing.T) {
	const stream = byteOrderMark + "data: {\"a\":\ndata:1}\n\n: comment\n\nevent: ping\ndata: x\n\nid: 7\nevent: message\ndata: {}\n\ndata: cut"
	for _, newline := range []string{"\n", "\r\n", "\r"} {
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.DataErrReader} {
			var got []string
			e := &events{deliver: func(line []byte) bool { got = append(got, string(line)); return true }}
			must(0, e.read(wrap(strings.NewReader(strings.ReplaceAll(stream, "\n", newline)))))
			if !slices.Equal(got, []string{`{"a": 1}`, "{}"}) || e.lastID != "7" {
				t.Errorf("with %q: %q, up to %q", newline, got, e.lastID)
			}
		}
	}
}

func TestAnAnswerInABatchOfEventsIsTheOnlyAnswer(t *testing.T) {
	s := startScripted(t)
	const note = `{"jsonrpc":"2.0","method":"notifications/message"}`
	s.client.send(call(1, "read"))
	s.expect(http.MethodPost, call(1, "read")).stream("data: [" + note + "," + result(1, "{}") + "]\n\n")
	s.client.gets(note, result(1, "{}"))
	s.client.send(call(2, "read"))
	s.expect(http.MethodPost, call(2, "read")).reply(http.StatusOK, "["+result(2, "{}")+"]")
	s.client.gets(result(2, "{}"))
}
