package budgets

import (
	"sync"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

const (
	recentBytes = 16 << 20 // in each of two generations
	entryBytes  = 160      // what a map spends on an entry, with room for a value's spare capacity
)

// recent has the buckets that this replica saw lately, which saves the read
// before a commit. Nothing is decided by it alone: it may be stale.
type recent struct {
	mu         sync.Mutex
	young, old map[engine.BucketID]store.Record
	bytes      int // of young
}

// guess returns what is probably stored. Most buckets that are not known are new.
func (r *recent) guess(id engine.BucketID, now time.Time) store.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	record, ok := r.young[id]
	if !ok {
		record = r.old[id]
	}
	if h, _ := readHeader(record.Value); !h.expiry.After(now) {
		return store.Record{}
	}
	return record
}

func (r *recent) note(buckets []*bucket) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, b := range buckets {
		if earlier, ok := r.young[b.id]; ok {
			r.bytes -= entryBytes + len(earlier.Value)
			delete(r.young, b.id)
		} else {
			delete(r.old, b.id)
		}
		if b.record.Version == store.Absent {
			continue
		}
		if r.young == nil || r.bytes >= recentBytes {
			r.young, r.old, r.bytes = map[engine.BucketID]store.Record{}, r.young, 0
		}
		r.young[b.id] = b.record
		r.bytes += entryBytes + len(b.record.Value)
	}
}
