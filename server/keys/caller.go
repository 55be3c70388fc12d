// Package keys says who a caller is. It keeps the hashes of keys in the store,
// and checks a key against a copy of them in memory.
package keys

import "context"

// Role is what a key may do. server/access.go has the table.
type Role string

// The roles. Only agents decide, so a key that works in an agent can never approve.
const (
	Agent    Role = "agent"
	Reviewer Role = "reviewer"
	Admin    Role = "admin"
)

// AnonymousID is the ID that all callers with no key share.
const AnonymousID = "anonymous"

// Caller is who made a call. It is shared between calls and never changed.
type Caller struct {
	// ID names the key. It is not secret, is never empty, and is the same on every replica.
	ID   string
	Name string
	Role Role
	// Policy is the one policy that an agent may use, or empty for any.
	Policy string

	// valid ends when the key is revoked. It is nil if that cannot happen.
	valid context.Context
}

// Anonymous returns an agent with no key, which nothing revokes.
func Anonymous() *Caller { return &Caller{ID: AnonymousID, Name: AnonymousID, Role: Agent} }

// IsAnonymous reports whether the caller sent no key.
func (c *Caller) IsAnonymous() bool { return c.ID == AnonymousID }

// MayName reports whether the caller may put this in a request's policy field.
func (c *Caller) MayName(policy string) bool {
	return policy == "" || c.Policy == "" || policy == c.Policy
}

// Revoked reports whether the caller has lost its access since it was admitted.
func (c *Caller) Revoked() bool { return c.valid != nil && c.valid.Err() != nil }

// OnRevoked is context.AfterFunc for the moment at which the caller loses its access.
func (c *Caller) OnRevoked(f func()) (stop func() bool) {
	if c.valid == nil {
		return func() bool { return true }
	}
	return context.AfterFunc(c.valid, f)
}
