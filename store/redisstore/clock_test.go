package redisstore

import (
	"testing"
	"time"

	"github.com/toolgate/toolgate/store"
)

func TestTheClockFollowsRedisButNotSlowReplies(t *testing.T) {
	var c clock
	for _, reply := range []struct {
		name                        string
		sent, stamp, received, want int64
	}{
		{"the first", 0, 100, 2, 100},
		{"a slow one", 10, 110, 50, 148},
		{"a quick one", 60, 160, 61, 160},
		{"after Redis's clock was set back", 70, 20, 71, 20},
	} {
		received := time.Unix(reply.received, 0)
		c.observe(store.Stamp{Time: time.Unix(reply.stamp, 0), Epoch: "e"}, time.Unix(reply.sent, 0), received)
		if got := c.at(received).Unix(); got != reply.want {
			t.Errorf("%s: got %d, want %d", reply.name, got, reply.want)
		}
	}
}
