package approvals

import (
	"context"

	"github.com/toolgate/toolgate/store"
)

// NewWithoutSweeper gives a service whose sweeper is late for ever, and whose log keeps so many changes.
func NewWithoutSweeper(st store.Store, keep int) *Service { return newService(st, Config{}, keep) }

// Sweep does the sweeper's work.
func (s *Service) Sweep(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = s.sweep(ctx)
	}
	return err
}

// Subscribers counts the watches and waits in progress.
func (s *Service) Subscribers() int {
	s.feed.mu.Lock()
	defer s.feed.mu.Unlock()
	return s.feed.subscribers
}
