package portmux

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"testing/iotest"
)

// source is a connection that counts the reads of it.
type source struct {
	net.Conn
	from  io.Reader
	reads int
}

func (s *source) Read(p []byte) (int, error) {
	s.reads++
	return s.from.Read(p)
}

func TestTheBufferGrowsOnlyUnderLoad(t *testing.T) {
	sent := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	for name, c := range map[string]struct {
		from           io.Reader
		size, maxReads int
	}{
		"a flood":                 {bytes.NewReader(sent[100:]), maxBufferBytes, 40},
		"a flood that ends early": {iotest.DataErrReader(bytes.NewReader(sent[100:])), 4 * minBufferBytes, 1100},
		"a trickle":               {iotest.OneByteReader(bytes.NewReader(sent[100:])), minBufferBytes, len(sent)},
	} {
		raw := &source{from: c.from}
		conn := &bufferedConn{replayConn: &replayConn{Conn: raw, pending: sent[:100]}}
		var got bytes.Buffer
		_, err := io.CopyBuffer(struct{ io.Writer }{&got}, conn, make([]byte, frameHeaderBytes))
		if err != nil || !bytes.Equal(got.Bytes(), sent) || len(conn.buffer) != c.size || raw.reads > c.maxReads {
			t.Errorf("%s: got %d bytes and %v, in %d reads with a buffer of %d", name, got.Len(), err, raw.reads, len(conn.buffer))
		}
	}
}
