package approvals

import (
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/store"
)

// Resolution is a reviewer's decision. The caller has checked the reviewer's right to make it.
type Resolution struct {
	ID       string
	Approve  bool   // or else reject
	Reviewer string // up to 256 bytes
	Comment  string // up to MaxComment bytes
	// KeyID is the reviewer's key, if they used one.
	KeyID string

	// MessageID and SignedAt are set for a resolution that came in a signed
	// message, which anyone who saw it could send again.
	MessageID string
	SignedAt  time.Time
}

// maxClockLead is how long Resolve waits for the time at which a message claims to be signed.
const maxClockLead = 10 * time.Second

// Resolve decides a pending hold. The first decision wins: a repeat succeeds
// with first false and changes nothing, and the opposite is ErrContradiction.
// Its other errors are ErrNotFound, ErrExpired, ErrReplayed and ErrInvalid.
func (s *Service) Resolve(ctx context.Context, r Resolution) (approval Approval, first bool, err error) {
	if err := r.validate(); err != nil {
		return Approval{}, false, err
	}
	if err := s.awaitSigningTime(ctx, r.SignedAt); err != nil {
		return Approval{}, false, err
	}
	h, err := s.update(ctx, r.ID, func(h *hold, now store.Stamp) (*hold, error) {
		switch first = h.State == Pending; {
		case first:
			return h.resolve(&r, now), s.refuseReplay(ctx, h, &r, now.Epoch)
		case h.ResolvedAt.IsZero():
			return nil, ErrExpired
		case r.Approve == (h.State == Rejected):
			return nil, fmt.Errorf("%w, and is now %s", ErrContradiction, h.State)
		}
		return h, nil
	}, func(tx *store.Tx, resolved *hold) { s.audit(tx, &r, resolved) })
	if err != nil {
		return Approval{}, false, err
	}
	return h.Approval, first, nil
}

func (r *Resolution) validate() error {
	switch {
	case len(r.Comment) > MaxComment:
		return fmt.Errorf("%w: the comment has %d bytes, and the limit is %d", ErrInvalid, len(r.Comment), MaxComment)
	case len(r.Reviewer) > maxName || len(r.MessageID) > maxName:
		return fmt.Errorf("%w: the reviewer and the message id may have %d bytes each", ErrInvalid, maxName)
	case !utf8.ValidString(r.Comment) || !utf8.ValidString(r.Reviewer):
		return fmt.Errorf("%w: the reviewer and the comment must be UTF-8", ErrInvalid)
	}
	return nil
}

// audit leaves the comment out, as it may quote an argument.
func (s *Service) audit(tx *store.Tx, r *Resolution, resolved *hold) {
	entry := audit.Entry{
		Time: resolved.ResolvedAt, Action: audit.ApprovalReject, Subject: resolved.ID,
		Actor: audit.Actor{KeyID: r.KeyID, Name: r.Reviewer}, Detail: s.mask(resolved.Tool) + ", held by the policy " + resolved.Policy,
	}
	if r.Approve {
		entry.Action = audit.ApprovalApprove
	}
	entry.AddTo(tx)
}

func (h *hold) resolve(r *Resolution, now store.Stamp) *hold {
	var next *hold
	if r.Approve {
		next = h.step(Approved)
		next.secret, next.approvedIn, next.ExpiresAt = randomHex(), now.Epoch, asStored(now.Time.Add(h.ttl))
	} else {
		next = h.finish(Rejected, asStored(now.Time))
	}
	next.ResolvedAt, next.Reviewer, next.Comment = asStored(now.Time), r.Reviewer, r.Comment
	if r.MessageID != "" {
		next.messageID = r.MessageID
	}
	return next
}

// refuseReplay guards the only case in which a message could act twice: on a
// hold that is pending in a later epoch than it was opened in. A note of the
// message may have been lost with the resolution, so the proof is in time:
// whatever acted in an earlier epoch was signed before this one began.
func (s *Service) refuseReplay(ctx context.Context, h *hold, r *Resolution, epoch string) error {
	if r.SignedAt.IsZero() || h.openedIn == epoch {
		return nil
	}
	began, err := s.recoverEpoch(ctx)
	if err == nil && (!r.SignedAt.After(began.Time) || r.MessageID == h.messageID) {
		return ErrReplayed
	}
	return err
}

// awaitSigningTime keeps the proof in refuseReplay true for a sender whose clock is ahead.
func (s *Service) awaitSigningTime(ctx context.Context, signedAt time.Time) error {
	if signedAt.IsZero() {
		return nil
	}
	lead := signedAt.Sub(s.store.Now().Time)
	if lead > maxClockLead {
		return fmt.Errorf("%w: the message is dated %s ahead; set the sender's clock", ErrInvalid, lead.Round(time.Second))
	}
	select {
	case <-time.After(lead):
		return nil
	case <-ctx.Done():
		return store.Unavailable(ctx.Err())
	}
}
