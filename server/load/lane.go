package load

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
)

const (
	// maxWait bounds the wait for room, and then the wait for a turn to be decided.
	// With no limit on the memory, a queue is more likely a slow machine or link than a flood.
	maxWait, maxWaitUnlimited = 5 * time.Second, 30 * time.Second
	// maxWaiting bounds the calls that wait for room in a lane. Each holds its flow-control window.
	maxWaiting = 128

	// SendTimeout bounds the sending of a message.
	SendTimeout = time.Minute
	// While others want its room, a message's connection must keep the pace for that in each of so many steps.
	// A faster pace would cut off all the callers that share a slow link, and let none through.
	sendSteps = 40
)

// lane is the allowance for messages of one range of sizes, counted in their bytes.
type lane struct {
	// room is for those in hand, from their first byte to their answer, and work for those being decided.
	room, work         *semaphore.Weighted
	roomSize, workSize int64
	waiting            atomic.Int32
}

func newLane(room, work int64) *lane {
	return &lane{room: semaphore.NewWeighted(room), work: semaphore.NewWeighted(work), roomSize: room, workSize: work}
}

// ticket is what one message has of a lane. One that is larger than the lane has all of it.
type ticket struct {
	lane       *lane
	room, work int64
}

func (t *ticket) release() {
	if t != nil {
		t.lane.room.Release(t.room)
		t.lane.work.Release(t.work)
	}
}

// reserve waits for room for a message.
func (g *Gate) reserve(ctx context.Context, size int) (*ticket, error) {
	if err := g.checkMemory(); err != nil {
		return nil, err
	}
	l := g.large
	if size <= mediumBytes {
		l = g.medium
	}
	if g.relief.tight.Load() { // Whatever fills the memory may stay, so messages go on, one at a time.
		return g.enter(ctx, l, l.roomSize)
	}
	return g.enter(ctx, l, int64(size))
}

func (g *Gate) enter(ctx context.Context, l *lane, size int64) (*ticket, error) {
	t := &ticket{lane: l, room: min(size, l.roomSize)}
	if l.room.TryAcquire(t.room) {
		return t, nil
	}
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > maxWaiting {
		g.note(causeBusy)
		return nil, errBusy
	}
	if err := g.await(ctx, l.room, t.room); err != nil {
		return nil, err
	}
	return t, nil
}

// start waits for the turn of a message that has arrived, and gives back the room that it turned out not to need.
func (g *Gate) start(ctx context.Context, t *ticket, size int) error {
	if spare := t.room - int64(size); spare > 0 {
		t.lane.room.Release(spare)
		t.room -= spare
	}
	work := min(int64(size), t.lane.workSize)
	if !t.lane.work.TryAcquire(work) {
		if err := g.await(ctx, t.lane.work, work); err != nil {
			return err
		}
	}
	t.work = work
	return nil
}

func (g *Gate) await(ctx context.Context, allowance *semaphore.Weighted, size int64) error {
	patience, cancel := context.WithTimeout(ctx, g.patience)
	defer cancel()
	switch {
	case allowance.Acquire(patience, size) == nil:
		return nil
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	}
	g.note(causeBusy)
	return errBusy
}

// arrive runs read, and gives up on a slow sender. The read must then end when the call does.
func (c *Call) arrive(l *lane, size int, read func() (mem.Buffer, error)) (mem.Buffer, error) {
	var message mem.Buffer
	done, before := make(chan error, 1), c.conn.received.Load()
	go func() {
		var err error
		message, err = read()
		done <- err
	}()
	steps := time.NewTicker(SendTimeout / sendSteps)
	defer steps.Stop()
	for range sendSteps {
		select {
		case err := <-done:
			return message, err
		case <-steps.C:
		}
		received := c.conn.received.Load()
		if received-before < int64(size/sendSteps) && l.waiting.Load() > 0 && len(done) == 0 && c.gate.relief.pause.Load() == nil {
			break
		}
		before = received
	}
	c.gate.note(causeSlow)
	return nil, errSlow
}
