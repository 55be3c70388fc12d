package approvals

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"math"
	"strings"
	"time"

	"github.com/toolgate/toolgate/store"
)

// hold is the stored record. It is never changed in place: each step makes the next one.
type hold struct {
	Approval
	version  store.Version // of the record that this was read from or written to
	revision uint64
	ttl      time.Duration
	call     string // the digest of the Call
	masked   string // the masked arguments, while they differ from Arguments
	scope    string // as in Request
	size     uint64 // of the arguments as sent
	weight   uint64 // roughly the size of the record when it was opened

	openedIn   string // an epoch
	approvedIn string // an epoch
	secret     string // the token's; new with each approval
	messageID  string // of the last signed resolution
}

// An id is a prefix and 128 random bits. A token is another prefix, those bits, and as many secret ones.
const (
	idPrefix    = "apr_"
	tokenPrefix = "tgt_"
	randomSize  = 32 // hex digits
	idSize      = len(idPrefix) + randomSize
)

func randomHex() string {
	var random [randomSize / 2]byte
	_, _ = rand.Read(random[:]) // never fails
	return hex.EncodeToString(random[:])
}

func validID(id string) bool {
	return len(id) == idSize && strings.HasPrefix(id, idPrefix) && strings.Trim(id[len(idPrefix):], "0123456789abcdef") == ""
}

func (h *hold) token() string { return tokenPrefix + h.ID[len(idPrefix):] + h.secret }

func splitToken(token string) (id, secret string, ok bool) {
	rest, ok := strings.CutPrefix(token, tokenPrefix)
	if !ok || len(rest) != 2*randomSize {
		return "", "", false
	}
	return idPrefix + rest[:randomSize], rest[randomSize:], true
}

func equalInConstantTime(a, b string) bool {
	return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1
}

// digest gives the length of each part, so that no text can move from one part to the next.
func (c *Call) digest() string {
	parts := codec{data: append(make([]byte, 0, 256), c.ArgumentsDigest[:]...)}
	parts.texts(&c.Owner, &c.AgentID, &c.RunID, &c.Policy, &c.Tool)
	sum := sha256.Sum256(parts.data)
	return string(sum[:])
}

// at returns the hold as time and lost writes have left it, which is h itself
// if they have not touched it. The sweeper stores exactly this.
func (h *hold) at(now store.Stamp) *hold {
	switch {
	case h.State.Finished():
		return h
	case !now.Time.Before(h.ExpiresAt):
		return h.finish(Expired, h.ExpiresAt)
	case h.State == Approved && h.approvedIn != now.Epoch:
		next := h.step(Pending)
		next.secret, next.Reviewer, next.Comment = "", "", ""
		next.ResolvedAt, next.Reopened = time.Time{}, true
		return next
	}
	return h
}

func (h *hold) step(to State) *hold {
	next := *h
	next.State = to
	next.revision++
	return &next
}

func (h *hold) finish(to State, at time.Time) *hold {
	next := h.step(to)
	next.Approval, next.masked = next.maskedApproval(), ""
	next.FinishedAt = at
	next.revision = math.MaxUint32 // above any that a reader may have worked out with at
	return next
}

func (h *hold) maskedApproval() Approval {
	approval := h.Approval
	if h.masked != "" {
		approval.Arguments, approval.Masked = h.masked, true
	}
	return approval
}

// answersFor reports whether a repeat of the hold's call gets this hold and not a new one.
func (h *hold) answersFor(now time.Time) bool {
	return !h.State.Finished() || h.State == Rejected && now.Before(h.ExpiresAt)
}

// due is when the sweeper must look at the hold: to expire it, or to forget it.
func (h *hold) due() time.Time {
	if end := h.FinishedAt.Add(Retention); h.State.Finished() && !h.answersFor(end) {
		return end
	}
	return h.ExpiresAt
}
