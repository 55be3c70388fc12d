package approvals

import (
	"context"
	"errors"
	"time"
)

// Get returns a hold, after waiting up to wait for it to stop being pending.
// The token is set only while the hold is approved, and only for its owner.
// Its own errors are ErrNotFound and ErrTooManyWatchers.
func (s *Service) Get(ctx context.Context, viewer Viewer, id string, wait time.Duration) (approval Approval, token string, err error) {
	h, err := s.readAs(ctx, viewer, id)
	end := time.Now().Add(min(wait, MaxWait))
	for err == nil && h.State == Pending && time.Now().Before(end) && !s.feed.closed() {
		h, err = s.awaitChange(ctx, id, end)
	}
	if err != nil {
		return Approval{}, "", err
	}
	if h.State == Approved && !viewer.Reviewer {
		token = h.token()
	}
	return h.Approval, token, nil
}

func (s *Service) readAs(ctx context.Context, viewer Viewer, id string) (*hold, error) {
	h, err := s.read(ctx, id)
	if err == nil && !viewer.sees(&h.Approval) {
		return nil, ErrNotFound
	}
	return h, err
}

// awaitChange reads a pending hold once it may have changed, or at the end of the wait.
func (s *Service) awaitChange(ctx context.Context, id string, end time.Time) (*hold, error) {
	sub, _, err := s.feed.subscribe(ctx, []string{idTopic(id)})
	if errors.Is(err, ErrClosed) {
		return s.read(ctx, id)
	} else if err != nil {
		return nil, err
	}
	defer s.feed.unsubscribe(sub)
	h, err := s.read(ctx, id) // it may have changed before the subscription
	if err != nil || h.State != Pending {
		return h, err
	}
	untilExpiry := h.ExpiresAt.Sub(s.store.Now().Time)
	select {
	case <-sub.wake:
	case <-time.After(min(time.Until(end), untilExpiry)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return s.read(ctx, id)
}
