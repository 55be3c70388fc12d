package portmux

import (
	"errors"
	"io"
	"net"

	"golang.org/x/net/http2"
)

// replayConn reads pending first. After that it costs one comparison a read.
type replayConn struct {
	net.Conn
	pending []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if c.pending == nil {
		return c.Conn.Read(p)
	}
	n := copy(p, c.pending)
	if c.pending = c.pending[n:]; len(c.pending) == 0 {
		c.pending = nil
	}
	return n, nil
}

// CloseWrite lets net/http deliver an early error to a client that is still sending.
func (c *replayConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

const (
	minBufferBytes = 512
	maxBufferBytes = 32 << 10
)

// bufferedConn reads through a buffer that grows whenever a read fills it, so
// a quiet connection holds little. grpc-go's own has its full size from the
// start, and is pooled while idle only for a bare TCP connection.
type bufferedConn struct {
	*replayConn
	buffer []byte
	filled bool
}

func (c *bufferedConn) Read(p []byte) (int, error) {
	if c.pending != nil || len(p) >= maxBufferBytes {
		return c.replayConn.Read(p)
	}
	if c.buffer == nil || c.filled && len(c.buffer) < maxBufferBytes {
		c.buffer = make([]byte, max(minBufferBytes, 4*len(c.buffer)))
	}
	n, err := c.Conn.Read(c.buffer)
	if n == 0 {
		return 0, err
	}
	// An error that comes with bytes comes again from the next read.
	c.pending, c.filled = c.buffer[:n], n == len(c.buffer)
	return c.replayConn.Read(p)
}

const frameHeaderBytes = 9

// ackDropper removes the first SETTINGS acknowledgement from an HTTP/2
// connection: it answers the sniffer, not the server that now reads.
type ackDropper struct {
	*replayConn
	// passing counts the bytes to pass on before the next frame starts.
	passing int
	dropped bool
}

func (c *ackDropper) Read(p []byte) (int, error) {
	if !c.dropped && c.passing == 0 {
		var header [frameHeaderBytes]byte
		if _, err := io.ReadFull(c.replayConn, header[:]); err != nil {
			return 0, err
		}
		length := int(header[0])<<16 | int(header[1])<<8 | int(header[2])
		kind, flags := http2.FrameType(header[3]), http2.Flags(header[4])
		c.dropped = kind == http2.FrameSettings && flags.Has(http2.FlagSettingsAck) && length == 0
		if !c.dropped {
			c.pending = append(header[:], c.pending...)
			c.passing = frameHeaderBytes + length
		}
	}
	if c.dropped {
		return c.replayConn.Read(p)
	}
	n, err := c.replayConn.Read(p[:min(len(p), c.passing)])
	c.passing -= n
	return n, err
}
