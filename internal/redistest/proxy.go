package redistest

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
)

// Proxy passes connections on to a server, and can lose a reply.
type Proxy struct {
	addr   string
	marker atomic.Pointer[[]byte]
	lost   atomic.Int64
}

// Proxy starts a proxy in front of the server.
func (s *Server) Proxy() *Proxy {
	listener := listen(s.tb)
	s.tb.Cleanup(func() { _ = listener.Close() })
	p := &Proxy{addr: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(s.tb.Context(), client, s.Addr)
		}
	}()
	return p
}

// URL is the proxy's address as redisstore.Open takes it.
func (p *Proxy) URL() string { return "redis://" + p.addr }

// LoseReply lets Redis run the next request that contains marker, and then
// closes the connection in place of the reply. Every commit contains "commit".
func (p *Proxy) LoseReply(marker string) { p.marker.Store(new([]byte(marker))) }

// Lost counts the replies that were lost.
func (p *Proxy) Lost() int { return int(p.lost.Load()) }

func (p *Proxy) serve(ctx context.Context, client net.Conn, addr string) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	var doomed atomic.Bool
	go relay(server, client, func(request []byte) bool {
		if marker := p.marker.Load(); marker != nil && bytes.Contains(request, *marker) && p.marker.CompareAndSwap(marker, nil) {
			doomed.Store(true)
		}
		return true
	})
	relay(client, server, func([]byte) bool {
		if doomed.Load() {
			p.lost.Add(1)
		}
		return !doomed.Load()
	})
}

// relay copies for as long as pass agrees, and then closes the receiver.
func relay(to, from net.Conn, pass func([]byte) bool) {
	defer to.Close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
