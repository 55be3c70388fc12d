package approvals

import (
	"context"
	"errors"

	"github.com/toolgate/toolgate/store"
)

// Spender is a store's Commit that is also told the hold's Scope. In a conflict, the records of tx must come first.
type Spender func(ctx context.Context, tx *store.Tx, scope string) (store.Version, error)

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
func (s *Service) spend(ctx context.Context, id string, spender Spender, refusal error, check func(*hold) error) (Approval, error) {
	end, scope := Used, ""
	finish := func(h *hold, now store.Stamp) (*hold, error) {
		if err := check(h); err != nil {
			return nil, err
		}
		if h.State != Approved {
			return nil, refusal
		}
		next := h.finish(end, asStored(now.Time))
		if scope = h.scope; end == Expired {
			next.ExpiresAt = next.FinishedAt
		}
		return next, nil
	}
	commit := s.store.Commit
	if spender != nil {
		commit = func(ctx context.Context, tx *store.Tx) (store.Version, error) { return spender(ctx, tx, scope) }
	}
	h, err := s.updateBy(ctx, commit, id, finish)
	if errors.Is(err, ErrOutdated) {
		end = Expired
		if _, err = s.update(ctx, id, finish); err == nil {
			err = ErrOutdated
		}
	}
	if errors.Is(err, ErrNotFound) {
		return Approval{}, refusal
	} else if err != nil {
		return Approval{}, err
	}
	return h.Approval, nil
}
