// Package store is the contract between Toolgate's logic and its back ends,
// which supply atomic primitives and know nothing of holds or keys.
//
// A store has four kinds of data, each with names of its own: records (bytes
// with a version), indexes (sorted sets of byte strings), counters, and logs.
// All of them change only through Commit. The usual loop is to Get, decide,
// Commit on condition that what was read still stands, and on a Conflict to
// decide again from what the conflict found.
package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// Store is safe for concurrent use, and its operations are linearizable within one epoch.
type Store interface {
	// Get reads up to MaxItems records at one instant.
	Get(ctx context.Context, keys ...string) (Snapshot, error)

	// Peek is a cheaper Get of one record, which may be stale and has no stamp.
	// It is good only as the ground for a Commit that checks the version.
	Peek(ctx context.Context, key string) (Record, error)

	// Commit applies all of tx, once and durably, and returns the version of
	// the records that it put. If a condition fails it applies nothing and
	// returns a *Conflict. After ErrUnavailable either may have happened.
	// Neither tx nor its values may be changed afterwards.
	Commit(ctx context.Context, tx *Tx) (Version, error)

	// Range reads members of an index. Its cost depends on the limit, not on the size of the index.
	Range(ctx context.Context, r Range) ([]string, error)

	// LogEnd returns the cursor after the last entry of a log.
	LogEnd(ctx context.Context, log string) (Cursor, error)

	// ReadLog returns up to limit (1 to MaxItems) entries that follow a cursor.
	// If there are none it waits up to wait for some, and may return none.
	// It returns ErrGap rather than skip an entry.
	ReadLog(ctx context.Context, log string, after Cursor, limit int, wait time.Duration) ([]Entry, error)

	// Now estimates the store's clock and epoch from its last reply, without a
	// round trip. Tx.Epoch and Tx.Before make a commit depend on the real ones.
	Now() Stamp

	// Space tells how full the store is, so that what can be spared leaves room for the rest.
	Space(ctx context.Context) (Space, error)

	// Close ends waiting calls. Later calls return ErrUnavailable.
	Close() error
}

// Format is the version of the stored data that this build reads and writes.
const Format = 1

var (
	// ErrUnavailable is wrapped by every failure to reach or write to the
	// store: it is down, hung, full or closed, or the context ended.
	ErrUnavailable = errors.New("the store is unavailable")
	// ErrGap means that entries after a cursor were trimmed or may have been lost.
	ErrGap = errors.New("the log no longer has every entry after this cursor")
	// ErrFormat means that the data was written in a format that this build does not know.
	ErrFormat = errors.New("the stored data has an unknown format")
	// ErrInvalid means that a request breaks the limits of this contract.
	ErrInvalid = errors.New("invalid store request")
)

// Stamp is the store's own view of when something happened, shared by all replicas.
type Stamp struct {
	Time time.Time
	// Epoch changes whenever acknowledged writes may have been lost, and never
	// returns to an earlier value. It consists of letters and digits.
	Epoch string
}

// Space is in bytes. Limit is 0 for a store that knows of none.
type Space struct{ Used, Limit int64 }

// Version identifies one write of a record. Versions have no order and are
// not used again, even after a deletion or a loss of writes.
type Version uint64

// Absent is the version of a record that does not exist.
const Absent Version = 0

// NewVersion is for back ends.
func NewVersion() Version { return Version(rand.Uint64() | 1) }

// Record is a stored value. The zero Record is an absent one.
type Record struct {
	Value   []byte
	Version Version
}

// Snapshot holds records in the order in which they were asked for.
type Snapshot struct {
	Stamp
	Records []Record
}

// Range selects the members m of an index with From <= m < To, compared as bytes.
type Range struct {
	Index   string
	From    string
	To      string // empty for no upper bound
	Limit   int    // 1 to MaxItems
	Reverse bool   // from the highest member down
}

// Cursor is a position in a log. It is good for one epoch.
type Cursor struct {
	Epoch string
	Seq   uint64 // entries are numbered from 1, with no number left out
}

// Entry is a value in a log, with the cursor from which to read on.
type Entry struct {
	Cursor Cursor
	Value  []byte
}

// CheckFormat is for back ends: it refuses a stored format version other than Format.
func CheckFormat(stored string) error {
	if stored == strconv.Itoa(Format) {
		return nil
	}
	return fmt.Errorf("%w: it is in format %q and this build reads format %d; run the newer Toolgate that wrote it",
		ErrFormat, stored, Format)
}

// Unavailable is for back ends: it marks a failure as ErrUnavailable.
func Unavailable(cause error) error { return fmt.Errorf("%w: %w", ErrUnavailable, cause) }
