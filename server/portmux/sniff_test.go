package portmux

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// scriptedConn is a peer whose bytes are all known beforehand.
type scriptedConn struct {
	net.Conn
	in io.Reader
}

func (c scriptedConn) Read(p []byte) (int, error)     { return c.in.Read(p) }
func (scriptedConn) Write(p []byte) (int, error)      { return len(p), nil }
func (scriptedConn) SetDeadline(time.Time) error      { return nil }
func (scriptedConn) SetWriteDeadline(time.Time) error { return nil }

// frames spells a connection: s is SETTINGS, a its acknowledgement, p a ping, h headers and d data.
func frames(script, contentType string) string {
	out := bytes.NewBufferString(http2.ClientPreface)
	framer := http2.NewFramer(out, nil)
	for _, step := range script {
		switch step {
		case 's':
			_ = framer.WriteSettings()
		case 'a':
			_ = framer.WriteSettingsAck()
		case 'p':
			_ = framer.WritePing(false, [8]byte{})
		case 'd':
			_ = framer.WriteData(1, false, []byte("\x00\x00\x00\x04\x01\x00\x00\x00\x00")) // It looks like an acknowledgement.
		case 'h':
			var block bytes.Buffer
			_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: "content-type", Value: contentType})
			_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes()[:2]})
			_ = framer.WriteContinuation(1, true, block.Bytes()[2:])
		}
	}
	return out.String()
}

func TestSniffReplaysAllButWhatItAnswered(t *testing.T) {
	const grpc, web = "application/grpc", "application/grpc-web"
	for name, c := range map[string]struct {
		sent, want string
		isGRPC     bool
	}{
		"short HTTP/1": {"GET / HTTP/1.0\n\n", "GET / HTTP/1.0\n\n", false},
		"gRPC":         {frames("sapphda", grpc), frames("shda", grpc), true},
		"early ack":    {frames("sahdap", web), frames("shdap", web), false},
		"late ack":     {frames("shdpaad", web), frames("shdpad", web), false},
	} {
		for _, chunked := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			conn, isGRPC, err := sniff(scriptedConn{in: chunked(bytes.NewBufferString(c.sent))})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if got, _ := io.ReadAll(chunked(conn)); string(got) != c.want || isGRPC != c.isGRPC {
				t.Errorf("%s: got %q, gRPC %v; want %q", name, got, isGRPC, c.want)
			}
		}
	}
}

func TestSniffGivesUpOnAFlood(t *testing.T) {
	flood := frames(string(bytes.Repeat([]byte("s"), maxSniffedBytes/frameHeaderBytes))+"h", "text/plain")
	if _, _, err := sniff(scriptedConn{in: bytes.NewBufferString(flood)}); err == nil {
		t.Error("the flood was held")
	}
}
