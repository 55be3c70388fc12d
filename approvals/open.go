package approvals

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/store"
)

// Request is a call to hold.
type Request struct {
	Call
	Details
	// Arguments is the JSON text as sent, for the reviewer. MaskedArguments is
	// what webhooks carry and what stays once the hold is finished. Neither may be empty.
	Arguments, MaskedArguments string
	// Scope says what an approval would lift. This package only hands it to Call.Spend.
	Scope string
	// TTL is how long the hold waits, and how long its token lasts. The default is DefaultTTL.
	TTL time.Duration
}

// Open holds a call, or returns the hold that answers for an equal call. The
// state is Pending, or Approved (and unspent), or Rejected (until the hold would
// have expired). Its own errors are ErrTooLarge, ErrTooManyHolds and ErrInvalid.
func (s *Service) Open(ctx context.Context, r Request) (Approval, error) {
	h, err := r.hold()
	if err != nil {
		return Approval{}, err
	}
	// Most calls are new, so the first attempt reads nothing.
	now, earlier := s.store.Now(), store.Record{}
	for range maxAttempts {
		tx := newTx("")
		tx.Check(callKey(h.call), earlier.Version)
		if earlier.Version != store.Absent {
			answer, err := s.answerOrRetire(ctx, tx, string(earlier.Value))
			if err != nil {
				return Approval{}, err
			} else if answer != nil {
				return answer.Approval, nil
			}
		}
		tx.Epoch, h.openedIn = now.Epoch, now.Epoch
		h.CreatedAt, h.ExpiresAt = asStored(now.Time), asStored(now.Time.Add(h.ttl))
		s.move(tx, nil, h, now.Time)
		err := s.commitHold(ctx, s.store.Commit, tx, h)
		if err == nil {
			return h.Approval, nil
		}
		conflict := store.AsConflict(err)
		if conflict == nil {
			return Approval{}, err
		}
		if conflict.Records[0].Version == earlier.Version && conflict.OverLimit(tx) {
			return Approval{}, ErrTooManyHolds
		}
		now, earlier = conflict.Stamp, conflict.Records[0]
	}
	return Approval{}, errContended
}

// answerOrRetire returns an earlier hold if it still answers for its call.
// Otherwise it makes tx store the hold's expiry, in case the sweeper has not.
func (s *Service) answerOrRetire(ctx context.Context, tx *store.Tx, id string) (*hold, error) {
	stored, now, err := s.load(ctx, id)
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	current := stored.at(now)
	if current.answersFor(now.Time) {
		return current, nil
	}
	tx.Check(holdKey(id), stored.version)
	s.move(tx, stored, current, now.Time)
	return nil, nil
}

func (r *Request) hold() (*hold, error) {
	details := len(r.AgentID) + len(r.RunID) + len(r.Policy) + len(r.Tool) + len(r.OwnerName) + len(r.DecisionID) +
		len(r.PolicyVersion) + len(r.RuleLabel) + len(r.RuleDigest) + len(r.Reason)
	for _, risk := range r.RiskFactors {
		details += 1 + len(risk)
	}
	switch {
	case len(r.Arguments) > MaxArguments:
		return nil, fmt.Errorf("%w: its arguments have %d bytes, and the limit is 1 MiB", ErrTooLarge, len(r.Arguments))
	case len(r.MaskedArguments) > 8*MaxArguments: // a mark can be longer than what it replaces
		return nil, fmt.Errorf("%w: its masked arguments have %d bytes, and the limit is 8 MiB", ErrTooLarge, len(r.MaskedArguments))
	case details > maxDetails:
		return nil, fmt.Errorf("%w: its agent id, run id and rule have %d bytes, and the limit is 16 KiB", ErrTooLarge, details)
	case r.Arguments == "" || r.MaskedArguments == "" || r.ArgumentsDigest == [32]byte{}:
		return nil, fmt.Errorf("%w: a hold needs its arguments, their masked form and their digest", ErrInvalid)
	case r.TTL < 0:
		return nil, fmt.Errorf("%w: the time to live is negative", ErrInvalid)
	case len(r.Owner) > maxName || strings.Contains(r.Owner, "\x00"):
		return nil, fmt.Errorf("%w: the owner is not the id of a key", ErrInvalid)
	}
	h := &hold{
		Approval: Approval{
			ID: idPrefix + randomHex(), State: Pending, Details: r.Details, Arguments: r.Arguments,
			Owner: r.Owner, AgentID: r.AgentID, RunID: r.RunID, Policy: r.Policy, Tool: r.Tool,
		},
		revision: 1, ttl: cmp.Or(r.TTL, DefaultTTL), call: r.digest(), scope: r.Scope, size: uint64(len(r.Arguments)),
	}
	h.RiskFactors = slices.Clone(r.RiskFactors)
	if r.MaskedArguments != r.Arguments {
		h.masked = r.MaskedArguments
	}
	h.weight = uint64(len(h.Arguments) + len(h.masked) + len(h.scope) + details)
	return h, nil
}
