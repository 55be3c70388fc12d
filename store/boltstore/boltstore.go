// Package boltstore keeps the store in one bbolt file, for a single process.
// A commit is on disk before it returns, so the epoch changes only when the file is restored or copied.
package boltstore

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/toolgate/toolgate/store"
)

// FileName is the name of the database in its folder.
const FileName = "toolgate.db"

// lockWait lets a process that is just ending release the file.
const lockWait = time.Second

// ErrLocked means that another process has the folder open.
var ErrLocked = errors.New("another process is using it; give each server its own data folder, or let them share Redis")

var errClosed = store.Unavailable(errors.New("it is closed"))

// Store implements store.Store.
type Store struct {
	db       *bbolt.DB
	path     string
	witness  *witness
	epoch    string
	restored bool
	commits  chan *commit
	closing  chan struct{}
	stopped  chan struct{}
	close    func() error

	backingUp sync.Mutex

	mu       sync.Mutex
	writing  time.Time                // the clock of the batch that is being written, if any
	appended map[string]chan struct{} // by log; closed when it grows
}

// Open opens the store in a folder, and makes both if need be, for their owner alone.
func Open(dir string) (*Store, error) {
	s, err := open(dir)
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", dir, err)
	}
	go s.writeLoop()
	return s, nil
}

func open(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, FileName)
	db, err := openFile(path)
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, fmt.Errorf("opening %s: %w", FileName, err)
	}
	s := &Store{
		db: db, path: path, commits: make(chan *commit), appended: map[string]chan struct{}{},
		closing: make(chan struct{}), stopped: make(chan struct{}),
	}
	_ = os.Remove(filepath.Join(dir, spoolName)) // left by a crash during a backup
	if s.witness, err = openWitness(dir); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := s.update(s.prepare); err != nil {
		return nil, errors.Join(err, db.Close(), s.witness.close())
	}
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		<-s.stopped
		return errors.Join(db.Close(), s.witness.close())
	})
	return s, nil
}

func openFile(path string) (*bbolt.DB, error) {
	if err := verify(path); err != nil {
		return nil, err
	}
	if err := adoptBackup(path); err != nil {
		return nil, err
	}
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockWait, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType})
}

// prepare lays out a new file, or checks an old one. It writes nothing to one that
// is as it was left, so that a server can start on a full disk.
func (s *Store) prepare(tx *bbolt.Tx, _ store.Stamp) (changed bool, err error) {
	if meta := tx.Bucket(metaBucket); meta != nil {
		if err := store.CheckFormat(string(meta.Get(formatKey))); err != nil {
			return false, err
		}
		s.epoch = string(meta.Get(epochKey))
		if s.restored = !s.witness.vouches(string(meta.Get(anchorKey)), tx.ID()-1); !s.restored {
			return false, nil
		}
	}
	for _, name := range [][]byte{metaBucket, recordBucket, expiryBucket, indexBucket, counterBucket, logBucket} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return false, err
		}
	}
	// A new anchor disowns every copy from an earlier epoch, however far it had come.
	if err := s.witness.renew(); err != nil {
		return false, err
	}
	s.epoch = rand.Text()[:16]
	meta := tx.Bucket(metaBucket)
	return true, errors.Join(
		meta.Put(epochKey, []byte(s.epoch)), meta.Put(anchorKey, []byte(s.witness.anchor)), meta.Put(formatKey, []byte(strconv.Itoa(store.Format))))
}

// Restored reports whether Open found a file that may have lost writes, and started a new epoch.
func (s *Store) Restored() bool { return s.restored }

// Close implements store.Store.
func (s *Store) Close() error { return s.close() }

// Now implements store.Store.
func (s *Store) Now() store.Stamp { return store.Stamp{Time: time.Now(), Epoch: s.epoch} }

// Space implements store.Store. The limit is the file and what its disk has free. Pages that the file can use again are not in use.
func (s *Store) Space(ctx context.Context) (store.Space, error) {
	var size int64
	if err := s.view(ctx, func(tx *bbolt.Tx) { size = tx.Size() }); err != nil {
		return store.Space{}, err
	}
	free, err := freeBytes(filepath.Dir(s.path))
	if err != nil {
		return store.Space{}, store.Unavailable(err)
	}
	return store.Space{Used: size - int64(s.db.Stats().FreeAlloc), Limit: size + free}, nil
}

// readStamp is never later than a batch that is not yet visible. Otherwise a
// reader could see a deadline pass, and then a commit that was made before it.
func (s *Store) readStamp() store.Stamp {
	s.mu.Lock()
	defer s.mu.Unlock()
	stamp := s.Now()
	if !s.writing.IsZero() {
		stamp.Time = s.writing
	}
	return stamp
}

func (s *Store) view(ctx context.Context, read func(*bbolt.Tx)) error {
	err := ctx.Err()
	if err == nil {
		err = s.db.View(func(tx *bbolt.Tx) error { read(tx); return nil })
	}
	if err != nil {
		return store.Unavailable(err)
	}
	return nil
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	if err := store.ValidateNames(keys...); err != nil {
		return store.Snapshot{}, err
	}
	snapshot := store.Snapshot{Stamp: s.readStamp(), Records: make([]store.Record, len(keys))}
	err := s.view(ctx, func(tx *bbolt.Tx) {
		for i, key := range keys {
			snapshot.Records[i] = detach(readRecord(tx, key, snapshot.Time))
		}
	})
	return snapshot, err
}

// Peek implements store.Store.
func (s *Store) Peek(ctx context.Context, key string) (store.Record, error) {
	found, err := s.Get(ctx, key)
	if err != nil {
		return store.Record{}, err
	}
	return found.Records[0], nil
}

// Range implements store.Store.
func (s *Store) Range(ctx context.Context, r store.Range) (members []string, err error) {
	if err := store.ValidateRead(r.Index, r.Limit); err != nil {
		return nil, err
	}
	from, to := []byte(r.From), []byte(r.To)
	inRange := func(key []byte) bool {
		return key != nil && bytes.Compare(key, from) >= 0 && (r.To == "" || bytes.Compare(key, to) < 0)
	}
	err = s.view(ctx, func(tx *bbolt.Tx) {
		index := tx.Bucket(indexBucket).Bucket([]byte(r.Index))
		if index == nil {
			return
		}
		cursor := index.Cursor()
		var key []byte
		next := cursor.Next
		if r.Reverse {
			key, next = lastBefore(cursor, to), cursor.Prev
		} else {
			key, _ = cursor.Seek(from)
		}
		for ; len(members) < r.Limit && inRange(key); key, _ = next() {
			members = append(members, string(key))
		}
	})
	return members, err
}

func lastBefore(cursor *bbolt.Cursor, bound []byte) (key []byte) {
	if key, _ = cursor.Seek(bound); key == nil || len(bound) == 0 {
		key, _ = cursor.Last()
	} else {
		key, _ = cursor.Prev()
	}
	return key
}
