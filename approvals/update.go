package approvals

import (
	"context"

	"github.com/toolgate/toolgate/store"
)

// decision returns the next step of a hold, or the hold itself to leave it alone.
type decision func(*hold, store.Stamp) (*hold, error)

// committer is a store's Commit, or what stands in for it.
type committer func(context.Context, *store.Tx) (store.Version, error)

// update takes a live hold through a decision, atomically and only before its time runs out.
//
// It starts from a guess, which is cheaper than a read. A commit proves the
// guess right; every other answer rests on what the store has really said.
// Additions get the next step, and add to the transaction that stores it.
func (s *Service) update(ctx context.Context, id string, decide decision, additions ...func(*store.Tx, *hold)) (*hold, error) {
	return s.updateBy(ctx, s.store.Commit, id, decide, additions...)
}

func (s *Service) updateBy(ctx context.Context, commit committer, id string, decide decision, additions ...func(*store.Tx, *hold)) (*hold, error) {
	stored, err := s.guess(ctx, id)
	if err != nil {
		return nil, err
	}
	now, guessed := s.store.Now(), true
	for range maxAttempts {
		if stored == nil {
			if stored, now, err = s.load(ctx, id); err != nil {
				return nil, err
			}
			guessed = false
		}
		current := stored.at(now)
		next, err := decide(current, now)
		unchanged := err != nil || next == current
		// The estimated clock may lag behind the one that dated the last step.
		if guessed && (unchanged || !asStored(now.Time).After(stored.CreatedAt) || now.Time.Before(stored.ResolvedAt)) {
			stored = nil
			continue
		} else if unchanged {
			return next, err
		}
		tx := s.stepTx(stored, current, next, now)
		for _, addTo := range additions {
			addTo(tx, next)
		}
		err = s.commitHold(ctx, commit, tx, next)
		conflict := store.AsConflict(err)
		if conflict == nil {
			return next, err
		}
		if stored, err = s.decode(conflict.Records[0]); err != nil {
			return nil, err
		}
		now, guessed = conflict.Stamp, false
	}
	return nil, errContended
}

// guess returns what is probably stored, or nil.
func (s *Service) guess(ctx context.Context, id string) (*hold, error) {
	if h := s.recent.get(id); h != nil || !validID(id) {
		return h, nil
	}
	record, err := s.store.Peek(ctx, holdKey(id))
	h, _ := decodeHold(record) // a read will tell what is wrong
	return h, err
}

func (s *Service) stepTx(stored, current, next *hold, now store.Stamp) *store.Tx {
	tx := newTx(now.Epoch)
	tx.Before = current.ExpiresAt
	tx.Check(holdKey(stored.ID), stored.version)
	s.move(tx, stored, current, now.Time)
	s.move(tx, current, next, now.Time)
	return tx
}
