package keys

import "context"

// Find returns the key with an ID, revoked or not, or else ErrNotFound.
func (r *Ring) Find(ctx context.Context, id string) (Key, error) {
	err := r.refresh(ctx) // With the store down, those known here are still found.
	r.mu.RLock()
	defer r.mu.RUnlock()
	if known := r.byID[id]; known != nil {
		return known.Key, nil
	} else if err != nil {
		return Key{}, err
	}
	return Key{}, ErrNotFound
}
