package redisstore

import (
	"sync"
	"time"

	"github.com/toolgate/toolgate/store"
)

// clock follows the clock of Redis from the stamps in its replies.
type clock struct {
	mu       sync.Mutex
	stamp    store.Stamp
	received time.Time
}

func (c *clock) at(local time.Time) time.Time { return c.stamp.Time.Add(local.Sub(c.received)) }

func (c *clock) now() store.Stamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	return store.Stamp{Time: c.at(time.Now()), Epoch: c.stamp.Epoch}
}

// observe takes a stamp that was made between two local times. The estimate
// stays if it fits them, so that a reply that was slow does not turn it back.
func (c *clock) observe(stamp store.Stamp, sent, received time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp.Epoch != c.stamp.Epoch || c.at(sent).After(stamp.Time) || c.at(received).Before(stamp.Time) {
		c.stamp, c.received = stamp, received
	}
}
