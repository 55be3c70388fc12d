package console

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
)

const (
	lifetime = 12 * time.Hour
	// maxSessions bounds those of one key. One more ends the oldest.
	maxSessions = 100
	// recheckInterval is how long a stream may outlast its session.
	recheckInterval = time.Second
)

// ErrNoSession means that a request's session never was, has expired, or was signed out.
var ErrNoSession = errors.New("the session has ended: sign in again")

// Sessions keeps sign-ins in the store, so that every replica knows them.
type Sessions struct {
	Store store.Store
	Keys  *keys.Ring
	// Secure keeps the cookie off plain HTTP.
	Secure bool
}

// ticket is what a browser holds, in two halves. Scripts cannot read the cookie, and other
// servers on the same host, which are sent the cookie, never see the proof.
type ticket struct {
	keyID  string
	cookie string
	proof  string
}

// session is a ticket as it is stored.
type session struct {
	Seal    []byte    `json:"seal"`
	Expires time.Time `json:"expires"`
}

func recordOf(keyID string) string { return "console-sessions:" + keyID }

func (s *Sessions) seal(ctx context.Context, t ticket) ([]byte, *keys.Caller, error) {
	return s.Keys.Seal(ctx, t.keyID, t.cookie+"\n"+t.proof)
}

func (s *Sessions) open(ctx context.Context, keyID string) (ticket, error) {
	t := ticket{keyID: keyID, cookie: rand.Text(), proof: rand.Text()}
	seal, _, err := s.seal(ctx, t)
	if err != nil {
		return ticket{}, err
	}
	return t, s.change(ctx, keyID, func(live []session, now time.Time) []session {
		return append(live[max(0, len(live)+1-maxSessions):], session{seal, now.Add(lifetime)})
	})
}

func (s *Sessions) close(ctx context.Context, t ticket) error {
	seal, _, err := s.seal(ctx, t)
	if err != nil {
		return err
	}
	return s.change(ctx, t.keyID, func(live []session, _ time.Time) []session {
		return slices.DeleteFunc(live, func(one session) bool { return hmac.Equal(one.Seal, seal) })
	})
}

func (s *Sessions) holder(ctx context.Context, t ticket) (*keys.Caller, error) {
	seal, caller, err := s.seal(ctx, t)
	if errors.Is(err, keys.ErrUnknown) {
		return nil, ErrNoSession
	} else if err != nil {
		return nil, err
	}
	found, err := s.Store.Get(ctx, recordOf(t.keyID))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(liveSessions(found), func(one session) bool { return hmac.Equal(one.Seal, seal) }) {
		return nil, ErrNoSession
	}
	return caller, nil
}

func (s *Sessions) change(ctx context.Context, keyID string, edit func(live []session, now time.Time) []session) error {
	found, err := s.Store.Get(ctx, recordOf(keyID))
	for err == nil {
		value, _ := json.Marshal(edit(liveSessions(found), found.Time)) // Bytes, and times near now, always encode.
		var tx store.Tx
		tx.Check(recordOf(keyID), found.Records[0].Version)
		tx.Put(recordOf(keyID), value, lifetime)
		_, err = s.Store.Commit(ctx, &tx)
		conflict := store.AsConflict(err)
		if conflict == nil {
			break
		}
		found, err = conflict.Snapshot, nil
	}
	return err
}

// liveSessions reads a key's record, oldest first. One that is absent or unreadable has none.
func liveSessions(found store.Snapshot) (live []session) {
	if json.Unmarshal(found.Records[0].Value, &live) != nil {
		return nil
	}
	return slices.DeleteFunc(live, func(one session) bool { return !one.Expires.After(found.Time) })
}
