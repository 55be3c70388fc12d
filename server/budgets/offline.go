package budgets

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// Offline stands in for a Ledger within one command, in memory. A call with no
// time of its own is made now. It is not safe for concurrent use.
type Offline map[*engine.Policy]*engine.History

func (o Offline) history(call *Call) *engine.History {
	if o[call.Policy] == nil {
		o[call.Policy] = call.Policy.NewHistory()
	}
	return o[call.Policy]
}

func timeOf(call *Call) time.Time {
	if call.Origin.Time.IsZero() {
		return time.Now()
	}
	return call.Origin.Time
}

// Settle is Ledger.Settle.
func (o Offline) Settle(_ context.Context, call *Call) error {
	if breach := o.history(call).Settle(call.Charges, timeOf(call), ""); breach != nil {
		return Stopped{breach}
	}
	return nil
}

// SettleAll is Ledger.SettleAll.
func (o Offline) SettleAll(ctx context.Context, calls []*Call) []error {
	outcomes := make([]error, len(calls))
	for i, call := range calls {
		outcomes[i] = o.Settle(ctx, call)
	}
	return outcomes
}

// SettleApproved fails, since there are no approvals offline.
func (Offline) SettleApproved(context.Context, *Call, *store.Tx, engine.Waiver) (store.Version, error) {
	return store.Absent, errors.ErrUnsupported
}

// Read is Ledger.Read.
func (o Offline) Read(_ context.Context, call *Call) ([]*engine.Tally, time.Time, error) {
	return o.history(call).Tallies(call.Charges), timeOf(call), nil
}
