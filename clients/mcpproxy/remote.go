package mcpproxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

// turnTime bounds how long one message to an HTTP server keeps the next from being sent.
const turnTime = 30 * time.Second

// Remote is a Streamable HTTP server.
type Remote struct {
	URL string
	// Header goes with every request.
	Header http.Header
}

type remote struct {
	Remote
	client  *http.Client
	receive func([]byte)
	logger  *slog.Logger
	life    context.Context
	stop    context.CancelFunc
	// renewing is held while a session that the server has lost is replaced.
	renewing sync.Mutex

	mu      sync.Mutex
	session session
	// hangUp ends the exchange of each request in flight, by id.
	hangUp map[string]*context.CancelFunc
	// mirrors is the arguments of each tool that are repeated in headers.
	mirrors map[string][]mirror
}

func (r Remote) connect(receive func([]byte), logger *slog.Logger) (connection, error) {
	if parsed, err := url.Parse(r.URL); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the MCP server's URL must start with http:// or https:// and name a host")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = 16
	s := &remote{
		Remote: r, client: &http.Client{Transport: transport, CheckRedirect: followSameOrigin}, receive: receive, logger: logger,
		hangUp: map[string]*context.CancelFunc{}, mirrors: map[string][]mirror{},
	}
	s.life, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// followSameOrigin allows the redirect from /mcp to /mcp/, and none that would lose the body or give the headers away.
func followSameOrigin(next *http.Request, before []*http.Request) error {
	first := before[0]
	if len(before) > 3 || next.Method != first.Method || next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

func (s *remote) ended() <-chan struct{} { return s.life.Done() }

func (s *remote) closeInput() {}

// send waits until a request has been written, and until any other message has been taken.
// Nothing can follow initialize before its answer, which names the session.
func (s *remote) send(m *message) {
	line := oneLine(m.line)
	if id := m.cancels(); id != nil {
		defer s.cancel(keyOf(id))
		if s.current().isStateless() {
			return
		}
	}
	if m.request == nil {
		if err := s.notify(line); err != nil {
			s.logger.Warn("the MCP server did not take a message", "method", m.Method, "why", err)
		} else if m.Method == initializedMethod {
			s.listen(line)
		}
		return
	}

	ctx, cancel := context.WithCancel(s.life)
	key, turn := keyOf(m.ID), make(chan struct{})
	next := sync.OnceFunc(func() { close(turn) })
	s.mu.Lock()
	s.hangUp[key] = &cancel
	s.mu.Unlock()
	if m.Method != initializeMethod {
		ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { next() }})
	}
	go func() {
		defer next()
		answer, err := s.ask(ctx, m, line)
		s.mu.Lock()
		if s.hangUp[key] == &cancel {
			delete(s.hangUp, key)
		}
		s.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			s.logger.Warn("the MCP server did not answer", "method", m.Method, "why", err)
			answer = internalError(m.ID, fmt.Sprintf("The MCP server did not answer: %v.", err))
		}
		if answer != nil {
			s.receive(answer)
		}
		time.AfterFunc(grace, cancel) // A stream that ends by then leaves its connection for the next request.
	}()
	closedWithin(turn, turnTime)
}

func (s *remote) cancel(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel := s.hangUp[key]; cancel != nil {
		(*cancel)()
	}
}

// ask returns the answer to a request. It sends it again only when the server has said that it did not run it.
func (s *remote) ask(ctx context.Context, m *message, line []byte) ([]byte, error) {
	if m.Method == initializeMethod {
		return s.initialize(ctx, line)
	}
	used := s.current()
	answer, _, err := s.exchange(ctx, used, line)
	switch {
	case errors.Is(err, errSessionLost):
		if err = s.renew(ctx, used); err == nil {
			answer, _, err = s.exchange(ctx, s.current(), line)
		}
	case err == nil && m.Kind == mcpmessage.ToolCall && s.current().isStateless() && errorCode(answer) == codeHeaderMismatch:
		if s.relearnMirrors(ctx, m) {
			answer, _, err = s.exchange(ctx, used, line)
		}
	}
	if err == nil && m.Kind == mcpmessage.ToolList {
		s.learnMirrors(answer)
	}
	return answer, err
}

func (s *remote) notify(line []byte) error {
	ctx, cancel := context.WithTimeout(s.life, turnTime)
	defer cancel()
	response, _, err := s.post(ctx, s.current(), line)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return statusError(response)
}

// post also returns the message's id.
func (s *remote) post(ctx context.Context, in session, line []byte) (_ *http.Response, id []byte, err error) {
	m, err := mcpmessage.Read(line)
	if err != nil {
		return nil, nil, err
	}
	header := s.headerFor(in, &m)
	header.Set("Content-Type", "application/json")
	header.Set("Accept", "application/json, "+eventStream)
	response, err := s.do(ctx, http.MethodPost, header, bytes.NewReader(line))
	return response, m.ID, err
}

func (s *remote) do(ctx context.Context, method string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.URL, body)
	if err != nil {
		return nil, err
	}
	request.Header, request.Host = header, cmp.Or(header.Get("Host"), request.Host)
	response, err := s.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The URL may hold a key, and the client may show an error to the model.
	}
	return response, err
}

func statusError(response *http.Response) error {
	switch code := response.StatusCode; {
	case code/100 == 2:
		return nil
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("HTTP %d %s; the proxy's --header gives it credentials", code, http.StatusText(code))
	case code == http.StatusNotFound || code == http.StatusMethodNotAllowed:
		return fmt.Errorf("HTTP %d %s; check that --url is a Streamable HTTP endpoint, often /mcp, and not one of the older HTTP+SSE", code, http.StatusText(code))
	case code/100 == 3:
		return fmt.Errorf("HTTP %d %s; give --url the address that it redirects to", code, http.StatusText(code))
	default:
		return fmt.Errorf("HTTP %d %s", code, http.StatusText(code))
	}
}

func memberOf(answer []byte, key string) strictjson.Value {
	return strictjson.Read(answer).Root().Object().Get(key)
}

func errorCode(answer []byte) string {
	return string(memberOf(answer, "error").Object().Get("code").Raw())
}
