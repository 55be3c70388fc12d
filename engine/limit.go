package engine

import (
	"time"

	"github.com/toolgate/toolgate/engine/internal/number"
	"github.com/toolgate/toolgate/engine/internal/selector"
)

// The kinds of thing in a policy that can decide a call.
const (
	KindRule     = "rule"
	KindBudget   = "budget"
	KindSequence = "sequence"
)

// Whose calls a budget or a sequence takes together. A run or an agent is the same under
// any key. Calls that name none are taken together by their key.
const (
	PerRun    = "run"
	PerAgent  = "agent"
	PerKey    = "key"
	PerPolicy = "policy"
)

const (
	// MaxLimits bounds the budgets and sequences of a policy, which may all go into one transaction.
	MaxLimits = 500
	// RunIdleTime is how long a budget or sequence with no window remembers a run after the last call that it counted.
	RunIdleTime = 7 * 24 * time.Hour
	// sumCost is the "sum" that stands for the request's own field.
	sumCost = "cost_cents"
)

// Amount is an exact decimal with up to 18 places.
type Amount = number.Amount

// Limit is a budget or a sequence: a test of a call against earlier ones. It is read-only.
type Limit struct {
	// Rule is what a decision names when the limit stops a call.
	Rule
	// Kind is KindBudget or KindSequence.
	Kind string
	// ID follows from the policy's name and from what is counted, for whom and how long.
	// Limits with one ID share their buckets.
	ID  [8]byte
	Per string
	// Window is 0 for a limit that lasts as long as its run.
	Window time.Duration
	// Sum is the path that a budget sums, or cost_cents. It is empty if calls are counted.
	Sum string
	Max Amount

	// steps are the calls that the limit is about. A budget has one.
	steps []*rule
	// pattern has, for each call of a sequence, its place in steps.
	pattern []uint8
	// path is the Sum, and items what must each have an amount, if it sums over a list.
	path, items *selector.Path
	sumAt       position
	// mark stands for the limit in a Waiver. It follows from the ID and the Max.
	mark string
	// own has the message and the risk factors.
	own *rule
	// identity is the ID before the policy's name is known.
	identity []byte
}

// lifetime is how long a counted call matters, in milliseconds.
func (l *Limit) lifetime() int64 {
	if l.Window == 0 {
		return RunIdleTime.Milliseconds()
	}
	return l.Window.Milliseconds()
}

// limits are a policy's budgets and then its sequences, with an index of their steps.
type limits struct {
	all   []*Limit
	index index
	// places tells what the numbers in the index stand for.
	places []place
}

type place struct {
	limit *Limit
	step  int
}

// Limits lists the policy's budgets and then its sequences.
func (p *Policy) Limits() []*Limit { return p.limits.all }
