package redisstore

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/store"
)

var errHung = errors.New("redis has stopped answering")

// guard runs one exchange with Redis, which may block for wait by design,
// within the timeout. Once an exchange has used all of its time, the others
// fail at once until Redis answers a probe, so that callers do not pile up.
func (s *Store) guard(ctx context.Context, wait time.Duration, exchange func(context.Context) error) error {
	if s.hung.Load() {
		return store.Unavailable(errHung)
	}
	deadline := time.Now().Add(s.timeout + wait)
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := exchange(bounded)
	if err == nil {
		return nil
	}
	if !time.Now().Before(deadline) {
		if s.hung.CompareAndSwap(false, true) {
			go s.probe()
		}
		err = errHung
	}
	return store.Unavailable(err)
}

func (s *Store) probe() {
	defer s.hung.Store(false)
	for {
		ctx, cancel := context.WithTimeout(s.closed, s.timeout)
		err := s.client.Exists(ctx, s.prefix+formatKey).Err()
		cancel()
		if err == nil {
			return
		}
		select {
		case <-s.closed.Done():
			return
		case <-time.After(50 * time.Millisecond):
		}
	}
}
