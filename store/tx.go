package store

import (
	"errors"
	"slices"
	"time"
)

// Tx is one atomic change: conditions, and writes that happen only if all of them hold.
// The zero Tx is empty; its methods add to it.
type Tx struct {
	// Epoch, if set, must be the store's epoch.
	Epoch string
	// Before, if set, must be later than the store's clock.
	Before time.Time

	Checks []Check
	Adds   []Add
	// Writes are applied in order. A store that is full may still accept a
	// transaction whose first write is a removal, so that room can be made.
	Writes []Write
}

// Check is the condition that a record has a version.
type Check struct {
	Key     string
	Version Version
}

// Add changes a counter, on condition that a positive Delta does not take it above Max.
type Add struct {
	Counter    string
	Delta, Max int64
}

// Exceeds reports whether the addition is refused for a counter at this value.
func (a Add) Exceeds(value int64) bool { return a.Delta > 0 && value+a.Delta > a.Max }

// Op is the kind of a Write.
type Op uint8

// The kinds of Write, each made by the method of Tx with that name.
const (
	OpPut Op = iota + 1
	OpDelete
	OpIndex
	OpUnindex
	OpAppend
)

// Write is one change to the record, index or log called Name.
type Write struct {
	Op      Op
	Name    string
	Value   []byte
	TTL     time.Duration
	Members []string
	Keep    int
}

// Check requires a record to have a version, which may be Absent.
func (tx *Tx) Check(key string, version Version) {
	tx.Checks = append(tx.Checks, Check{key, version})
}

// Add adds delta to a counter, which starts at 0 and takes no room there. A
// positive delta must not take it above limit; MaxCounter sets no other bound.
// A transaction may name a counter once.
func (tx *Tx) Add(counter string, delta, limit int64) {
	tx.Adds = append(tx.Adds, Add{counter, delta, limit})
}

// Put writes a record, which vanishes after ttl, or stays if ttl is 0.
func (tx *Tx) Put(key string, value []byte, ttl time.Duration) {
	tx.Writes = append(tx.Writes, Write{Op: OpPut, Name: key, Value: value, TTL: ttl})
}

// Delete removes a record, if it exists.
func (tx *Tx) Delete(key string) {
	tx.Writes = append(tx.Writes, Write{Op: OpDelete, Name: key})
}

// Index adds one or more members to an index.
func (tx *Tx) Index(index string, members ...string) {
	tx.Writes = append(tx.Writes, Write{Op: OpIndex, Name: index, Members: members})
}

// Unindex removes one or more members from an index, if it has them.
func (tx *Tx) Unindex(index string, members ...string) {
	tx.Writes = append(tx.Writes, Write{Op: OpUnindex, Name: index, Members: members})
}

// Append adds an entry to a log, and trims the log to its last keep entries or a few more.
func (tx *Tx) Append(log string, value []byte, keep int) {
	tx.Writes = append(tx.Writes, Write{Op: OpAppend, Name: log, Value: value, Keep: keep})
}

// Conflict is the error of a Commit whose conditions did not all hold. It
// tells what the store found, so that the caller need not read again.
type Conflict struct {
	Snapshot         // one record for each of Tx.Checks
	Counters []int64 // one value for each of Tx.Adds
}

func (*Conflict) Error() string { return "the stored data has changed" }

// AsConflict returns the Conflict in err, or nil.
func AsConflict(err error) *Conflict {
	conflict, _ := errors.AsType[*Conflict](err)
	return conflict
}

// OverLimit reports whether one of the additions of tx was refused.
func (c *Conflict) OverLimit(tx *Tx) bool {
	for i, add := range tx.Adds {
		if add.Exceeds(c.Counters[i]) {
			return true
		}
	}
	return false
}

func (tx *Tx) addsTwice(i int) bool {
	return slices.ContainsFunc(tx.Adds[:i], func(a Add) bool { return a.Counter == tx.Adds[i].Counter })
}
