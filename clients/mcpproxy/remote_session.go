package mcpproxy

import (
	"context"
	"errors"
	"net/http"

	"github.com/toolgate/toolgate/internal/strictjson"
)

const (
	initializeMethod  = "initialize"
	initializedMethod = "notifications/initialized"
	sessionHeader     = "Mcp-Session-Id"
	// firstStateless is the first revision with no handshake, session or server stream.
	firstStateless = "2026-07-28"
)

var errSessionLost = errors.New("it no longer knows the session")

// session is what the handshake settled. With no handshake, it is only the revision that the client last named.
type session struct {
	id, version string
	// initialize and initialized are the client's own messages, for a new session if this one is lost.
	initialize, initialized []byte
}

func (s session) isStateless() bool { return s.version >= firstStateless }

func (s *remote) current() session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.session
}

func (s *remote) initialize(ctx context.Context, line []byte) ([]byte, error) {
	answer, id, err := s.exchange(ctx, session{}, line)
	if result := memberOf(answer, "result"); result.Present() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.session = session{id: id, version: result.Object().Get("protocolVersion").Text(), initialize: line}
	}
	return answer, err
}

// renew repeats the handshake, as a client must after a 404. One on stdio cannot be told to.
func (s *remote) renew(ctx context.Context, lost session) error {
	s.renewing.Lock()
	defer s.renewing.Unlock()
	if s.current().id != lost.id {
		return nil
	}
	s.logger.Warn("the MCP server has lost the session, so a new one is started")
	if answer, err := s.initialize(ctx, lost.initialize); err != nil || !memberOf(answer, "result").Present() {
		return errors.Join(errSessionLost, err)
	}
	if lost.initialized == nil {
		return nil
	}
	err := s.notify(lost.initialized)
	if err == nil {
		s.listen(lost.initialized)
	}
	return err
}

// listen opens the stream on which a server sends what belongs to no request, and keeps it open while the session lasts.
func (s *remote) listen(initialized []byte) {
	s.mu.Lock()
	in := s.session
	s.session.initialized = initialized
	s.mu.Unlock()
	if in.initialized != nil || in.isStateless() {
		return
	}
	opened := make(chan struct{})
	go func() {
		events := &events{deliver: func(line []byte) bool { s.receive(line); return true }}
		for attempt := 0; s.current().id == in.id; attempt++ {
			response, err := s.get(s.life, in, events.lastID)
			if attempt == 0 {
				close(opened)
			}
			if err == nil {
				isStream := isEventStream(response)
				if isStream {
					_ = events.read(response.Body) // However it ends, it is opened again.
				}
				// Unless it is an outage, the server has no such stream, or has lost the session.
				if _ = response.Body.Close(); !isStream && response.StatusCode < 500 && response.StatusCode != http.StatusConflict {
					return
				}
			}
			if closedWithin(s.life.Done(), events.pause()) {
				return
			}
		}
	}()
	// A server drops what it sends before the stream is open, but may not answer until it has something to send.
	closedWithin(opened, grace/4)
}

func (s *remote) get(ctx context.Context, in session, lastEventID string) (*http.Response, error) {
	header := s.headerOf(in)
	if header.Set("Accept", eventStream); lastEventID != "" {
		header.Set("Last-Event-ID", lastEventID)
	}
	return s.do(ctx, http.MethodGet, header, nil)
}

func (s *remote) close() error {
	defer s.client.CloseIdleConnections()
	s.stop()
	if in := s.current(); in.id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), grace)
		defer cancel()
		if response, err := s.do(ctx, http.MethodDelete, s.headerOf(in), nil); err == nil {
			_ = response.Body.Close()
		}
	}
	return nil
}

// versionNamedIn is the revision that a request names in place of a handshake, or "".
func versionNamedIn(params strictjson.Object) string {
	return params.Get("_meta").Object().Get("io.modelcontextprotocol/protocolVersion").Text()
}
