// Package portmux shares one port between grpc-go's own server and net/http.
// It reads the start of each connection once, and then stays out of the way.
package portmux

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"time"
)

const (
	// greetingTimeout bounds the TLS handshake and the wait for the first bytes.
	greetingTimeout = 10 * time.Second
	// acceptPause is the wait after a failed Accept, as when descriptors run out.
	acceptPause = 100 * time.Millisecond
)

// Mux sorts the connections of one listener into two.
type Mux struct {
	listener net.Listener
	tls      *tls.Config
	log      *slog.Logger

	grpc, http *branch
}

// New returns a Mux over listener. With a TLS configuration, it completes the
// handshake itself and both branches carry the decrypted bytes.
func New(listener net.Listener, config *tls.Config, log *slog.Logger) *Mux {
	return &Mux{
		listener: listener, tls: config, log: log,
		grpc: newBranch(listener.Addr()), http: newBranch(listener.Addr()),
	}
}

// GRPC yields the HTTP/2 connections whose first request is gRPC with protobuf. Their reads are buffered.
func (m *Mux) GRPC() net.Listener { return m.grpc }

// HTTP yields all other connections: HTTP/1, and HTTP/2 from its preface on.
func (m *Mux) HTTP() net.Listener { return m.http }

// Run accepts connections until ctx ends or the listener is closed. It then
// closes the listener and the connections that have sent no request yet.
func (m *Mux) Run(ctx context.Context) {
	var routing sync.WaitGroup
	defer routing.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = m.listener.Close() })
	for {
		conn, err := m.listener.Accept()
		switch {
		case err == nil:
			routing.Go(func() { m.route(ctx, conn) })
		case errors.Is(err, net.ErrClosed):
			return
		default:
			m.log.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

func (m *Mux) route(ctx context.Context, raw net.Conn) {
	keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, isGRPC, err := m.greet(raw)
	if !keep() {
		return
	}
	if err != nil {
		m.log.Debug("a connection ended before its first request", "peer", raw.RemoteAddr().String(), "error", err)
		_ = raw.Close()
		return
	}
	to := m.http
	if isGRPC {
		to = m.grpc
	}
	select {
	case to.conns <- conn:
	case <-to.closed:
		_ = conn.Close()
	}
}

func (m *Mux) greet(conn net.Conn) (_ net.Conn, isGRPC bool, err error) {
	if err := conn.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return nil, false, err
	}
	if m.tls != nil {
		secured := tls.Server(conn, m.tls)
		if err := secured.Handshake(); err != nil {
			if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
				_, _ = io.WriteString(conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks TLS: use https.\n")
			}
			return nil, false, err
		}
		conn = secured
	}
	routed, isGRPC, err := sniff(conn)
	if err != nil {
		return nil, false, err
	}
	return routed, isGRPC, conn.SetDeadline(time.Time{})
}

// branch is a net.Listener that the Mux feeds.
type branch struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newBranch(addr net.Addr) *branch {
	return &branch{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (b *branch) Addr() net.Addr { return b.addr }

func (b *branch) Accept() (net.Conn, error) {
	select {
	case conn := <-b.conns:
		return conn, nil
	case <-b.closed:
		return nil, net.ErrClosed
	}
}

func (b *branch) Close() error {
	b.once.Do(func() { close(b.closed) })
	return nil
}
