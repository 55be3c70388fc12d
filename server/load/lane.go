package load

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/status"
)

const (
	// maxWait bounds the wait for room, and then the wait for a turn to be decided.
	maxWait = 3 * time.Second
	// maxWaiting bounds the calls that wait for room in a lane. Each holds its flow-control window.
	maxWaiting = 128

	// While others want its room, a message must arrive within sendGrace, and a second more for each sendRate bytes.
	sendGrace = 1500 * time.Millisecond
	sendRate  = 4 << 20
	// SendTimeout bounds the sending of a message at any time.
	SendTimeout = time.Minute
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
func (c *Call) reserve(ctx context.Context, size int) (*ticket, error) {
	if err := c.gate.CheckMemory(); err != nil {
		return nil, err
	}
	if size <= mediumBytes {
		return c.enter(ctx, c.gate.medium, int64(size))
	}
	return c.enter(ctx, c.gate.large, int64(size))
}

func (c *Call) enter(ctx context.Context, l *lane, size int64) (*ticket, error) {
	t := &ticket{lane: l, room: min(size, l.roomSize)}
	if l.room.TryAcquire(t.room) {
		return t, nil
	}
	inLane, onConn := l.waiting.Add(1), c.conn.waiting.Add(1)
	defer l.waiting.Add(-1)
	defer c.conn.waiting.Add(-1)
	if inLane > maxWaiting || c.MaxWaiting > 0 && onConn > c.MaxWaiting {
		c.gate.note(causeBusy)
		return nil, errBusy
	}
	if err := c.gate.await(ctx, l.room, t.room); err != nil {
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
	patience, cancel := context.WithTimeout(ctx, maxWait)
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
func arrive[T any](g *Gate, t *ticket, read func() (T, error)) (T, error) {
	var message, none T
	done := make(chan error, 1)
	go func() {
		var err error
		message, err = read()
		done <- err
	}()
	began := time.Now()
	due := time.NewTimer(sendGrace + time.Duration(t.room)*time.Second/sendRate)
	defer due.Stop()
	for {
		select {
		case err := <-done:
			return message, err
		case <-due.C:
			if t.lane.waiting.Load() > 0 || time.Since(began) > SendTimeout {
				g.note(causeSlow)
				return none, errSlow
			}
			due.Reset(maxWait / 10)
		}
	}
}
