package budgets

import (
	"context"
	"slices"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

const (
	// A replica that has lost this many races for its buckets claims a turn, during
	// which the others cannot commit. Otherwise the one that won first would always win.
	lossesBeforeClaim = 2
	// turnLease is how long a replica that dies in its turn holds up the others.
	turnLease = 500 * time.Millisecond
	// Another's turn takes a round trip or two, so only later looks at it are spaced out.
	eagerLooks = 4
	lookPause  = time.Millisecond
	// maxClockLag bounds how long before its commit a call may be dated.
	maxClockLag = 2 * time.Second
)

// batch is calls that share a commit.
type batch struct {
	*Ledger
	entries []*entry
	buckets []*bucket
	byID    map[engine.BucketID]*bucket
	// certain is set once the buckets are what the store has said, and no longer a guess.
	certain bool
	// room has the bytes that are left to each key that has been found short of them.
	room map[string]int64

	turnKey       string
	turn          store.Version // of this batch's claim
	losses, looks int
}

func newBatch(l *Ledger, policy string, entries []*entry) *batch {
	b := &batch{Ledger: l, entries: entries, byID: map[engine.BucketID]*bucket{}, turnKey: turnKey(policy)}
	now := l.store.Now().Time
	for _, e := range entries {
		for i := range e.Charges {
			if c := &e.Charges[i]; b.byID[c.Bucket] == nil {
				found := &bucket{id: c.Bucket, key: bucketKey(c.Bucket), limit: c.Limit, record: l.recent.guess(c.Bucket, now)}
				b.buckets, b.byID[c.Bucket] = append(b.buckets, found), found
			}
		}
	}
	return b
}

// settle gives each entry its outcome, unless it returns an error, which is then that of all.
// It starts from a guess. A commit proves the guess right, and every other outcome rests on a read.
func (b *batch) settle(ctx context.Context) error {
	for {
		now := b.store.Now().Time
		tx, err := b.plan(now)
		switch {
		case err != nil:
			return err
		case len(tx.Writes) > 0:
			if done, err := b.commit(ctx, tx, now); done {
				return err
			}
		case b.certain:
			b.endTurn(ctx)
			b.recent.note(b.buckets)
			return nil
		default:
			if err := b.read(ctx); err != nil {
				return err
			}
		}
	}
}

func (b *batch) read(ctx context.Context) error {
	names := make([]string, len(b.buckets))
	for i, bucket := range b.buckets {
		names[i] = bucket.key
	}
	found, err := b.store.Get(ctx, names...)
	if err == nil {
		b.learn(found.Records)
	}
	return err
}

func (b *batch) learn(records []store.Record) (changed bool) {
	for i, bucket := range b.buckets {
		changed = changed || bucket.record.Version != records[i].Version
		bucket.record = records[i]
	}
	b.certain = true
	return changed
}

// commit tries a plan, on condition that no bucket has changed and that it is no other replica's turn.
func (b *batch) commit(ctx context.Context, tx *store.Tx, now time.Time) (done bool, err error) {
	first := len(tx.Checks)
	for _, bucket := range b.buckets {
		tx.Check(bucket.key, bucket.record.Version)
	}
	if tx.Check(b.turnKey, b.turn); b.turn != store.Absent {
		tx.Delete(b.turnKey)
	}
	latest := now.Add(maxClockLag)
	if tx.Before.IsZero() || latest.Before(tx.Before) {
		tx.Before = latest
	}
	version, err := b.store.Commit(ctx, tx)
	if err == nil {
		for _, bucket := range b.buckets {
			if bucket.tally.Changed {
				bucket.record = store.Record{Value: bucket.value, Version: version}
			}
		}
		b.recent.note(b.buckets)
		b.entries[0].version = version
		return true, nil
	}
	conflict := store.AsConflict(err)
	if conflict == nil {
		return true, err
	}
	lost, short := b.learn(conflict.Records[first:]), b.learnRoom(tx, conflict)
	switch turn := conflict.Records[len(tx.Checks)-1].Version; {
	case turn != b.turn:
		if b.turn, b.looks = store.Absent, b.looks+1; b.looks > eagerLooks {
			time.Sleep(lookPause)
		}
	case lost:
		if b.losses++; b.losses >= lossesBeforeClaim && b.turn == store.Absent {
			err := b.claimTurn(ctx)
			return err != nil, err
		}
	case b.entries[0].spend != nil && !short && conflict.Time.Before(latest):
		b.endTurn(ctx)
		b.entries[0].err = conflict // It is the approval that has changed.
		return true, nil
	}
	return false, nil
}

// learnRoom reports whether a conflict shows a key to be short of room.
func (b *batch) learnRoom(tx *store.Tx, conflict *store.Conflict) (short bool) {
	for i, add := range tx.Adds {
		if key, ok := keyOfCounter(add.Counter); ok && add.Exceeds(conflict.Counters[i]) {
			if b.room == nil {
				b.room = map[string]int64{}
			}
			b.room[key], short = max(0, add.Max-conflict.Counters[i]), true
		}
	}
	return short
}

func (b *batch) claimTurn(ctx context.Context) (err error) {
	tx := new(store.Tx)
	tx.Check(b.turnKey, store.Absent)
	tx.Put(b.turnKey, nil, turnLease)
	if b.turn, err = b.store.Commit(ctx, tx); store.AsConflict(err) == nil {
		return err
	}
	return nil // Another replica was quicker.
}

// endTurn gives up a turn that no commit has ended. If it fails, the lease does.
func (b *batch) endTurn(ctx context.Context) {
	if b.turn != store.Absent {
		tx := new(store.Tx)
		tx.Check(b.turnKey, b.turn)
		tx.Delete(b.turnKey)
		_, _ = b.store.Commit(ctx, tx)
	}
}

// plan takes the calls through the buckets in order, and returns the writes that follow.
func (b *batch) plan(now time.Time) (*store.Tx, error) {
	for _, bucket := range b.buckets {
		if err := bucket.decode(); err != nil {
			return nil, err
		}
	}
	tx, spent, local := new(store.Tx), map[string]int64{}, time.Now()
	for _, e := range b.entries {
		if err := e.ctx.Err(); err != nil { // Count nothing for a caller that has gone.
			e.err = store.Unavailable(err)
		} else if local.After(e.deadline) {
			e.err = errContended
		} else if e.err = b.count(e, now, spent); e.err == nil && e.spend != nil {
			*tx = *e.spend
			tx.Checks, tx.Adds, tx.Writes = slices.Clip(tx.Checks), slices.Clip(tx.Adds), slices.Clip(tx.Writes)
		}
	}
	var receipts []string
	for _, bucket := range b.buckets {
		if bucket.tally.Changed {
			receipts = bucket.put(tx, now, receipts)
		}
	}
	if len(receipts) > 0 {
		tx.Index(receiptIndex, receipts...)
	}
	for key, bytes := range spent {
		tx.Add(counterOf(key), bytes, b.keyBytes)
	}
	return tx, nil
}

// count takes one call through its buckets. spent has the bytes that each key has newly taken.
func (b *batch) count(e *entry, now time.Time, spent map[string]int64) error {
	var buffer [4]*engine.Tally
	tallies, key := buffer[:0], e.Origin.Key
	room, short := b.room[key]
	var before []engine.Tally
	for i := range e.Charges {
		if tallies = append(tallies, b.byID[e.Charges[i].Bucket].tally); short {
			before = append(before, tallies[i].Clone())
		}
	}
	if breach := engine.Settle(e.Charges, tallies, now, e.waiver); breach != nil {
		return Stopped{breach}
	}
	var growth int64
	for i := range e.Charges {
		if c := &e.Charges[i]; tallies[i].Changed && !c.Shared {
			growth += b.byID[c.Bucket].growth(e.Call)
		}
	}
	if short && spent[key]+growth > room {
		for i := range tallies {
			*tallies[i] = before[i]
		}
		return ErrFull
	}
	for i := range e.Charges {
		b.byID[e.Charges[i].Bucket].accept(key)
	}
	if growth > 0 {
		spent[key] += growth
	}
	return nil
}
