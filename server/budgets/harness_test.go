package budgets

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

func load(tb testing.TB, text string) *engine.Policy {
	tb.Helper()
	p, err := engine.Load("p.yaml", []byte(text))
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

func callOf(p *engine.Policy, tool, arguments string, origin engine.Origin) *Call {
	return &Call{Policy: p, Charges: p.Charges(engine.Call{Tool: tool, Arguments: arguments}, &origin), Origin: origin, KeyName: origin.Key}
}

// passes reports whether an outcome lets the call through. Any failure fails the test.
func passes(tb testing.TB, err error) bool {
	tb.Helper()
	if _, stopped := errors.AsType[Stopped](err); err != nil && !stopped {
		tb.Error(err)
	}
	return err == nil
}

func wantUsed(tb testing.TB, l *Ledger, budget *engine.Limit, want string) {
	tb.Helper()
	uses, _, err := l.Uses(tb.Context(), budget)
	if err != nil || len(uses) != 1 || uses[0].Used.String() != want {
		tb.Errorf("%s has %v, %v; want %s used", budget.Name(), uses, err, want)
	}
}

// watched is a real store whose round trips are counted and may be slowed, and whose clock may be set.
type watched struct {
	store.Store
	trips atomic.Int64
	delay time.Duration
	now   *time.Time
}

func (w *watched) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	w.trips.Add(1)
	defer time.Sleep(w.delay)
	return w.Store.Get(ctx, keys...)
}

func (w *watched) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	w.trips.Add(1)
	defer time.Sleep(w.delay)
	return w.Store.Commit(ctx, tx)
}

func (w *watched) Now() store.Stamp {
	stamp := w.Store.Now()
	if w.now != nil {
		stamp.Time = *w.now
	}
	return stamp
}
