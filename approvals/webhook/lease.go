package webhook

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

// leaseTTL is how long an endpoint waits for a replica that died while sending.
const leaseTTL = 4 * time.Second

// withLease runs work unless another replica holds the lease. The context of
// work ends if the lease cannot be renewed before it would run out.
func withLease(ctx context.Context, st store.Store, key string, work func(context.Context) error) error {
	version, err := writeLease(ctx, st, key, store.Absent, leaseTTL)
	if errors.As(err, new(*store.Conflict)) {
		return nil
	} else if err != nil {
		return err
	}
	held, stop := context.WithCancel(ctx)
	var renewals sync.WaitGroup
	renewals.Go(func() {
		defer stop()
		for duration.Pause(held, leaseTTL/4) {
			renewed, err := writeLease(ctx, st, key, version, leaseTTL)
			if err != nil {
				return
			}
			version = renewed
		}
	})
	err = work(held)
	stop()
	renewals.Wait()
	_, _ = writeLease(ctx, st, key, version, 0) // or else it runs out
	return err
}

// writeLease takes or renews a lease, or with no ttl releases it. It outlasts
// ctx, so that a replica that is stopping knows what to release.
func writeLease(ctx context.Context, st store.Store, key string, version store.Version, ttl time.Duration) (store.Version, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaseTTL/2)
	defer cancel()
	tx := &store.Tx{}
	tx.Check(key, version)
	tx.Delete(key) // a full store accepts what starts with a removal
	if ttl > 0 {
		tx.Put(key, nil, ttl)
	}
	return st.Commit(ctx, tx)
}
