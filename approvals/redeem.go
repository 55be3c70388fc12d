package approvals

import (
	"context"
	"errors"

	"github.com/toolgate/toolgate/store"
)

// Committer is a store's Commit. In a conflict, the records of tx must come first.
type Committer func(ctx context.Context, tx *store.Tx) (store.Version, error)

// Redeem spends a token on the call for which it was given. Among all replicas,
// exactly one Redeem or RedeemApproved of an approval succeeds. Its own errors
// are ErrTokenInvalid, ErrTokenUsed and ErrExpired. After store.ErrUnavailable
// the token may or may not be spent.
func (s *Service) Redeem(ctx context.Context, token string, call Call) (Approval, error) {
	id, secret, ok := splitToken(token)
	if !ok {
		return Approval{}, ErrTokenInvalid
	}
	digest := call.digest()
	return s.spend(ctx, id, call.Spend, ErrTokenInvalid, func(h *hold) error {
		switch {
		case !equalInConstantTime(secret+digest, h.secret+h.call):
			return ErrTokenInvalid
		case h.State == Used:
			return ErrTokenUsed
		case h.State == Expired:
			return ErrExpired
		}
		return nil
	})
}

// RedeemApproved is Redeem for an enforcement point whose agent cannot carry a
// token: it spends the caller's approved hold for an equal call. After
// ErrNotApproved, Open tells whether the call is pending or rejected.
func (s *Service) RedeemApproved(ctx context.Context, call Call) (Approval, error) {
	found, err := s.store.Get(ctx, callKey(call.digest()))
	if err != nil {
		return Approval{}, err
	}
	return s.spend(ctx, string(found.Records[0].Value), call.Spend, ErrNotApproved, func(*hold) error { return nil })
}

// spend uses up a hold that passes check. It returns refusal if the hold is missing or not approved.
func (s *Service) spend(ctx context.Context, id string, commit Committer, refusal error, check func(*hold) error) (Approval, error) {
	if commit == nil {
		commit = s.store.Commit
	}
	h, err := s.updateBy(ctx, commit, id, func(h *hold, now store.Stamp) (*hold, error) {
		if err := check(h); err != nil {
			return nil, err
		}
		if h.State != Approved {
			return nil, refusal
		}
		return h.finish(Used, asStored(now.Time)), nil
	})
	if errors.Is(err, ErrNotFound) {
		return Approval{}, refusal
	} else if err != nil {
		return Approval{}, err
	}
	return h.Approval, nil
}
