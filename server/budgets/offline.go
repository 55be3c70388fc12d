package budgets

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// Offline stands in for a Ledger within one command, in memory and by this
// machine's clock. It is not safe for concurrent use.
type Offline map[*engine.Policy]*engine.History

func (o Offline) history(call *Call) *engine.History {
	if o[call.Policy] == nil {
		o[call.Policy] = call.Policy.NewHistory()
	}
	return o[call.Policy]
}

// Settle is Ledger.Settle.
func (o Offline) Settle(_ context.Context, call *Call) error {
	if breach := o.history(call).Settle(call.Charges, time.Now(), false); breach != nil {
		return Stopped{breach}
	}
	return nil
}

// SettleApproved fails, since there are no approvals offline.
func (Offline) SettleApproved(context.Context, *Call, *store.Tx) (store.Version, error) {
	return store.Absent, errors.ErrUnsupported
}

// Read is Ledger.Read.
func (o Offline) Read(_ context.Context, call *Call) ([]*engine.Tally, time.Time, error) {
	return o.history(call).Tallies(call.Charges), time.Now(), nil
}
