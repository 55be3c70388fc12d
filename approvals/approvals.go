// Package approvals is the life of a hold: a tool call that waits for a person.
//
//	Open ─► Pending ─Resolve─► Approved ─Redeem─► Used
//	           ├─Resolve─► Rejected │
//	           └──────► Expired ◄───┘
//
// An approval from before a possible loss of writes in the store returns to
// Pending, since its token may have been spent. Any number of services may
// share one store.
//
// Besides the errors of this package, a method may return store.ErrUnavailable.
// Only a nil error from Redeem or RedeemApproved lets a call through.
package approvals

import (
	"errors"
	"time"
)

// The limits on holds.
const (
	DefaultTTL      = time.Hour
	Retention       = 30 * 24 * time.Hour // of a finished hold's record
	MaxArguments    = 1 << 20             // bytes in the arguments of one hold
	MaxPending      = 10_000              // holds for one owner
	MaxPendingBytes = 64 << 20            // of their arguments
	MaxComment      = 4 << 10             // bytes in a comment
	MaxWait         = 5 * time.Minute     // a longer wait in Get is cut to this
	MaxWatchedIDs   = 1000                // in one Watch
	MaxPageSize     = 1000                // a larger page is cut to this

	maxName    = 256      // bytes in an owner, a reviewer or a message id
	maxDetails = 16 << 10 // bytes in all the other text of a hold
)

var (
	// ErrNotFound is also the answer for a hold that the viewer may not see.
	ErrNotFound = errors.New("no such approval")
	// ErrInvalid is wrapped by every complaint about the form of a request.
	ErrInvalid = errors.New("invalid request")
	// ErrMustNameHolds refuses an anonymous List, or Watch without ids.
	ErrMustNameHolds = errors.New("a caller without a key must name its holds by id")

	// ErrTooLarge and ErrTooManyHolds come from Open.
	ErrTooLarge = errors.New("the call is too large to hold")
	// ErrTooManyHolds means that the owner is at MaxPending or MaxPendingBytes.
	ErrTooManyHolds = errors.New("this caller already has 10,000 holds or 64 MiB of arguments pending")

	// ErrContradiction refuses a resolution that differs from the first.
	ErrContradiction = errors.New("the approval was already resolved the other way")
	// ErrExpired refuses the resolution of a hold, or the use of a token, whose time has passed.
	ErrExpired = errors.New("the approval has expired")
	// ErrReplayed refuses a signed resolution that may have been acted on before the store lost writes.
	ErrReplayed = errors.New("the store may have lost writes since this message was signed; send a new message")

	// ErrTokenInvalid means that a token is unknown, or is for another call. Nothing was spent.
	ErrTokenInvalid = errors.New("the approval token is not valid for this call")
	// ErrTokenUsed means that the token has let its call through already.
	ErrTokenUsed = errors.New("the approval token has been used")
	// ErrOutdated is a Spender's word that the reviewer was not told of all that now stops the call.
	// The approval then expires, so that the call can be held anew.
	ErrOutdated = errors.New("the approval does not cover all that stops the call")
	// ErrNotApproved comes from RedeemApproved when the call has no approved, unspent hold.
	ErrNotApproved = errors.New("the call has no approval to use")

	// ErrCursorTooOld ends a watch that cannot go on without a gap.
	ErrCursorTooOld = errors.New("the cursor is too old, or the store may have lost writes since; watch again without a cursor")
	// ErrSlowReader ends a watch whose reader has fallen too far behind.
	ErrSlowReader = errors.New("the reader is too slow for the rate of changes; watch again")
	// ErrTooManyWatchers refuses a watch or a wait when this process has 100,000 of them.
	ErrTooManyWatchers = errors.New("this server has too many watchers")
	// ErrClosed ends a watch when the service closes.
	ErrClosed = errors.New("the server is shutting down; watch again from the last cursor")
)

// State is where a hold is in its life.
type State uint8

// The values of the states are stored.
const (
	Pending State = iota + 1
	Approved
	Rejected
	Expired
	Used
)

func (s State) String() string {
	if s < Pending || s > Used {
		return "unknown"
	}
	return [...]string{"pending", "approved", "rejected", "expired", "used"}[s-Pending]
}

// Finished reports whether the state is one that a hold never leaves.
func (s State) Finished() bool { return s > Approved }

// Call is everything to which a token is bound. Equal calls share a hold.
type Call struct {
	// Owner is the id of the caller's key. Callers without a key share the empty owner.
	Owner   string
	AgentID string
	RunID   string
	Policy  string
	Tool    string
	// ArgumentsDigest is a collision-resistant hash of the arguments by value. It must be set.
	ArgumentsDigest [32]byte

	// Spend, if set, takes the store's place for the transaction that spends the call's approval,
	// and may add to it. An error of its own leaves the approval unspent, but see ErrOutdated. It binds no token.
	Spend Spender
}

// Details tell a reviewer why a call was held. This package only keeps them.
type Details struct {
	OwnerName     string
	DecisionID    string
	PolicyVersion string
	RuleLabel     string
	RuleDigest    string // to tell whether the rule has changed since
	Reason        string
	RiskFactors   []string
}

// Approval is a hold as others see it. It never has the token.
type Approval struct {
	ID    string // unguessable
	State State

	Owner, AgentID, RunID, Policy, Tool string
	// Arguments is JSON text: as sent until the hold is finished, and masked from then on.
	Arguments string
	// Masked reports that Arguments differs from what was sent.
	Masked bool
	Details

	CreatedAt time.Time
	// ExpiresAt is the end of the wait, and from an approval on, of the token.
	ExpiresAt time.Time
	// ResolvedAt, Reviewer and Comment are zero while no resolution stands.
	ResolvedAt        time.Time
	Reviewer, Comment string
	// FinishedAt is when the hold was rejected, expired or used.
	FinishedAt time.Time
	// Reopened reports that an earlier approval was withdrawn because the store
	// may have lost writes. The call may have run under it.
	Reopened bool
}

// Viewer is who asks to see holds. The zero Viewer is a caller without a key.
type Viewer struct {
	// Owner is as in Call. An owner sees its own holds, and their tokens.
	Owner string
	// Reviewer sees every hold, and no token.
	Reviewer bool
}

func (v Viewer) sees(a *Approval) bool { return v.Reviewer || v.Owner == a.Owner }

func (v Viewer) anonymous() bool { return v == Viewer{} }
