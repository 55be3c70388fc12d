package mcpproxy

import (
	"bytes"
	"slices"
	"sync"
)

// batch gathers the answers to a JSON-RPC batch. Its messages are checked and sent
// one by one, so the server never sees a batch.
type batch struct {
	mu sync.Mutex
	// owed counts the answers to come, and one more until the whole batch has been read.
	owed    int
	answers [][]byte
	size    int
}

// expect does nothing on a nil batch.
func (b *batch) expect() {
	if b != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.owed++
	}
}

// answer ends a request that has been removed. A cancelled one has no line.
func (p *proxy) answer(r *request, line []byte) {
	p.reply(r.batch, line)
	p.requests.done()
}

func (p *proxy) reply(to *batch, line []byte) {
	if to != nil {
		p.gather(to, line)
	} else if line != nil {
		p.toClient(line)
	}
}

// gather takes one answer, which may be nil, and writes them all after the last.
func (p *proxy) gather(b *batch, line []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if line != nil {
		if b.size+len(line) > maxMessage {
			id, _ := outlineOf(line).identify()
			line = internalError(id, "Toolgate dropped this answer, since the answers to the batch are too large together.")
		}
		b.answers, b.size = append(b.answers, line), b.size+len(line)
	}
	if b.owed--; b.owed == 0 && len(b.answers) > 0 {
		p.toClient(slices.Concat([]byte("["), bytes.Join(b.answers, []byte(",")), []byte("]")))
	}
}
