package approvals

import (
	"sync"
	"time"
)

const (
	maxRecent       = 4096 // holds in each of two generations
	maxRecentWeight = 4 << 10
	recentFor       = time.Minute // a generation's time
)

// recent has the live holds that this replica saw lately, which mostly saves
// the read before a commit. Nothing is decided by it alone: it may be stale.
type recent struct {
	mu         sync.Mutex
	young, old map[string]*hold
	turned     time.Time
}

func (r *recent) get(id string) *hold {
	r.mu.Lock()
	defer r.mu.Unlock()
	if h := r.young[id]; h != nil {
		return h
	}
	return r.old[id]
}

// note takes a hold as it is stored, with its version.
func (r *recent) note(h *hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.old, h.ID)
	delete(r.young, h.ID)
	if h.State.Finished() || h.weight > maxRecentWeight {
		return
	}
	if r.young == nil || len(r.young) >= maxRecent {
		r.turn()
	}
	r.young[h.ID] = h
}

// age keeps the arguments of holds that finished elsewhere from staying in memory.
func (r *recent) age() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.turned) >= recentFor {
		r.turn()
	}
}

func (r *recent) turn() { r.young, r.old, r.turned = map[string]*hold{}, r.young, time.Now() }
