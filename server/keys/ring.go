package keys

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/follow"
)

const (
	// AdminVariable is the environment variable from which Config.AdminKey comes.
	AdminVariable = "TOOLGATE_ADMIN_KEY"
	// configuredID is the ID of that key.
	configuredID = "key_environment"
)

// The failures of Authenticate, beside store.ErrUnavailable.
var (
	ErrUnknown = errors.New("the key is not known to this server")
	ErrRevoked = errors.New("the key has been revoked")
)

// Key describes a key, and has nothing secret. All that ever changes is that it is revoked.
type Key struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Role   Role   `json:"role"`
	Policy string `json:"policy,omitempty"`
	// CreatedBy and RevokedBy are IDs.
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by,omitempty"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	RevokedBy string    `json:"revoked_by,omitempty"`
}

// Revoked reports whether the key has been revoked.
func (k Key) Revoked() bool { return !k.RevokedAt.IsZero() }

// record is a key as it is stored.
type record struct {
	Key
	Hash digest `json:"sha256"`
}

// entry is a key in memory.
type entry struct {
	record
	caller Caller
	revoke context.CancelFunc
	// revocation is set from when the key is revoked here until the store has it revoked.
	revocation *audit.Entry
}

// Config is what a Ring stands on.
type Config struct {
	Store  store.Store
	Logger *slog.Logger
	// AdminKey, if set, is a key of this process alone, which is never stored.
	AdminKey string
}

// Ring is this replica's copy of all keys. It only learns: it forgets no key,
// and no revocation, whatever the store loses. It is safe for concurrent use.
type Ring struct {
	logger  *slog.Logger
	journal journal

	// firstComer is the caller with no key, whom the first agent key revokes.
	firstComer       Caller
	revokeFirstComer context.CancelFunc

	mu     sync.RWMutex
	byHash map[digest]*entry
	byID   map[string]*entry
	byAge  []*entry
	// unsaved has the keys of which memory knows more than the store.
	unsaved map[*entry]struct{}

	follower *follow.Follower
}

// Open reads all keys from the store. It fails if it cannot, since it could not
// tell whether a caller with no key may come in. Run must follow.
func Open(ctx context.Context, config Config) (*Ring, error) {
	r := &Ring{
		logger: config.Logger, journal: journal{store: config.Store}, firstComer: *Anonymous(),
		byHash: map[digest]*entry{}, byID: map[string]*entry{}, unsaved: map[*entry]struct{}{},
	}
	r.firstComer.valid, r.revokeFirstComer = context.WithCancel(context.Background())
	r.follower = follow.New(follow.Config{What: "keys", Logger: config.Logger, Read: r.refresh, Save: r.save})
	if err := r.refresh(ctx); err != nil {
		return nil, fmt.Errorf("cannot read the keys: %w", err)
	}
	if config.AdminKey != "" {
		if err := r.configure(config.AdminKey); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *Ring) configure(adminKey string) error {
	secret, err := cleanAdminKey(adminKey)
	if err != nil {
		return err
	}
	hash := digestOf(secret)
	switch stored := r.byHash[hash]; {
	case stored == nil:
		r.add(record{Key{ID: configuredID, Name: AdminVariable, Role: Admin}, hash})
	case stored.Revoked():
		return fmt.Errorf("%s is the key %s, which has been revoked: choose another", AdminVariable, stored.ID)
	case stored.Role != Admin:
		return fmt.Errorf("%s is the %s key %s: choose another", AdminVariable, stored.Role, stored.ID)
	}
	return nil
}

// FirstComer returns the caller with no key, which is revoked for good once any agent key has been made.
func (r *Ring) FirstComer() *Caller { return &r.firstComer }

// Authenticate returns the holder of a secret. For a known key it neither waits nor allocates.
// A key that another replica may just have made waits for the next read of the store.
func (r *Ring) Authenticate(ctx context.Context, secret string) (*Caller, error) {
	if len(secret) > maxSecretLength {
		return nil, ErrUnknown
	}
	hash := digestOf(secret)
	found := r.find(hash)
	if found == nil && looksMade(secret) {
		err := r.follower.AwaitRead(ctx)
		if found = r.find(hash); found == nil && err != nil {
			return nil, err
		}
	}
	switch {
	case found == nil:
		return nil, ErrUnknown
	case found.caller.Revoked():
		return nil, ErrRevoked
	}
	return &found.caller, nil
}

func (r *Ring) find(hash digest) *entry {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byHash[hash]
}

// learn takes in records that the store has.
func (r *Ring) learn(records []record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, stored := range records {
		known := r.byID[stored.ID]
		if known == nil {
			known = r.add(stored)
		}
		if stored.Revoked() {
			known.record, known.revocation = stored, nil
			known.revoke()
		}
		if stored.Revoked() == known.Revoked() {
			delete(r.unsaved, known)
		}
	}
}

func (r *Ring) add(stored record) *entry {
	added := &entry{record: stored, caller: Caller{ID: stored.ID, Name: stored.Name, Role: stored.Role, Policy: stored.Policy}}
	added.caller.valid, added.revoke = context.WithCancel(context.Background())
	r.byHash[stored.Hash], r.byID[stored.ID] = added, added
	r.byAge = slices.Insert(r.byAge, r.rank(added), added)
	if stored.Role == Agent {
		r.revokeFirstComer()
	}
	return added
}

// rank is the place of a key in byAge.
func (r *Ring) rank(key *entry) int {
	i, _ := slices.BinarySearchFunc(r.byAge, key, compareAge)
	return i
}

func compareAge(a, b *entry) int {
	return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}
