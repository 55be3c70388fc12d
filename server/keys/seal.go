package keys

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
)

// Seal binds a random token to the key with this ID. A seal tells nothing of the key to one
// who lacks the token, and does not fit another key that takes the ID, as a new TOOLGATE_ADMIN_KEY does.
// It fails as Authenticate does.
func (r *Ring) Seal(ctx context.Context, id, token string) (seal []byte, holder *Caller, err error) {
	found, hash := r.findID(id)
	if found == nil { // Another replica may just have made it.
		if err := r.follower.AwaitRead(ctx); err != nil {
			return nil, nil, err
		}
		found, hash = r.findID(id)
	}
	switch {
	case found == nil:
		return nil, nil, ErrUnknown
	case found.Revoked():
		return nil, nil, ErrRevoked
	}
	mac := hmac.New(sha256.New, hash[:])
	mac.Write([]byte(token))
	return mac.Sum(nil), found, nil
}

func (r *Ring) findID(id string) (*Caller, digest) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if found := r.byID[id]; found != nil {
		return &found.caller, found.Hash
	}
	return nil, digest{}
}
