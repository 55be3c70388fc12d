// Package budgets keeps the tallies of budgets and sequences in the store, exactly
// across replicas. What a call does to a tally is the engine's to say.
package budgets

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// DefaultKeyBytes is room for 1,048,576 buckets of the least weight.
const DefaultKeyBytes = 512 << 20

// ErrFull means that a call needs room for a run or an agent, and its key has used all of its own.
var ErrFull = errors.New("this key has as many runs and agents under budgets and sequences as the store may keep")

// Config is optional in every part.
type Config struct {
	// KeyBytes bounds the room that the runs and agents of one key take in the store.
	KeyBytes int64
	// Logger hears of failures in the background.
	Logger *slog.Logger
}

// Call is a call that is about to run.
type Call struct {
	Policy  *engine.Policy
	Charges []engine.Charge
	Origin  engine.Origin
	KeyName string
}

// Stopped is the error of a call that a budget or a sequence stops.
type Stopped struct{ *engine.Breach }

func (s Stopped) Error() string { return s.Reason() }

// Ledger is safe for concurrent use.
type Ledger struct {
	store    store.Store
	keyBytes int64
	logger   *slog.Logger
	recent   recent

	mu sync.Mutex
	// waiting has an entry for each policy that has a commit under way: the calls for the next ones.
	waiting map[string][]*entry
}

// New returns a ledger. Run should follow.
func New(st store.Store, config Config) *Ledger {
	return &Ledger{
		store: st, keyBytes: cmp.Or(config.KeyBytes, DefaultKeyBytes), logger: cmp.Or(config.Logger, slog.Default()),
		waiting: map[string][]*entry{},
	}
}

// Settle counts a call in all of its buckets, or in none. Its own errors are Stopped
// and ErrFull. After store.ErrUnavailable the call may have counted, but only once.
func (l *Ledger) Settle(ctx context.Context, call *Call) error {
	e := &entry{Call: call, ctx: ctx}
	l.join(e)
	return e.err
}

// SettleAll is Settle for each call in order, in as few commits as will hold them.
// Once the store has failed, the remaining calls fail with it.
func (l *Ledger) SettleAll(ctx context.Context, calls []*Call) []error {
	entries := make([]entry, len(calls))
	var heads []*entry
	open := map[string]*entry{} // No two policies share a bucket, so only the order within each matters.
	for i, call := range calls {
		e := &entries[i]
		e.Call, e.ctx = call, ctx
		if head := open[call.Policy.Name()]; head != nil && head.size()+e.size() <= engine.MaxLimits {
			head.followers, head.followersSize = append(head.followers, e), head.followersSize+e.size()
		} else {
			heads, open[call.Policy.Name()] = append(heads, e), e
		}
	}
	var outage error
	for _, head := range heads {
		if outage != nil {
			head.fail(outage)
		} else if l.join(head); errors.Is(head.err, store.ErrUnavailable) {
			outage = head.err
		}
	}
	outcomes := make([]error, len(calls))
	for i := range entries {
		outcomes[i] = entries[i].err
	}
	return outcomes
}

// SettleApproved is Settle for a call that a person has approved, and Commit for the
// transaction that spends the approval: both happen, or neither. A conflict is that of spend.
func (l *Ledger) SettleApproved(ctx context.Context, call *Call, spend *store.Tx, waiver engine.Waiver) (store.Version, error) {
	e := &entry{Call: call, ctx: ctx, spend: spend, waiver: waiver}
	l.join(e)
	return e.version, e.err
}

// Read returns the tally for each of a call's charges, and the time of reading. It counts nothing.
func (l *Ledger) Read(ctx context.Context, call *Call) ([]*engine.Tally, time.Time, error) {
	names := make([]string, len(call.Charges))
	for i := range call.Charges {
		names[i] = bucketKey(call.Charges[i].Bucket)
	}
	found, err := l.store.Get(ctx, names...)
	if err != nil {
		return nil, time.Time{}, err
	}
	tallies := make([]*engine.Tally, len(names))
	for i, record := range found.Records {
		b := bucket{limit: call.Charges[i].Limit, record: record}
		if err := b.decode(); err != nil {
			return nil, time.Time{}, err
		}
		tallies[i] = b.tally
	}
	return tallies, found.Time, nil
}
