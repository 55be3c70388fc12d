package redisstore

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unsafe"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/store"
)

//go:embed script.lua
var scriptSource string

var script = redis.NewScript(scriptSource)

// The statuses of script.lua.
const (
	statusDone = iota
	statusReplicated
	statusConflict
	statusFormat
)

// versionSize is the length of the version with which a stored record starts.
const versionSize = 8

var errReply = errors.New("redis holds a value that Toolgate did not write")

// call is the KEYS and ARGV of one run of the script.
type call struct {
	keys []string
	args []any
}

func (s *Store) newCall(mode string, keys, args int) *call {
	return &call{
		keys: append(make([]string, 0, 1+keys), s.prefix+formatKey),
		args: append(make([]any, 0, 2+args), mode, store.Format),
	}
}

type reply struct {
	status int64
	stamp  store.Stamp
	values []any // strings, and nil for what is absent
}

func (s *Store) run(ctx context.Context, c *call) (reply, error) {
	var fields []any
	sent := time.Now()
	err := s.guard(ctx, 0, func(ctx context.Context) (err error) {
		fields, err = script.Run(ctx, s.client, c.keys, c.args...).Slice()
		return err
	})
	if err != nil {
		return reply{}, err
	}
	if len(fields) < 4 {
		return reply{}, store.Unavailable(errReply)
	}
	r := reply{values: fields[4:]}
	r.status, _ = fields[0].(int64)
	r.stamp.Time = time.Unix(integer(fields[1]), integer(fields[2])*1000)
	r.stamp.Epoch, _ = fields[3].(string)
	if r.status == statusFormat {
		return reply{}, store.CheckFormat(fmt.Sprint(r.values[0]))
	}
	s.clock.observe(r.stamp, sent, time.Now())
	return r, nil
}

// snapshot reads the first n values as records. They take over the memory of the reply, which nothing else has.
func (r reply) snapshot(n int) (store.Snapshot, error) {
	records := make([]store.Record, n)
	for i, value := range r.values[:n] {
		text, found := value.(string)
		if !found {
			continue
		}
		var err error
		if records[i], err = parseRecord(unsafe.Slice(unsafe.StringData(text), len(text))); err != nil {
			return store.Snapshot{}, store.Unavailable(err)
		}
	}
	return store.Snapshot{Stamp: r.stamp, Records: records}, nil
}

func parseRecord(stored []byte) (store.Record, error) {
	if len(stored) < versionSize {
		return store.Record{}, errReply
	}
	return store.Record{Version: store.Version(binary.BigEndian.Uint64(stored)), Value: stored[versionSize:]}, nil
}

// integer reads a number that Redis wrote. An absent one is 0.
func integer(value any) int64 {
	text, _ := value.(string)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
