package replay

import (
	"crypto/sha256"
	"hash/maphash"
	"math"
	"time"

	"github.com/toolgate/toolgate/engine"
)

// maxRemembered is how many holds a recent keeps at least, in about 10 MiB.
const maxRemembered = 100_000

// recent is a map that forgets its oldest keys.
type recent[Value any] struct{ young, old map[uint64]Value }

func (r *recent[Value]) get(key uint64) (Value, bool) {
	value, ok := r.young[key]
	if !ok {
		value, ok = r.old[key]
	}
	return value, ok
}

func (r *recent[Value]) put(key uint64, value Value) {
	if r.young == nil || len(r.young) >= maxRemembered {
		r.young, r.old = map[uint64]Value{}, r.young
	}
	r.young[key] = value
}

var seed = maphash.MakeSeed()

// holds follows the holds of the record, and those that the candidate would open.
type holds struct {
	recorded recent[heldAs]
	// expiry is in Unix seconds.
	expiry recent[int64]
}

// heldAs is what the candidate made of the first call of a recorded hold. The ttl is 0 unless it held it too.
type heldAs struct{ ttl time.Duration }

// firstOf reports whether an earlier call had this one's recorded hold.
func (h *holds) firstOf(c *Call) (heldAs, bool) {
	if c.ApprovalID == "" {
		return heldAs{}, false
	}
	return h.recorded.get(maphash.String(seed, c.ApprovalID))
}

func (h *holds) noteFirst(c *Call, after outcome) {
	if c.ApprovalID != "" {
		h.recorded.put(maphash.String(seed, c.ApprovalID), heldAs{after.ttl})
	}
}

// open reports whether the call needs a new hold, as it does unless an identical one is pending.
func (h *holds) open(c *Call, ttl time.Duration) bool {
	key := holdKey(c)
	if expiry, ok := h.expiry.get(key); ok && c.Time.Unix() < expiry {
		return false
	}
	h.expiry.put(key, c.Time.Add(ttl).Unix())
	return true
}

// spend ends the call's hold, so that the same call again needs another.
func (h *holds) spend(c *Call) { h.expiry.put(holdKey(c), math.MinInt64) }

func holdKey(c *Call) uint64 {
	identity := struct {
		key, agent, run, tool, approval string
		arguments                       [32]byte
	}{key: c.KeyID, agent: c.AgentID, run: c.RunID, tool: c.Tool}
	var whole bool
	if identity.arguments, whole = engine.ArgumentsDigest(c.Arguments); !whole { // All that is left of cut arguments tells them apart.
		identity.arguments = sha256.Sum256([]byte(c.Arguments))
	}
	if c.Hidden != (engine.Hidden{}) { // The recorded hold tells apart calls that were masked alike.
		identity.approval = c.ApprovalID
	}
	return maphash.Comparable(seed, identity)
}
