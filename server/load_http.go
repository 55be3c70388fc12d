package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/server/load"
)

// drainPatience bounds the wait for each piece of a refused body.
const drainPatience = 10 * time.Second

// metered has a route read its body through the gate. If that fails, so does the handler's first read.
func (s *Server) metered(route string, next http.Handler) http.Handler {
	how, isRPC, isPublic := meteringOf(route), strings.HasPrefix(route, "/"), access[route].public
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := &httpCall{ResponseWriter: w, metering: how, ctx: r.Context(), body: r.Body, isHTTP1: r.ProtoMajor == 1}
		s.gate.Begin(&call.Call, call.ctx.Value(http.LocalAddrContextKey).(net.Addr), how.maxBytes)
		defer call.End()

		contentType := strings.ToLower(r.Header.Get("Content-Type"))
		compressed := isRPC && r.Header.Get("Content-Encoding") == "gzip"
		switch {
		case isPublic: // These bound their own bodies, for which they need net/http's own writer.
			next.ServeHTTP(w, r)
			return
		case isRPC && (strings.HasPrefix(contentType, "application/grpc") || strings.HasPrefix(contentType, "application/connect+")):
			call.framed, r.Body = true, call
		case compressed || how.lists || r.ContentLength < 0 || r.ContentLength > load.FreeBytes:
			message, err := call.Whole(call.ctx, r.Body, r.ContentLength, compressed)
			if call.took(message, err); load.IsRefusal(call.err) {
				w.Header().Set("Retry-After", load.RetryAfter)
			}
			if r.Body = call; compressed {
				r.Header.Del("Content-Encoding")
			}
		}
		next.ServeHTTP(call, r)
	})
}

// httpCall is a request's body, a message at a time and decompressed, and the writer of its answer.
type httpCall struct {
	http.ResponseWriter
	load.Call
	metering
	ctx             context.Context
	body            io.ReadCloser
	isHTTP1, framed bool

	unread []byte
	err    error
}

func (c *httpCall) Read(p []byte) (int, error) {
	if len(c.unread) == 0 && c.err == nil {
		c.nextFrame()
	}
	if len(c.unread) == 0 {
		return 0, c.err
	}
	n := copy(p, c.unread)
	if c.unread = c.unread[n:]; len(c.unread) == 0 {
		c.unread = nil
	}
	return n, nil
}

func (c *httpCall) nextFrame() {
	if !c.framed {
		c.err = io.EOF
		return
	}
	message, err := c.Next(c.ctx, load.FramesOf(c.body))
	if err != nil {
		c.took(nil, err)
		return
	}
	defer message.Free()
	header := binary.BigEndian.AppendUint32([]byte{0}, uint32(message.Len()))
	c.took(bytes.Join([][]byte{header, message.ReadOnlyData()}, nil), nil)
}

func (c *httpCall) took(message []byte, err error) {
	if err == nil && c.lists {
		err = c.AwaitPage(c.ctx)
	} else if !c.decides && !c.lists {
		c.Release()
	}
	switch {
	case err == nil:
		c.unread = message
	case errors.Is(err, io.EOF):
		c.err = err
	default:
		c.err = connect.NewError(connect.Code(status.Code(err)), readError{err})
		if c.isHTTP1 {
			c.drain(err)
		}
	}
}

// drain discards a refused body, since an HTTP/1 client that is cut off while it sends sees no answer.
func (c *httpCall) drain(cause error) {
	controller := http.NewResponseController(c.ResponseWriter)
	if load.IsSlow(cause) { // The read that goes on has a buffer to give up. Ending it cancels the connection's context.
		c.Header().Set("Connection", "close")
		_ = controller.SetReadDeadline(time.Now())
		_, _ = c.body.Read(nil) // waits for that read
	}
	for end := time.Now().Add(load.SendTimeout); time.Now().Before(end); {
		_ = controller.SetReadDeadline(time.Now().Add(drainPatience))
		if err := c.Discard(c.body); errors.Is(err, io.EOF) {
			_ = controller.SetReadDeadline(time.Time{})
			return
		} else if err != nil {
			break
		}
	}
	c.Header().Set("Connection", "close")
	_ = controller.SetReadDeadline(time.Now())
}

// readError is a status under its message alone.
type readError struct{ error }

func (e readError) Error() string { return status.Convert(e.error).Message() }
func (e readError) Unwrap() error { return e.error }

func (c *httpCall) Close() error { return c.body.Close() }

func (c *httpCall) Write(p []byte) (int, error) {
	c.Reply(len(p))
	return c.ResponseWriter.Write(p)
}

// Flush is for connect-go, which does not unwrap.
func (c *httpCall) Flush() { _ = http.NewResponseController(c.ResponseWriter).Flush() }

// Unwrap is for http.ResponseController.
func (c *httpCall) Unwrap() http.ResponseWriter { return c.ResponseWriter }
