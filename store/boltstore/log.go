package boltstore

import (
	"bytes"
	"context"
	"time"

	"go.etcd.io/bbolt"

	"github.com/toolgate/toolgate/store"
)

// LogEnd implements store.Store.
func (s *Store) LogEnd(ctx context.Context, log string) (store.Cursor, error) {
	if err := store.ValidateNames(log); err != nil {
		return store.Cursor{}, err
	}
	end := store.Cursor{Epoch: s.epoch}
	err := s.view(ctx, func(tx *bbolt.Tx) { _, end.Seq = openLog(tx, log) })
	return end, err
}

// openLog returns a log's bucket and its last number, which is 0 if it has no bucket.
func openLog(tx *bbolt.Tx, log string) (*bbolt.Bucket, uint64) {
	bucket := tx.Bucket(logBucket).Bucket([]byte(log))
	if bucket == nil {
		return nil, 0
	}
	return bucket, bucket.Sequence()
}

// ReadLog implements store.Store.
func (s *Store) ReadLog(ctx context.Context, log string, after store.Cursor, limit int, wait time.Duration) ([]store.Entry, error) {
	if err := store.ValidateRead(log, limit); err != nil {
		return nil, err
	}
	grown := s.nextAppend(log) // before the read, so that no entry slips between the two
	entries, err := s.readEntries(ctx, log, after, limit)
	if err != nil || len(entries) > 0 || wait <= 0 {
		return entries, err
	}
	select {
	case <-grown:
	case <-time.After(wait):
	case <-ctx.Done():
	case <-s.closing:
		return nil, errClosed
	}
	return s.readEntries(ctx, log, after, limit)
}

func (s *Store) readEntries(ctx context.Context, log string, after store.Cursor, limit int) (entries []store.Entry, err error) {
	var gap bool
	err = s.view(ctx, func(tx *bbolt.Tx) {
		bucket, last := openLog(tx, log)
		gap = after.Epoch != s.epoch || after.Seq > last
		for !gap && after.Seq < last && len(entries) < limit {
			after.Seq++
			value := bucket.Get(number(after.Seq))
			entries, gap = append(entries, store.Entry{Cursor: after, Value: bytes.Clone(value)}), value == nil
		}
	})
	if gap {
		return nil, store.ErrGap
	}
	return entries, err
}

func (s *Store) nextAppend(log string) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.appended[log] == nil {
		s.appended[log] = make(chan struct{})
	}
	return s.appended[log]
}

func (s *Store) wakeReaders(tx *store.Tx) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range tx.Writes {
		if grown := s.appended[w.Name]; w.Op == store.OpAppend && grown != nil {
			close(grown)
			delete(s.appended, w.Name)
		}
	}
}
