package budgets

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

const (
	sweepInterval = 10 * time.Second
	sweepBatch    = 500
)

// Run gives keys back the room of their expired buckets, until ctx ends.
func (l *Ledger) Run(ctx context.Context) {
	for duration.Pause(ctx, sweepInterval) {
		// A conflict is another replica's sweep, and others report an outage.
		if err := l.sweep(ctx); err != nil && store.AsConflict(err) == nil && !errors.Is(err, store.ErrUnavailable) {
			l.logger.Error("sweeping budgets failed", "error", err)
		}
	}
}

// sweep goes through the limits that have receipts, also those of policies that are gone.
func (l *Ledger) sweep(ctx context.Context) error {
	now := l.store.Now().Time
	for from := ""; ; {
		members, err := l.store.Range(ctx, store.Range{Index: receiptIndex, From: from, Limit: 1})
		if err != nil || len(members) == 0 {
			return err
		}
		first, err := readReceipt(members[0])
		if err != nil {
			return err
		}
		if first.expiry.After(now) {
			from = afterLimit(first.limit)
		} else if err := l.sweepLimit(ctx, first.limit, now); err != nil {
			return err
		}
	}
}

// sweepLimit refunds some of the receipts that are due, and dates anew those whose buckets live on.
func (l *Ledger) sweepLimit(ctx context.Context, limit [8]byte, now time.Time) error {
	guard, err := l.store.Get(ctx, sweepKey)
	if err != nil {
		return err
	}
	due := store.Range{Index: receiptIndex, From: string(limit[:]), To: string(duePrefix(limit, now.Add(time.Second))), Limit: sweepBatch}
	members, err := l.store.Range(ctx, due)
	if err != nil || len(members) == 0 {
		return err
	}
	receipts, found, err := l.readBuckets(ctx, members)
	if err != nil {
		return err
	}
	tx, refunds := new(store.Tx), map[string]int64{}
	tx.Check(sweepKey, guard.Records[0].Version)
	tx.Unindex(receiptIndex, members...) // A removal comes first, which a full store accepts.
	tx.Put(sweepKey, nil, 0)
	var renewed []string
	for i, r := range receipts {
		if h, ok := readHeader(found.Records[i].Value); ok && h.birth == r.birth {
			if r.expiry = h.expiry; r.expiry.Before(now) {
				r.expiry = now
			}
			renewed = append(renewed, r.member())
		} else if r.weight > 0 {
			refunds[r.owner] += r.weight
		}
	}
	if len(renewed) > 0 {
		tx.Index(receiptIndex, renewed...)
	}
	for key, bytes := range refunds {
		tx.Add(counterOf(key), -bytes, store.MaxCounter)
	}
	_, err = l.store.Commit(ctx, tx)
	return err
}

// readBuckets returns the receipts that members spell, and the record for each.
func (l *Ledger) readBuckets(ctx context.Context, members []string) (receipts []receipt, found store.Snapshot, err error) {
	receipts, names := make([]receipt, len(members)), make([]string, len(members))
	for i, member := range members {
		if receipts[i], err = readReceipt(member); err != nil {
			return nil, found, err
		}
		names[i] = bucketKey(receipts[i].bucket)
	}
	found, err = l.store.Get(ctx, names...)
	return receipts, found, err
}
