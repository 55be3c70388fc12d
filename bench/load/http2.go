package load

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	defaultWindow = 65535 // HTTP/2's flow-control window until the peer widens it
	receiveWindow = 1 << 30
	maxFrame      = 16 << 10
	grpcPrefix    = 5 // a compression flag and a length
)

// session drives one HTTP/2 connection from one goroutine. It writes whenever
// it has read all that has arrived, so requests share system calls.
type session struct {
	*run
	framer  *http2.Framer
	decoder *hpack.Decoder
	// The first header block fills the server's table, and later ones point into it.
	headers, laterHeaders []byte

	streams     map[uint32]*stream
	nextID      uint32
	outstanding int
	scratch     []byte
	// The part of a request that waits for flow control, and its stream.
	unsent  []byte
	sending *stream

	// What may still be sent: on the connection, and on a new stream.
	window, streamWindow int
	unacknowledged       uint32

	// What the header block being decoded has said.
	failure error
	grpcOK  bool
}

type stream struct {
	id       uint32
	requests []int // sent and not yet answered, oldest first
	received []byte
	spent    int // of its send window
}

func (r *run) driveHTTP2(conn net.Conn) error {
	in, out := bufio.NewReaderSize(conn, 256<<10), bufio.NewWriterSize(conn, 64<<10)
	s := &session{run: r, framer: http2.NewFramer(out, in), streams: map[uint32]*stream{}, nextID: 1, window: defaultWindow, streamWindow: defaultWindow}
	s.framer.SetReuseFrames()
	s.decoder = hpack.NewDecoder(4096, s.onHeader)
	s.headers, s.laterHeaders = r.headerBlocks()
	_, err := io.WriteString(out, http2.ClientPreface)
	err = errors.Join(err,
		s.framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: receiveWindow}),
		s.framer.WriteWindowUpdate(0, receiveWindow-defaultWindow))
	for ; err == nil; err = s.readFrame() {
		if err := s.fill(); err != nil {
			return err
		}
		if s.outstanding == 0 && r.finished() {
			return nil
		}
		if in.Buffered() == 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
	return err
}

func (r *run) headerBlocks() (first, later []byte) {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	fields := [][2]string{{":method", "POST"}, {":scheme", scheme}, {":authority", r.Address}, {":path", r.Path}}
	if r.Protocol == HTTP2 {
		fields = append(fields, [2]string{"content-type", "application/json"})
	} else {
		fields = append(fields, [2]string{"content-type", "application/grpc"}, [2]string{"te", "trailers"})
	}
	if r.Key != "" {
		fields = append(fields, [2]string{"authorization", "Bearer " + r.Key})
	}
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	encode := func() []byte {
		block.Reset()
		for _, field := range fields {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]}) // a bytes.Buffer cannot fail
		}
		return bytes.Clone(block.Bytes())
	}
	return encode(), encode()
}

// fill sends requests, one after another, until this connection's share is in flight or flow control forbids more.
func (s *session) fill() error {
	for {
		if len(s.unsent) == 0 {
			if s.outstanding == s.InFlight/s.Connections || s.finished() {
				return nil
			}
			if err := s.startRequest(); err != nil {
				return err
			}
		}
		size := min(len(s.unsent), maxFrame, s.window, s.streamWindow-s.sending.spent)
		if size <= 0 {
			return nil
		}
		s.sending.spent += size
		s.window -= size
		if err := s.framer.WriteData(s.sending.id, s.Protocol != GRPCStream && size == len(s.unsent), s.unsent[:size]); err != nil {
			return err
		}
		s.unsent = s.unsent[size:]
	}
}

func (s *session) startRequest() error {
	if s.sending == nil || s.Protocol != GRPCStream {
		s.sending = &stream{id: s.nextID}
		s.streams[s.nextID] = s.sending
		s.nextID += 2
		if err := s.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: s.sending.id, BlockFragment: s.headers, EndHeaders: true}); err != nil {
			return err
		}
		s.headers = s.laterHeaders
	}
	request := s.take()
	if s.unsent = s.Requests[request]; s.Protocol != HTTP2 {
		s.scratch = append(binary.BigEndian.AppendUint32(append(s.scratch[:0], 0), uint32(len(s.unsent))), s.unsent...)
		s.unsent = s.scratch
	}
	s.sending.requests = append(s.sending.requests, request)
	s.outstanding++
	return nil
}

func (s *session) readFrame() error {
	frame, err := s.framer.ReadFrame()
	if err != nil {
		return err
	}
	st := s.streams[frame.Header().StreamID]
	switch f := frame.(type) {
	case *http2.HeadersFrame:
		s.grpcOK = false
		if _, err := s.decoder.Write(f.HeaderBlockFragment()); err != nil || s.failure != nil {
			return errors.Join(err, s.failure)
		}
		if f.StreamEnded() {
			return s.onEnd(st)
		}
	case *http2.DataFrame:
		return s.onData(st, f)
	case *http2.WindowUpdateFrame:
		if f.StreamID == 0 {
			s.window += int(f.Increment)
		} else if st != nil {
			st.spent -= int(f.Increment)
		}
	case *http2.SettingsFrame:
		if size, ok := f.Value(http2.SettingInitialWindowSize); ok {
			s.streamWindow = int(size)
		}
		if !f.IsAck() {
			return s.framer.WriteSettingsAck()
		}
	case *http2.PingFrame:
		return s.framer.WritePing(true, f.Data)
	case *http2.RSTStreamFrame:
		if st != nil {
			return fmt.Errorf("the server reset a stream: %v", f.ErrCode)
		}
	default:
		return fmt.Errorf("unexpected frame: %v", frame.Header())
	}
	return nil
}

func (s *session) onHeader(field hpack.HeaderField) {
	switch {
	case field.Name == "grpc-status" && field.Value == "0":
		s.grpcOK = true
	case field.Name == "grpc-status", field.Name == "grpc-message" && field.Value != "", field.Name == ":status" && field.Value != "200":
		s.failure = errors.Join(s.failure, fmt.Errorf("%s %q", field.Name, field.Value))
	}
}

func (s *session) onData(st *stream, f *http2.DataFrame) error {
	if st == nil {
		return errors.New("data on a stream that is not open")
	}
	if s.unacknowledged += f.Length; s.unacknowledged > receiveWindow/2 {
		err := s.framer.WriteWindowUpdate(0, s.unacknowledged)
		if s.Protocol == GRPCStream {
			err = errors.Join(err, s.framer.WriteWindowUpdate(st.id, s.unacknowledged))
		}
		if s.unacknowledged = 0; err != nil {
			return err
		}
	}
	st.received = append(st.received, f.Data()...)
	if f.StreamEnded() {
		return s.onEnd(st)
	}
	if s.Protocol == GRPCStream {
		return s.checkMessages(st)
	}
	return nil
}

// onEnd judges a finished stream. Only now does a unary call count as answered.
func (s *session) onEnd(st *stream) error {
	if st == nil || s.Protocol == GRPCStream {
		return errors.New("the server ended a stream out of turn")
	}
	delete(s.streams, st.id)
	if s.Protocol == HTTP2 {
		s.outstanding--
		return s.check(st.requests[0], st.received)
	}
	if err := s.checkMessages(st); err != nil {
		return err
	}
	if !s.grpcOK || len(st.requests) > 0 {
		return errors.New("a call ended without an answer and an OK status")
	}
	return nil
}

// checkMessages checks and drops the whole gRPC messages that a stream has received.
func (s *session) checkMessages(st *stream) error {
	rest := st.received
	for len(rest) >= grpcPrefix {
		end := grpcPrefix + int(binary.BigEndian.Uint32(rest[1:]))
		if len(rest) < end {
			break
		}
		if len(st.requests) == 0 {
			return errors.New("more answers than requests")
		}
		if err := s.check(st.requests[0], rest[grpcPrefix:end]); err != nil {
			return err
		}
		st.requests, rest = st.requests[1:], rest[end:]
		s.outstanding--
	}
	st.received = append(st.received[:0], rest...)
	return nil
}
