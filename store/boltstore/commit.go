package boltstore

import (
	"context"
	"time"

	"go.etcd.io/bbolt"

	"github.com/toolgate/toolgate/store"
)

const (
	maxBatch      = 256
	commitTimeout = 10 * time.Second // for a disk that has stopped
	sweepInterval = time.Second
	sweepLimit    = 10_000
)

type commit struct {
	tx      *store.Tx
	version store.Version
	err     error
	done    chan struct{}
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	if err := tx.Validate(); err != nil {
		return store.Absent, err
	}
	if err := ctx.Err(); err != nil {
		return store.Absent, store.Unavailable(err)
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	c := &commit{tx: tx, version: store.NewVersion(), done: make(chan struct{})}
	select {
	case s.commits <- c:
	case <-s.closing:
		return store.Absent, errClosed
	case <-ctx.Done():
		return store.Absent, store.Unavailable(ctx.Err())
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return store.Absent, store.Unavailable(ctx.Err())
	}
	if c.err != nil {
		return store.Absent, c.err
	}
	return c.version, nil
}

// writeLoop is the only writer. Commits that arrive during one write to disk
// share the next, and a lone commit does not wait for company.
func (s *Store) writeLoop() {
	defer close(s.stopped)
	sweep := time.NewTicker(sweepInterval)
	defer sweep.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-sweep.C:
			_ = s.update(removeExpired) // reads pass over expired records, and the next tick tries again
		case first := <-s.commits:
			s.writeBatch(s.gather(first))
		}
	}
}

func (s *Store) gather(first *commit) []*commit {
	batch := []*commit{first}
	for len(batch) < maxBatch {
		select {
		case next := <-s.commits:
			batch = append(batch, next)
		default:
			return batch
		}
	}
	return batch
}

func (s *Store) writeBatch(batch []*commit) {
	err := s.update(func(tx *bbolt.Tx, now store.Stamp) (changed bool, err error) {
		for _, c := range batch {
			if !conditionsHold(tx, c.tx, now) {
				c.err = conflict(tx, c.tx, now)
				continue
			}
			if err := apply(tx, c, now.Time); err != nil {
				return false, err
			}
			changed = true
		}
		return changed, nil
	})
	for _, c := range batch {
		if err != nil {
			c.err = store.Unavailable(err) // a conflict too, which may be with a write that was undone
		} else if c.err == nil {
			s.wakeReaders(c.tx)
		}
		close(c.done)
	}
}

// update runs one bbolt transaction, and spares the disk if it changed nothing.
func (s *Store) update(change func(*bbolt.Tx, store.Stamp) (bool, error)) error {
	tx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	s.mu.Lock()
	now := s.Now()
	s.writing = now.Time
	s.mu.Unlock()
	defer func() {
		_ = tx.Rollback() // does nothing after a commit
		s.mu.Lock()
		s.writing = time.Time{}
		s.mu.Unlock()
	}()
	if changed, err := change(tx, now); err != nil || !changed {
		return err
	}
	id := tx.ID()
	if err := tx.Commit(); err != nil {
		return err
	}
	s.witness.saw(id)
	return nil
}

func conditionsHold(tx *bbolt.Tx, t *store.Tx, now store.Stamp) bool {
	for _, check := range t.Checks {
		if readRecord(tx, check.Key, now.Time).Version != check.Version {
			return false
		}
	}
	for _, add := range t.Adds {
		if add.Exceeds(readCounter(tx, add.Counter)) {
			return false
		}
	}
	return (t.Epoch == "" || t.Epoch == now.Epoch) && (t.Before.IsZero() || now.Time.Before(t.Before))
}

func conflict(tx *bbolt.Tx, t *store.Tx, now store.Stamp) *store.Conflict {
	found := &store.Conflict{Snapshot: store.Snapshot{Stamp: now}}
	for _, check := range t.Checks {
		found.Records = append(found.Records, detach(readRecord(tx, check.Key, now.Time)))
	}
	for _, add := range t.Adds {
		found.Counters = append(found.Counters, readCounter(tx, add.Counter))
	}
	return found
}

func apply(tx *bbolt.Tx, c *commit, now time.Time) (err error) {
	for i := range c.tx.Writes {
		switch w := &c.tx.Writes[i]; w.Op {
		case store.OpPut:
			err = putRecord(tx, w, c.version, now)
		case store.OpDelete:
			err = deleteRecord(tx, []byte(w.Name))
		case store.OpIndex, store.OpUnindex:
			err = changeIndex(tx, w)
		case store.OpAppend:
			err = appendToLog(tx, w)
		}
		if err != nil {
			return err
		}
	}
	for _, add := range c.tx.Adds {
		if err := addToCounter(tx, add); err != nil {
			return err
		}
	}
	return nil
}

func removeExpired(tx *bbolt.Tx, now store.Stamp) (bool, error) {
	keys := expiredKeys(tx, now.Time, sweepLimit)
	for _, key := range keys {
		if err := deleteRecord(tx, key); err != nil {
			return false, err
		}
	}
	return len(keys) > 0, nil
}
