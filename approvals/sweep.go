package approvals

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

const (
	sweepInterval = 200 * time.Millisecond
	// A batch is one transaction. It must fit store.MaxItems with all the steps of an Outbox.
	sweepBatch       = 24
	sweepBatchWeight = 4 << 20
)

// sweepLoop runs in every replica. Conditions on versions let one of them win each batch.
func (s *Service) sweepLoop(ctx context.Context) {
	for failing := false; ; {
		s.recent.age()
		more, err := s.sweep(ctx)
		if ctx.Err() != nil {
			return
		}
		if err != nil && !failing {
			s.logger.Warn("cannot expire holds for now", "error", err)
		}
		if failing = err != nil; more && !failing {
			continue
		}
		if !duration.Pause(ctx, sweepInterval) {
			return
		}
	}
}

// sweep stores what time has done to one batch of holds, so that watchers and
// webhooks hear of it. It reports whether more may be due.
func (s *Service) sweep(ctx context.Context) (more bool, err error) {
	if _, err := s.recoverEpoch(ctx); err != nil {
		return false, err
	}
	due, err := s.positions(ctx, dueSection, position(timeBytes(s.store.Now().Time)), sweepBatch)
	if err != nil || len(due) == 0 {
		return false, err
	}
	_, changed, err := s.settle(ctx, dueSection, due)
	return changed, err
}

// recoverEpoch returns approvals from earlier epochs to pending, if no replica
// has yet done so. It returns the epoch with a time by which it had begun.
func (s *Service) recoverEpoch(ctx context.Context) (store.Stamp, error) {
	found, err := s.store.Get(ctx, epochKey)
	if err != nil {
		return store.Stamp{}, err
	}
	var began store.Stamp
	if stampFields(&began, newReader(found.Records[0].Value)); began.Epoch == found.Epoch {
		return began, nil
	}
	approved := section(Viewer{Reviewer: true}, Approved)
	for before := position(""); ; {
		batch, err := s.positions(ctx, approved, before, sweepBatch)
		if err != nil {
			return store.Stamp{}, err
		} else if len(batch) == 0 {
			break
		}
		settled, _, err := s.settle(ctx, approved, batch)
		if err != nil {
			return store.Stamp{}, err
		} else if settled > 0 {
			before = batch[settled-1]
		}
	}
	var record codec
	stampFields(&found.Stamp, &record)
	tx := newTx(found.Epoch)
	tx.Check(epochKey, found.Records[0].Version)
	tx.Delete(epochKey) // so that a full store accepts the rest
	tx.Put(epochKey, record.data, 0)
	if _, err = s.store.Commit(ctx, tx); store.AsConflict(err) != nil {
		return s.recoverEpoch(ctx)
	}
	return found.Stamp, err
}

func stampFields(stamp *store.Stamp, c *codec) {
	c.texts(&stamp.Epoch)
	c.times(&stamp.Time)
}

// settle brings the records of the first holds of a batch up to date, and
// returns how many it has dealt with: none, if another writer came between.
func (s *Service) settle(ctx context.Context, section string, batch []position) (settled int, changed bool, err error) {
	keys := keysWithin(batch, sweepBatchWeight)
	found, err := s.store.Get(ctx, keys...)
	if err != nil {
		return 0, false, err
	}
	tx := newTx(found.Epoch)
	for i, record := range found.Records {
		tx.Check(keys[i], record.Version)
		switch h, err := decodeHold(record); {
		case err != nil: // gone or damaged, which must not stop the others
			tx.Unindex(holdIndex, section+string(batch[i]))
		case h.State.Finished() && !found.Time.Before(h.due()):
			tx.Unindex(holdIndex, h.members()...)
			tx.Delete(keys[i])
		default:
			s.move(tx, h, h.at(found.Stamp), found.Time)
		}
	}
	if len(tx.Writes) == 0 {
		return len(keys), false, nil
	}
	if _, err = s.commit(ctx, s.store.Commit, tx); store.AsConflict(err) == nil {
		return len(keys), true, err
	}
	return 0, true, nil
}
