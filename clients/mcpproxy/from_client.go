package mcpproxy

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/internal/strictjson"
)

const cancelledMethod = "notifications/cancelled"

// message is a client's message on its way to the server.
type message struct {
	mcpmessage.Message
	// line is what to send. Once a call is sanitized, it differs from what Message was read from.
	line    []byte
	arrived time.Time
	// request is nil for a notification or a response.
	request *request
}

// cancels returns the id of the request that the message cancels, or nil.
func (m *message) cancels() []byte {
	if m.Method != cancelledMethod || m.request != nil {
		return nil
	}
	return asID(m.Params.Object().Get("requestId"))
}

var errTooLong = fmt.Errorf("it is over %d MiB", maxMessage>>20)

// readClient never waits for a decision, so a cancellation takes effect at once.
func (p *proxy) readClient(input io.Reader) {
	defer close(p.queue)
	readLines(input, func(line []byte, tooLong *outline) bool {
		if tooLong != nil {
			p.refuseUnread(tooLong, mcpmessage.CodeInvalidRequest, errTooLong)
		} else {
			p.admit(line, nil)
		}
		return p.life.Err() == nil
	})
}

func (p *proxy) admit(line []byte, from *batch) {
	doc, code := strictjson.Read(line), mcpmessage.CodeInvalidRequest
	if doc.Err() != nil {
		code = mcpmessage.CodeParseError
	}
	read, err := mcpmessage.FromDocument(doc)
	m := &message{Message: read, line: line, arrived: time.Now()}
	hasID := m.ID != nil && string(m.ID) != "null"
	switch {
	case err != nil:
		p.refuseUnread(outlineOf(line), code, err)
	case m.Kind == mcpmessage.Batch:
		gathered := &batch{owed: 1}
		for item := range doc.Root().Items() {
			p.admit(item.Raw(), gathered)
		}
		p.gather(gathered, nil)
	case m.Kind == mcpmessage.ToolCall && m.ID == nil:
		p.Logger.Warn("dropped a tools/call that has no id", "tool", m.Call.Name)
	case m.Kind == mcpmessage.ToolCall && !hasID:
		from.expect()
		p.reply(from, refusal(nil, mcpmessage.CodeInvalidRequest, "the id of a tools/call may not be null"))
	case m.Kind != mcpmessage.Response && hasID:
		from.expect()
		m.request = &request{id: bytes.Clone(m.ID), isList: m.Kind == mcpmessage.ToolList, batch: from}
		if err := p.requests.add(p.life, m.request); err != nil {
			p.reply(from, refusal(m.ID, mcpmessage.CodeInvalidRequest, err.Error()))
			return
		}
		p.enqueue(m)
	case !p.cancelHere(m):
		p.enqueue(m)
	}
}

// cancelHere acts on a cancellation, and reports whether its request never reached the server.
func (p *proxy) cancelHere(m *message) bool {
	id := m.cancels()
	if id == nil {
		return false
	}
	request, sent := p.requests.removeCancelled(id)
	if request != nil {
		p.answer(request, nil)
	}
	return request != nil && !sent
}

func (p *proxy) refuseUnread(message *outline, code int, why error) {
	p.Logger.Warn("refused a message from the client", "why", why)
	id, isResponse := message.identify()
	if !isResponse || id == nil {
		p.toClient(refusal(id, code, why.Error()))
		return
	}
	// The id is the server's, which would wait for ever. The client may be using the same id.
	p.toClient(refusal(nil, code, why.Error()))
	p.admit(refusal(id, mcpmessage.CodeInternalError, why.Error()), nil)
}

func refusal(id []byte, code int, why string) []byte {
	return mcpmessage.ProtocolError(id, code, "Toolgate did not pass this message on: "+why+".")
}

func internalError(id []byte, text string) []byte {
	return mcpmessage.ProtocolError(id, mcpmessage.CodeInternalError, text)
}

func (p *proxy) enqueue(m *message) {
	if p.room.Acquire(p.life, int64(len(m.line))) != nil {
		return
	}
	select {
	case p.queue <- m:
	case <-p.life.Done():
	}
}

// workQueue sends the client's messages on in order. Only a held call is overtaken:
// it keeps this goroutine, and another takes over the queue.
func (p *proxy) workQueue() {
	for handedOver := false; !handedOver; {
		var m *message
		select {
		case <-p.life.Done():
		case m = <-p.queue:
		}
		if m == nil {
			p.clientLeft()
			return
		}
		p.room.Release(int64(len(m.line)))
		if m.Kind != mcpmessage.ToolCall {
			p.toServer(m)
			continue
		}
		p.call(m, func() {
			handedOver = true
			p.workers.Go(p.workQueue)
		})
	}
}
