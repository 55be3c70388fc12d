package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/toolgate/toolgate/audit"
)

const (
	// maxKeys bounds the keys ever made, since revoked ones are remembered.
	maxKeys = 100_000
	// maxTextBytes bounds a name and a policy's name.
	maxTextBytes = 256
)

// The failures of managing keys, beside store.ErrUnavailable.
var (
	ErrInvalid    = errors.New("invalid request")
	ErrNotFound   = errors.New("no key has that id: the list of keys has the ids, which start with " + idPrefix)
	ErrTooMany    = fmt.Errorf("at most %d keys can be made, revoked ones included", maxKeys)
	ErrConfigured = errors.New("this key is " + AdminVariable + ": to end it, change that variable and restart every replica")
)

// Create makes a key with the Name, Role, Policy and CreatedBy of key.
func (r *Ring) Create(ctx context.Context, key Key) (_ Key, secret string, err error) {
	if err := validate(key); err != nil {
		return Key{}, "", fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	secret = randomText(secretPrefix, secretBytes)
	key.ID = randomText(idPrefix, idBytes)
	key.Name = cmp.Or(key.Name, key.ID)

	r.journal.Lock()
	defer r.journal.Unlock()
	for written := false; !written; {
		if r.count() >= maxKeys {
			return Key{}, "", ErrTooMany
		}
		key.CreatedAt = r.journal.store.Now().Time.UTC()
		r.mu.RLock()
		creation := r.auditEntry(audit.KeyCreate, key, key.CreatedAt, key.CreatedBy)
		r.mu.RUnlock()
		if written, err = r.write(ctx, []record{{key, digestOf(secret)}}, creation); err != nil {
			return Key{}, "", err
		}
	}
	r.logger.Info("key created", "key_id", key.ID, "name", key.Name, "role", key.Role, "policy", key.Policy, "by", key.CreatedBy)
	return key, secret, nil
}

// auditEntry describes a change to a key, made by the key with the ID by. r.mu must be held.
func (r *Ring) auditEntry(action audit.Action, key Key, at time.Time, by string) audit.Entry {
	entry := audit.Entry{Time: at, Action: action, Subject: key.ID, Actor: audit.Actor{KeyID: by}}
	if actor := r.byID[by]; actor != nil {
		entry.Actor.Name = actor.Name
	}
	if entry.Detail = "the " + string(key.Role) + " key " + key.Name; key.Policy != "" {
		entry.Detail += ", bound to the policy " + key.Policy
	}
	return entry
}

func validate(key Key) error {
	switch {
	case key.Role != Agent && key.Role != Reviewer && key.Role != Admin:
		return errors.New("role must be ROLE_AGENT, ROLE_REVIEWER or ROLE_ADMIN")
	case key.Policy != "" && key.Role != Agent:
		return errors.New("only agents decide, so only an agent key is bound to a policy")
	}
	return cmp.Or(validateText("name", key.Name), validateText("policy", key.Policy))
}

func validateText(field, text string) error {
	switch {
	case len(text) > maxTextBytes:
		return fmt.Errorf("%s has %d bytes, and may have %d", field, len(text), maxTextBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%s has a control character or is not UTF-8", field)
	case strings.TrimSpace(text) != text:
		return fmt.Errorf("%s starts or ends in white space", field)
	}
	return nil
}

func (r *Ring) count() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.byAge)
}

// EnsureAdmin makes an admin key and returns its secret, unless there is one that works.
func (r *Ring) EnsureAdmin(ctx context.Context) (secret string, err error) {
	r.mu.RLock()
	exists := slices.ContainsFunc(r.byAge, func(e *entry) bool { return e.Role == Admin && !e.Revoked() })
	r.mu.RUnlock()
	if !exists {
		_, secret, err = r.Create(ctx, Key{Name: "first admin", Role: Admin})
	}
	return secret, err
}

// Revoke ends a key. If the store fails, the key is still revoked on this
// replica, which goes on trying to tell the others.
func (r *Ring) Revoke(ctx context.Context, id, by string) (Key, error) {
	if id == configuredID {
		return Key{}, ErrConfigured
	}
	key, found := r.revokeHere(id, by)
	if !found {
		if err := r.refresh(ctx); err != nil {
			return Key{}, err
		}
		if key, found = r.revokeHere(id, by); !found {
			return Key{}, ErrNotFound
		}
	}
	if err := r.save(ctx); err != nil {
		return Key{}, fmt.Errorf("the key is revoked on this replica only, so repeat the call until it succeeds: %w", err)
	}
	return key, nil
}

func (r *Ring) revokeHere(id, by string) (_ Key, found bool) {
	r.mu.Lock()
	known := r.byID[id]
	if known == nil {
		r.mu.Unlock()
		return Key{}, false
	}
	news := !known.Revoked()
	if news {
		known.RevokedAt, known.RevokedBy = r.journal.store.Now().Time.UTC(), by
		known.revocation = new(r.auditEntry(audit.KeyRevoke, known.Key, known.RevokedAt, by))
		known.revoke()
		r.unsaved[known] = struct{}{}
	}
	key := known.Key
	r.mu.Unlock() // A log that blocks must not hold decisions up.
	if news {
		r.logger.Info("key revoked", "key_id", id, "name", key.Name, "by", by)
	}
	return key, true
}

// List returns up to limit keys, oldest first, that follow the one with the ID after, if any.
// With the store down it lists those known here, so that one can still be found and revoked.
func (r *Ring) List(ctx context.Context, after string, limit int) (page []Key, more bool, err error) {
	_ = r.refresh(ctx)
	r.mu.RLock()
	defer r.mu.RUnlock()
	rest := r.byAge
	if after != "" {
		last := r.byID[after]
		if last == nil {
			return nil, false, fmt.Errorf("%w: page_token is not from a list of keys", ErrInvalid)
		}
		rest = rest[r.rank(last)+1:]
	}
	for _, known := range rest[:min(limit, len(rest))] {
		page = append(page, known.Key)
	}
	return page, len(rest) > limit, nil
}
