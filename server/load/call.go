package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"runtime"
	"sync/atomic"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

// Call reads the messages of one RPC or HTTP request, one at a time. A message keeps
// its room until Release, the next message or End. Errors are gRPC statuses, or io.EOF.
type Call struct {
	// MaxBytes is the size past which a message is a TooLargeError.
	MaxBytes int

	gate   *Gate
	conn   *Conn
	ticket atomic.Pointer[ticket]
	ended  atomic.Bool
	header [HeaderBytes]byte
}

// HeaderBytes is the size of what precedes a message in gRPC, gRPC-Web and a Connect stream: flags, and the length.
const HeaderBytes = 5

const flagCompressed = 1

// Begin starts a call, which may be one that has ended, on the connection that has this local address.
func (g *Gate) Begin(c *Call, local net.Addr, maxBytes int) {
	c.gate, c.conn, c.MaxBytes = g, local.(*address).conn, maxBytes
	c.ended.Store(false)
	if c.conn.calls.Add(1) > 1 && c.conn.blame() > heavyBlame { // A call takes only a few bytes to open.
		g.grew(callBytes)
	}
}

// End must follow Begin.
func (c *Call) End() {
	c.ended.Store(true)
	c.Release()
	c.conn.took() // A small body is read past the gate.
	c.conn.calls.Add(-1)
}

// Release gives back the room of the last message.
func (c *Call) Release() {
	if c.ticket.Load() != nil {
		c.ticket.Swap(nil).release()
	}
}

// keep takes a ticket, even if a stream's reader gets it after the call has ended.
func (c *Call) keep(t *ticket) {
	if c.ticket.Swap(t).release(); c.ended.Load() {
		c.Release()
	}
}

// Reply notes that so many bytes are about to be sent, and releases the message that they answer.
func (c *Call) Reply(size int) {
	c.Release()
	c.conn.owe(size)
}

// AwaitPage waits for a turn to build a page of a list, which may be large however small its request.
func (c *Call) AwaitPage(ctx context.Context) error {
	t, err := c.gate.enter(ctx, c.gate.pages, 1)
	c.keep(t)
	return err
}

// TooLargeError is a message past the limit, as sent or once decompressed.
type TooLargeError struct{ Limit int }

func (e TooLargeError) Error() string { return e.GRPCStatus().Message() }

// GRPCStatus is the status that grpc-go's own limit gives.
func (e TooLargeError) GRPCStatus() *status.Status {
	return status.Newf(codes.ResourceExhausted, "the message is larger than max %d bytes", e.Limit)
}

// Frames is a stream of messages, each after its header. The stream under a grpc-go handler is one.
type Frames interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
}

// FramesOf reads frames from an HTTP body.
func FramesOf(body io.Reader) Frames { return bodyFrames{body} }

type bodyFrames struct{ body io.Reader }

func (f bodyFrames) ReadMessageHeader(header []byte) error {
	_, err := io.ReadFull(f.body, header)
	return err
}

func (f bodyFrames) Read(n int) (mem.BufferSlice, error) {
	data := make(mem.SliceBuffer, n)
	_, err := io.ReadFull(f.body, data)
	return mem.BufferSlice{data}, err
}

// Next returns the next message of a stream, decompressed. The caller frees it.
func (c *Call) Next(ctx context.Context, from Frames) (mem.Buffer, error) {
	if err := from.ReadMessageHeader(c.header[:]); errors.Is(err, io.EOF) {
		return nil, io.EOF
	} else if err != nil {
		return nil, broken(err)
	}
	flags, size := c.header[0], binary.BigEndian.Uint32(c.header[1:])
	switch {
	case flags > flagCompressed:
		return nil, status.Errorf(codes.InvalidArgument, "a message has the unknown flags %#x", flags)
	case int64(size) > int64(c.MaxBytes):
		return nil, TooLargeError{c.MaxBytes}
	case flags == 0 && size <= FreeBytes:
		c.conn.took()
		return readFrame(from, int(size))
	}
	return c.receive(ctx, int(size), flags == flagCompressed, func() (mem.Buffer, error) { return readFrame(from, int(size)) })
}

// Compressed reports whether the last message of Next came compressed.
func (c *Call) Compressed() bool { return c.header[0] == flagCompressed }

func readFrame(from Frames, size int) (mem.Buffer, error) {
	parts, err := from.Read(size)
	if err != nil {
		return nil, broken(err)
	}
	defer parts.Free()
	return parts.MaterializeToBuffer(mem.DefaultBufferPool()), nil
}

// Whole returns a body that is one message, decompressed. Its length is -1 if it is not known.
func (c *Call) Whole(ctx context.Context, body io.Reader, length int64, compressed bool) ([]byte, error) {
	if length > int64(c.MaxBytes) {
		return nil, TooLargeError{c.MaxBytes}
	}
	size, read := int(length), func() (mem.Buffer, error) { return readFrame(bodyFrames{body}, int(length)) }
	if length < 0 {
		start, err := io.ReadAll(io.LimitReader(body, SmallBytes+1))
		if err != nil {
			return nil, broken(err)
		}
		if size = len(start); size > SmallBytes {
			size = c.MaxBytes
		}
		read = func() (mem.Buffer, error) {
			all, err := io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(start), body), int64(c.MaxBytes)+1))
			if len(all) > c.MaxBytes {
				return nil, TooLargeError{c.MaxBytes}
			}
			return mem.SliceBuffer(all), broken(err)
		}
	}
	message, err := c.receive(ctx, size, compressed, read)
	if err != nil {
		return nil, err
	}
	return message.ReadOnlyData(), nil
}

// Discard reads a piece of a refused body, for which the connection is not blamed. At the end it returns io.EOF.
func (c *Call) Discard(body io.Reader) error {
	runtime.Gosched() // Hundreds of these, each with a full time slice, would hold small calls up for seconds.
	_, err := io.CopyN(io.Discard, body, SmallBytes)
	c.conn.took()
	return err
}

// receive reads a message of at most size bytes.
func (c *Call) receive(ctx context.Context, size int, compressed bool, read func() (mem.Buffer, error)) (message mem.Buffer, err error) {
	c.Release()
	var t *ticket
	defer func() {
		if c.keep(t); err != nil {
			c.Release()
		}
	}()
	if size <= SmallBytes {
		message, err = read()
	} else {
		if compressed {
			size = c.MaxBytes // until its end tells
		}
		if t, err = c.gate.reserve(ctx, size); err == nil {
			message, err = c.arrive(t.lane, size, read)
		}
	}
	if err != nil {
		return nil, err
	}
	c.conn.took()
	if size = message.Len(); compressed {
		if size, err = c.inflatedSize(message.ReadOnlyData()); err == nil && t == nil && size > SmallBytes {
			t, err = c.gate.reserve(ctx, size)
		}
	}
	if work := max(size, message.Len()); err == nil && work > FreeBytes {
		if t == nil {
			t = &ticket{lane: c.gate.small}
		}
		err = c.gate.start(ctx, t, work)
	}
	if err != nil || !compressed {
		return message, err
	}
	defer message.Free()
	return inflate(message.ReadOnlyData(), size)
}

// inflatedSize reads the size with which gzip ends, so that a bomb is refused unopened.
func (c *Call) inflatedSize(packed []byte) (int, error) {
	const magic, sizeBytes = "\x1f\x8b", 4
	if len(packed) == 0 {
		return 0, nil
	} else if len(packed) < sizeBytes || !bytes.HasPrefix(packed, []byte(magic)) {
		return 0, status.Error(codes.InvalidArgument, "a compressed message is not gzip")
	}
	size := binary.LittleEndian.Uint32(packed[len(packed)-sizeBytes:])
	if int64(size) > int64(c.MaxBytes) {
		return 0, TooLargeError{c.MaxBytes}
	}
	return int(size), nil
}

func inflate(packed []byte, size int) (mem.Buffer, error) {
	message := make(mem.SliceBuffer, size)
	if len(packed) == 0 {
		return message, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		_, err = io.ReadFull(reader, message)
	}
	if err == nil { // Reading on checks the sum.
		if _, err = io.CopyN(io.Discard, reader, 1); errors.Is(err, io.EOF) {
			return message, nil
		}
	}
	return nil, status.Error(codes.InvalidArgument, "a compressed message must be one gzip member, whole and of the size that it states")
}

// broken words a failure to read.
func broken(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return status.Error(codes.InvalidArgument, "the message ends early")
	}
	return status.Error(codes.Canceled, "the message did not arrive: "+err.Error())
}
