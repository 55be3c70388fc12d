package approvals

import (
	"encoding/binary"
	"time"

	"github.com/toolgate/toolgate/store"
)

// What holds keep in the store, besides the records and counters named below.
const (
	// holdIndex has every ordering of holds, so that one write changes them all.
	// A member is the prefix of a section and then a position.
	holdIndex  = "holds"
	dueSection = "d"
	// changeLog has an entry for each step of each hold.
	changeLog = "holds"
	// epochKey records the last epoch that has no approval left from an earlier one.
	epochKey = "holds:epoch"
)

func holdKey(id string) string { return "hold:" + id }

// callKey names the record with the id of the hold that answers for a call.
func callKey(digest string) string { return "call:" + digest }

// section is the prefix under which the holds that v sees in a state are ordered by creation.
func section(v Viewer, state State) string {
	if v.Reviewer {
		return "s" + string(rune(state))
	}
	return "o" + string(rune(state)) + v.Owner + "\x00"
}

// A position is a time, a hold's id and its weight. The weight lets a reader
// bound its memory before it fetches any record.
type position string

const (
	timeSize     = 8
	positionSize = timeSize + idSize + 4
)

func timeBytes(t time.Time) []byte {
	return binary.BigEndian.AppendUint64(make([]byte, 0, positionSize), uint64(t.UnixMicro()))
}

func (h *hold) position(t time.Time) string {
	return string(binary.BigEndian.AppendUint32(append(timeBytes(t), h.ID...), uint32(h.weight)))
}

func positionOf(member string) position { return position(member[len(member)-positionSize:]) }

func (p position) id() string { return string(p[timeSize : timeSize+idSize]) }

func (p position) weight() int { return int(binary.BigEndian.Uint32([]byte(p[timeSize+idSize:]))) }

func (h *hold) members() []string {
	created := h.position(h.CreatedAt)
	members := append(make([]string, 0, 3), dueSection+h.position(h.due()), section(Viewer{Reviewer: true}, h.State)+created)
	if h.Owner != "" {
		members = append(members, section(Viewer{Owner: h.Owner}, h.State)+created)
	}
	return members
}

func newTx(epoch string) *store.Tx {
	return &store.Tx{Epoch: epoch, Writes: make([]store.Write, 0, 5)}
}

// move adds to tx all that follows from a hold's step. A new hold comes from nil.
// The step of an existing hold starts with a removal, which a full store accepts.
func (s *Service) move(tx *store.Tx, from, to *hold, now time.Time) {
	if from == to {
		return
	}
	switch {
	case from == nil:
		countPending(tx, to, 1, MaxPending, MaxPendingBytes)
		tx.Put(callKey(to.call), []byte(to.ID), 0)
	case from.State == Pending:
		countPending(tx, from, -1, store.MaxCounter, store.MaxCounter)
	case to.State == Pending:
		countPending(tx, to, 1, store.MaxCounter, store.MaxCounter)
	}
	if from != nil {
		tx.Unindex(holdIndex, from.members()...)
	}
	tx.Index(holdIndex, to.members()...)
	tx.Put(holdKey(to.ID), to.encode(), 0)
	tx.Append(changeLog, to.forLog().encode(), s.keep)
	if to.State == Rejected {
		tx.Put(callKey(to.call), []byte(to.ID), to.ExpiresAt.Sub(now))
	} else if to.State.Finished() {
		tx.Delete(callKey(to.call))
	}
	if s.outbox != nil && to.State != Used {
		a := to.maskedApproval()
		a.Tool, a.AgentID, a.RunID, a.Reason, a.Comment = s.mask(a.Tool), s.mask(a.AgentID), s.mask(a.RunID), s.mask(a.Reason), s.mask(a.Comment)
		s.outbox.Add(tx, Event{Time: now, Approval: a})
	}
}

func countPending(tx *store.Tx, h *hold, sign, maxHolds, maxBytes int64) {
	add(tx, "pending:"+h.Owner, sign, maxHolds)
	add(tx, "pending-bytes:"+h.Owner, sign*int64(h.size), maxBytes)
}

// add merges the additions to one counter, as the store demands.
func add(tx *store.Tx, counter string, delta, limit int64) {
	for i := range tx.Adds {
		if earlier := &tx.Adds[i]; earlier.Counter == counter {
			earlier.Delta += delta
			earlier.Max = min(earlier.Max, limit)
			return
		}
	}
	tx.Add(counter, delta, limit)
}

// maxLoggedArguments keeps the log small. Watchers fetch longer arguments from the record.
const maxLoggedArguments = 1 << 10

// forLog leaves out all that must not outlast the hold: the token, and arguments that masking would change.
func (h *hold) forLog() *hold {
	entry := &hold{Approval: h.Approval, revision: h.revision}
	if h.masked != "" || len(h.Arguments) > maxLoggedArguments {
		entry.Arguments = ""
	}
	return entry
}
