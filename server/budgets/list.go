package budgets

import (
	"cmp"
	"context"
	"slices"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// Of a budget's latest maxSearched buckets, the fullest MaxUses are listed.
const (
	MaxUses     = 100
	maxSearched = 1000
)

// Use is how much of a budget one bucket has used.
type Use struct {
	// Subject is the run or agent id, cut to 64 bytes, or empty. KeyName is that of the
	// bucket's first call, and is empty for a budget per policy.
	Subject, KeyName string
	Used             engine.Amount
}

// Uses lists a budget's buckets, the fullest first, and reports whether there may be more.
func (l *Ledger) Uses(ctx context.Context, budget *engine.Limit) (uses []Use, truncated bool, err error) {
	all := store.Range{Index: receiptIndex, From: string(budget.ID[:]), To: afterLimit(budget.ID), Limit: maxSearched, Reverse: true}
	members, err := l.store.Range(ctx, all)
	if err != nil || len(members) == 0 {
		return nil, false, err
	}
	receipts, found, err := l.readBuckets(ctx, members)
	if err != nil {
		return nil, false, err
	}
	seen := map[engine.BucketID]bool{}
	for i, r := range receipts {
		b := bucket{limit: budget, record: found.Records[i]}
		if err := b.decode(); err != nil {
			return nil, false, err
		}
		if budget.Per == engine.PerPolicy {
			b.keyName = ""
		}
		if used := b.tally.Used(budget, found.Time); used != (engine.Amount{}) && !seen[r.bucket] {
			uses, seen[r.bucket] = append(uses, Use{b.subject, b.keyName, used}), true
		}
	}
	slices.SortFunc(uses, func(a, b Use) int {
		return cmp.Or(b.Used.Compare(a.Used), cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.KeyName, b.KeyName))
	})
	return uses[:min(len(uses), MaxUses)], len(uses) > MaxUses || len(members) == maxSearched, nil
}
