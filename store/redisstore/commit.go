package redisstore

import (
	"context"
	"encoding/binary"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/store"
)

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	if err := tx.Validate(); err != nil {
		return store.Absent, err
	}
	version := store.NewVersion()
	receipt := s.receipts.take()
	reply, err := s.run(ctx, s.commitCall(tx, version, receipt))
	s.receipts.release(receipt)
	if err != nil {
		return store.Absent, err
	}
	switch reply.status {
	case statusConflict:
		return store.Absent, reply.conflict(len(tx.Checks))
	case statusReplicated:
		s.awaitReplica(ctx)
	}
	return version, nil
}

func (r reply) conflict(checks int) error {
	snapshot, err := r.snapshot(checks)
	if err != nil {
		return err
	}
	conflict := &store.Conflict{Snapshot: snapshot}
	for _, value := range r.values[checks:] {
		conflict.Counters = append(conflict.Counters, integer(value))
	}
	return conflict
}

// commitCall lays a transaction out as script.lua reads it.
func (s *Store) commitCall(tx *store.Tx, version store.Version, receipt receipt) *call {
	steps := len(tx.Checks) + len(tx.Adds) + len(tx.Writes)
	c := s.newCall("commit", 1+steps, 5+5*steps)
	var before any = ""
	if !tx.Before.IsZero() {
		before = tx.Before.UnixMicro()
	}
	c.keys = append(c.keys, receipt.key)
	c.args = append(c.args, receipt.number, tx.Epoch, before, len(tx.Checks), len(tx.Adds))
	for _, check := range tx.Checks {
		c.keys = append(c.keys, s.prefix+recordKeys+check.Key)
		c.args = append(c.args, versioned(check.Version, nil))
	}
	for _, add := range tx.Adds {
		c.keys = append(c.keys, s.prefix+counterKeys+add.Counter)
		c.args = append(c.args, add.Delta, add.Max)
	}
	for i := range tx.Writes {
		w := &tx.Writes[i]
		c.keys = append(c.keys, s.prefix+c.write(w, version)+w.Name)
	}
	return c
}

// write adds the arguments of a write, and returns the kind of key that it is for.
func (c *call) write(w *store.Write, version store.Version) string {
	switch w.Op {
	case store.OpPut:
		if w.TTL == 0 {
			c.args = append(c.args, "SET", 1, versioned(version, w.Value))
		} else {
			c.args = append(c.args, "SET", 3, versioned(version, w.Value), "PX", w.TTL.Milliseconds()+1)
		}
		return recordKeys
	case store.OpDelete:
		c.args = append(c.args, "DEL", 0)
		return recordKeys
	case store.OpIndex:
		c.args = append(c.args, "ZADD", 2*len(w.Members))
		for _, member := range w.Members {
			c.args = append(c.args, "0", member) // equal scores sort by bytes
		}
		return indexKeys
	case store.OpUnindex:
		c.args = append(c.args, "ZREM", len(w.Members))
		for _, member := range w.Members {
			c.args = append(c.args, member)
		}
		return indexKeys
	default:
		c.args = append(c.args, "XADD", 2, w.Keep, w.Value)
		return logKeys
	}
}

func versioned(version store.Version, value []byte) []byte {
	if version == store.Absent {
		return nil
	}
	return append(binary.BigEndian.AppendUint64(nil, uint64(version)), value...)
}

// replicaWait bounds what a lagging replica adds to each write.
const replicaWait = 500 * time.Millisecond

// awaitReplica holds the acknowledgement of a commit until a replica has it,
// so that a failover keeps it. WAIT covers only the writes of its own
// connection, hence the barrier, which replicates after the commit. A failure
// is not reported: the commit has happened, and a new epoch marks any loss.
func (s *Store) awaitReplica(ctx context.Context) {
	_ = s.guard(ctx, replicaWait, func(ctx context.Context) error {
		primary, err := s.primary(ctx)
		if err != nil {
			return err
		}
		_, err = primary.Pipelined(ctx, func(pipe redis.Pipeliner) error {
			pipe.Set(ctx, s.prefix+barrierKey, "", 0)
			pipe.Do(ctx, "WAIT", 1, min(replicaWait, s.timeout/2).Milliseconds()+1)
			return nil
		})
		return err
	})
}

// receipt lets the script know a commit that go-redis sends again because its
// reply was lost. Each key serves one commit at a time, with rising numbers, so
// Redis holds as many receipts as there were commits in flight at once.
type receipt struct {
	key    string
	number uint64
}

type receipts struct {
	prefix string
	mu     sync.Mutex
	made   int
	free   []receipt
}

func (r *receipts) take() receipt {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.free) == 0 {
		r.made++
		return receipt{r.prefix + strconv.Itoa(r.made), 1}
	}
	last := r.free[len(r.free)-1]
	r.free = r.free[:len(r.free)-1]
	return receipt{last.key, last.number + 1}
}

func (r *receipts) release(used receipt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.free = append(r.free, used)
}
