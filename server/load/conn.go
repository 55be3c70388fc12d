package load

import (
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// Rough costs in bytes, for ranking connections.
const (
	connBytes = 16 << 10
	callBytes = 12 << 10
	// heavyBlame is past that of a new connection with an ordinary request. Lighter ones never wait for a collection.
	heavyBlame = 6 * connBytes
)

// Listener returns a listener whose connections the gate can count and close.
// Begin takes the local address of one of them.
func (g *Gate) Listener(inner net.Listener) net.Listener { return listener{inner, g} }

type listener struct {
	net.Listener
	gate *Gate
}

func (l listener) Accept() (net.Conn, error) {
	l.gate.grew(heavyBlame) // A new connection takes much before it counts as heavy, so they wait in the kernel during a collection.
	inner, err := l.Listener.Accept()
	if errors.Is(err, syscall.EMFILE) && l.gate.closeHeaviest(1<<20) {
		inner, err = l.Listener.Accept()
	}
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: inner, gate: l.gate, opened: time.Now().UnixNano()}
	c.local = address{inner.LocalAddr(), c}
	l.gate.connsMu.Lock()
	defer l.gate.connsMu.Unlock()
	l.gate.conns[c] = struct{}{}
	return c, nil
}

// Conn is a connection with an estimate of what the server holds for it.
type Conn struct {
	net.Conn
	gate   *Gate
	local  address
	opened int64

	calls atomic.Int32
	// received is all that has come, and taken what that was when a message was last taken.
	received, taken atomic.Int64
	// unsent is what has been answered and not written.
	unsent atomic.Int64
	// answeredIn is the round of relief in which it last had a reply, or 0.
	answeredIn atomic.Int64
}

// address leads from a call to its connection: TLS, grpc-go and net/http all pass it on.
type address struct {
	net.Addr
	conn *Conn
}

// LocalAddr implements net.Conn.
func (c *Conn) LocalAddr() net.Addr { return &c.local }

func (c *Conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	if c.blame() > heavyBlame {
		c.gate.grew(n)
	}
	return n, err
}

func (c *Conn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	if c.unsent.Add(int64(-n)) < 0 { // Headers and framing are not owed.
		c.unsent.Store(0)
	}
	return n, err
}

// CloseWrite lets net/http deliver an early error to a client that is still sending.
func (c *Conn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.gate.connsMu.Lock()
	delete(c.gate.conns, c)
	c.gate.connsMu.Unlock()
	return c.Conn.Close()
}

func (c *Conn) took() {
	if received := c.received.Load(); c.taken.Load() != received {
		c.taken.Store(received)
	}
}

func (c *Conn) owe(size int) {
	if round := c.gate.relief.round.Load() + 1; c.answeredIn.Load() != round {
		c.answeredIn.Store(round)
	}
	if c.unsent.Add(int64(size)); size > SmallBytes {
		c.gate.grew(size)
	}
}

// held estimates the bytes that closing the connection would free.
func (c *Conn) held() int64 {
	return connBytes + callBytes*int64(c.calls.Load()) + c.received.Load() - c.taken.Load() + c.unsent.Load()
}

// blame ranks a connection for closing: by what it holds, less if it is at work, and more if it never was.
func (c *Conn) blame() int64 {
	switch answeredIn := c.answeredIn.Load(); {
	case answeredIn == 0:
		return c.held() * 4
	case answeredIn > c.gate.relief.round.Load()-livelyRounds:
		return c.held()/16 + c.unsent.Load()
	default:
		return c.held()
	}
}
