package portmux

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	// idleTimeout bounds the wait for an HTTP/2 connection's first request. It is
	// less than the minute for which gRPC's C core waits to have its SETTINGS acknowledged.
	idleTimeout = 50 * time.Second
	// maxSniffedBytes bounds what is held of a connection until then.
	maxSniffedBytes = 256 << 10

	// The protocol's own sizes, in force until a server announces others.
	maxFrameBytes    = 16 << 10
	headerTableBytes = 4 << 10
)

// IsGRPC reports whether a content type is one that grpc-go serves.
func IsGRPC(contentType string) bool {
	return contentType == "application/grpc" || contentType == "application/grpc+proto"
}

// sniff reads conn until it can tell who should serve it, and returns a
// connection that reads from the start again.
//
// ALPN cannot tell: Node's http2, like a gRPC client, offers nothing but h2.
// So the first request's content type decides.
func sniff(conn net.Conn) (_ net.Conn, isGRPC bool, err error) {
	in := bufio.NewReaderSize(io.LimitReader(conn, maxSniffedBytes), minBufferBytes)
	isHTTP2, err := hasPreface(in)
	if err != nil {
		return nil, false, err
	}
	var start opening
	if isHTTP2 {
		if err := start.read(conn, in); err != nil {
			return nil, false, err
		}
	}
	unread, _ := in.Peek(in.Buffered())
	start.seen.Write(unread)

	replay := &replayConn{Conn: conn, pending: start.seen.Bytes()}
	switch {
	case IsGRPC(start.contentType):
		return &bufferedConn{replayConn: replay}, true, nil
	case isHTTP2 && !start.acknowledged:
		// grpc-go ignores an acknowledgement that it did not ask for. net/http hangs up.
		return &ackDropper{replayConn: replay, passing: len(http2.ClientPreface)}, false, nil
	}
	return replay, false, nil
}

// hasPreface waits for no byte past the first that differs, since an HTTP/1
// request may be shorter than the preface.
func hasPreface(in *bufio.Reader) (bool, error) {
	for i := range len(http2.ClientPreface) {
		start, err := in.Peek(i + 1)
		if err != nil || start[i] != http2.ClientPreface[i] {
			return false, err
		}
	}
	return true, nil
}

// opening is an HTTP/2 connection up to the headers of its first request.
type opening struct {
	// seen is what the client sent, less the frames that were meant for us.
	seen bytes.Buffer
	// acknowledged is set once the client has answered our SETTINGS.
	acknowledged bool
	contentType  string
}

// headerFrame is a HEADERS frame, or its CONTINUATION.
type headerFrame interface {
	HeaderBlockFragment() []byte
	HeadersEnded() bool
}

// read takes a reader that has the preface in its buffer.
func (o *opening) read(conn net.Conn, in *bufio.Reader) error {
	o.seen.Grow(minBufferBytes)
	o.seen.WriteString(http2.ClientPreface)
	_, _ = in.Discard(len(http2.ClientPreface))
	framer := http2.NewFramer(conn, io.TeeReader(in, &o.seen))
	framer.SetMaxReadFrameSize(maxFrameBytes)
	decoder := hpack.NewDecoder(headerTableBytes, func(field hpack.HeaderField) {
		if field.Name == "content-type" {
			o.contentType = field.Value
		}
	})

	// gRPC clients send no request until they have the server's SETTINGS.
	if err := errors.Join(conn.SetDeadline(time.Now().Add(idleTimeout)), framer.WriteSettings()); err != nil {
		return err
	}
	for {
		before := o.seen.Len()
		frame, err := framer.ReadFrame()
		if err != nil {
			// Told that no request was taken, a client reconnects when it has one.
			_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
			_ = framer.WriteGoAway(0, http2.ErrCodeNo, nil)
			return err
		}
		switch frame := frame.(type) {
		case headerFrame:
			if _, err := decoder.Write(frame.HeaderBlockFragment()); err != nil || frame.HeadersEnded() {
				return err
			}
		case *http2.SettingsFrame:
			if frame.IsAck() {
				o.acknowledged = true
				o.seen.Truncate(before)
			}
		case *http2.PingFrame:
			o.seen.Truncate(before)
			if !frame.IsAck() {
				if err := framer.WritePing(true, frame.Data); err != nil {
					return err
				}
			}
		}
	}
}
