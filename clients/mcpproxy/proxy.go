// Package mcpproxy stands between an MCP client on stdio and an MCP server. It
// decides each tools/call, hides denied tools from tools/list, and passes every
// other message on as it was written, in order.
package mcpproxy

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	toolgate "github.com/toolgate/toolgate/clients/go"
)

const (
	// maxMessage bounds one message, in either direction.
	maxMessage = 64 << 20
	// maxQueued bounds the messages that wait their turn. Past it, or past maxMessage bytes of them, reading pauses.
	maxQueued = 256
)

// drainTime is how long the server has, once the client's input has ended, to take each message and then for its last answers.
var drainTime = 10 * time.Second

// Config is what a proxy stands on.
type Config struct {
	// Name goes before each tool's name, with a dot, to make its name in the policy.
	Name string
	Gate *toolgate.Gate
	// Scope goes with every decision.
	Scope  toolgate.Scope
	Server Server
	// Logger is given what the peers wrote, whole and unmasked: see [NewLogger].
	Logger *slog.Logger
}

// Server is the MCP server behind a proxy: a [Command] or a [Remote].
type Server interface {
	// connect passes each of the server's messages to receive, which may keep it.
	connect(receive func(line []byte), logger *slog.Logger) (connection, error)
}

type connection interface {
	// send returns once a later message can no longer overtake this one. Calls do not overlap.
	send(*message)
	// ended is closed when the server can send no more.
	ended() <-chan struct{}
	// closeInput says that nothing more will be sent.
	closeInput()
	// close ends the server or the session. Its error is for a server that had failed by itself.
	close() error
}

type proxy struct {
	Config
	// life ends when the proxy stops; attended ends earlier, when the client's input does.
	life, attended   context.Context
	stop, clientLeft context.CancelFunc

	requests *requests
	queue    chan *message
	room     *semaphore.Weighted
	// workers is the goroutine that works the queue, and those of held calls.
	workers sync.WaitGroup
	// holdRoom bounds the held calls.
	holdRoom *semaphore.Weighted
	grants   grants
	outage   outage

	drainTime time.Duration
	// sends is odd while a message is being sent.
	sends    atomic.Uint64
	sending  sync.Mutex
	upstream connection
	writing  sync.Mutex
	output   io.Writer
}

// Run relays between a client's input and output and the server, until the input,
// the server or ctx ends. It may leave a read of input or a write of output blocked.
func Run(ctx context.Context, config Config, input io.Reader, output io.Writer) (err error) {
	p := &proxy{
		Config: config, output: output, requests: newRequests(), drainTime: drainTime,
		queue: make(chan *message, maxQueued), room: semaphore.NewWeighted(maxMessage), holdRoom: semaphore.NewWeighted(maxHeldBytes),
	}
	p.life, p.stop = context.WithCancel(ctx)
	defer p.stop()
	p.attended, p.clientLeft = context.WithCancel(p.life)
	if p.upstream, err = config.Server.connect(p.fromServer, config.Logger); err != nil {
		return err
	}

	go func() {
		p.readClient(input)
		p.stopIfStuck()
	}()
	p.workers.Go(p.workQueue)
	go func() {
		p.workers.Wait()
		p.drain()
	}()
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		<-p.upstream.ended()
		for _, request := range p.requests.removeAll() {
			p.answer(request, internalError(request.id, "The MCP server ended before it answered."))
		}
		p.stop()
	}()
	<-p.life.Done()
	err = p.upstream.close()
	closedWithin(answered, grace)
	return err
}

// stopIfStuck keeps a server that has stopped reading from outliving a client that has gone.
func (p *proxy) stopIfStuck() {
	for {
		before := p.sends.Load()
		if closedWithin(p.life.Done(), p.drainTime) {
			return
		}
		if before%2 == 1 && p.sends.Load() == before {
			p.stop()
		}
	}
}

// drain lets the answers that are due arrive, as they would for a client that closed the server's own input.
func (p *proxy) drain() {
	p.upstream.closeInput()
	select {
	case <-p.requests.settled():
	case <-time.After(p.drainTime):
	case <-p.life.Done():
	}
	p.stop()
}

// toClient writes one line. It may use the line's spare capacity.
func (p *proxy) toClient(line []byte) {
	p.writing.Lock()
	defer p.writing.Unlock()
	if _, err := p.output.Write(append(line, '\n')); err != nil {
		p.stop()
	}
}

// toServer sends a message, unless it is a request that has been cancelled.
// The lock keeps a later cancellation from overtaking its request.
func (p *proxy) toServer(m *message) {
	p.sending.Lock()
	defer p.sending.Unlock()
	if m.request == nil || p.requests.markSent(m.request) {
		p.sends.Add(1)
		p.upstream.send(m)
		p.sends.Add(1)
	}
}
