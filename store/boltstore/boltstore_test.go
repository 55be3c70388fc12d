package boltstore_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/boltstore"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, func(t *testing.T) store.Store { return storetest.Bolt(t) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string) *boltstore.Store {
	t.Helper()
	s, err := boltstore.Open(dir)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// copyOf returns a folder with the file as it is now, which is what kill -9 would leave.
func copyOf(t *testing.T, dir string) string {
	t.Helper()
	copied := t.TempDir()
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func edit(t *testing.T, dir string, change func(*bbolt.Tx) error) {
	t.Helper()
	db, err := bbolt.Open(filepath.Join(dir, boltstore.FileName), 0o600, nil)
	must(t, err)
	must(t, errors.Join(db.Update(change), db.Close()))
}

func TestACommitIsInTheFileWhenItReturns(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "folder")
	s := open(t, dir)
	tx := &store.Tx{}
	tx.Put("k", []byte("v"), 0)
	version, err := s.Commit(t.Context(), tx)
	must(t, err)
	got, err := open(t, copyOf(t, dir)).Get(t.Context(), "k")
	if err != nil || got.Records[0].Version != version || got.Epoch == s.Now().Epoch {
		t.Errorf("got %+v and %v, want the record, and in a copy another epoch", got, err)
	}
	if info, err := os.Stat(filepath.Join(dir, boltstore.FileName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v (%v), want it private", info, err)
	}
}

func TestExpiredRecordsLeaveTheFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tx := &store.Tx{}
	tx.Put("short", nil, time.Millisecond)
	tx.Put("long", nil, time.Millisecond)
	tx.Put("long", nil, time.Hour)
	s := open(t, dir)
	_, err := s.Commit(t.Context(), tx)
	must(t, errors.Join(err, s.Close()))
	redistest.Eventually(t, "the sweep", func() (swept bool) {
		s := open(t, dir)
		time.Sleep(1100 * time.Millisecond) // the file can be read only while no store sweeps it
		must(t, s.Close())
		edit(t, dir, func(tx *bbolt.Tx) error {
			swept = tx.Bucket([]byte("records")).Stats().KeyN == 1 && tx.Bucket([]byte("expiries")).Stats().KeyN == 1
			return nil
		})
		return swept
	})
}

func TestSpaceKnowsTheDiskAndWhatIsFreed(t *testing.T) {
	t.Parallel()
	const size = 4 << 20
	s, put, remove := open(t, t.TempDir()), &store.Tx{}, &store.Tx{}
	put.Put("k", make([]byte, size), 0)
	remove.Delete("k")
	for _, tx := range []*store.Tx{put, remove} {
		_, err := s.Commit(t.Context(), tx)
		must(t, err)
	}
	if got, err := s.Space(t.Context()); err != nil || got.Used > size/4 || got.Limit < size {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestOpenRefuses(t *testing.T) {
	t.Parallel()
	busy := t.TempDir()
	open(t, busy)
	if _, err := boltstore.Open(busy); !errors.Is(err, boltstore.ErrLocked) || !strings.Contains(err.Error(), busy) {
		t.Errorf("a folder in use: got %v", err)
	}
	newer := copyOf(t, busy)
	edit(t, newer, func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("2")) })
	if _, err := boltstore.Open(newer); !errors.Is(err, store.ErrFormat) {
		t.Errorf("a newer format: got %v", err)
	}
	foreign := t.TempDir()
	must(t, os.WriteFile(filepath.Join(foreign, boltstore.FileName), []byte(strings.Repeat("text", 9999)), 0o600))
	if _, err := boltstore.Open(foreign); err == nil || !strings.Contains(err.Error(), boltstore.FileName) {
		t.Errorf("another kind of file: got %v", err)
	}
}

func TestADamagedFileIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	dir, tx := t.TempDir(), &store.Tx{}
	for i := range 200 {
		tx.Put(strconv.Itoa(i), make([]byte, 2000), 0)
		tx.Append("log", make([]byte, 2000), 1000)
	}
	s := open(t, dir)
	_, err := s.Commit(t.Context(), tx)
	must(t, errors.Join(err, s.Close()))
	path := filepath.Join(dir, boltstore.FileName)
	whole, err := os.ReadFile(path)
	must(t, err)
	const kept = 256 << 10
	for name, damaged := range map[string][]byte{
		"cut short":     whole[:kept],
		"zeros at last": slices.Concat(whole[:kept], make([]byte, len(whole)-kept)),
		"zeros within":  slices.Concat(whole[:kept], make([]byte, kept), whole[2*kept:]),
	} {
		must(t, os.WriteFile(path, damaged, 0o600))
		_, err := boltstore.Open(dir)
		if after, _ := os.ReadFile(path); !errors.Is(err, boltstore.ErrDamaged) || !slices.Equal(after, damaged) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
