package budgets

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// A replica has one commit under way for each policy. Calls that arrive meanwhile
// share the next, so they never conflict with each other, and a lone call waits for nobody.

const (
	maxWaiting = 10_000 // calls under one policy
	// maxWait is the time after which no further commit is tried for a call.
	maxWait = 10 * time.Second
)

var (
	errCrowded   = store.Unavailable(errors.New("too many calls are waiting for their budgets"))
	errContended = store.Unavailable(errors.New("the call has waited too long for its budgets"))
	errAbandoned = errors.New("the commit that this call shared has panicked")
)

// entry is a call in the queue, and then its outcome.
type entry struct {
	*Call
	ctx      context.Context
	spend    *store.Tx
	waiver   engine.Waiver
	deadline time.Time
	// followers are the same caller's next calls, which share this one's place in the queue.
	followers     []*entry
	followersSize int
	// woken gets the batch that this entry is to lead, or nil once its outcome is set.
	woken chan []*entry

	version store.Version
	err     error
}

// size is the number of charges that the entry brings to a commit.
func (e *entry) size() int { return len(e.Charges) + e.followersSize }

func (e *entry) fail(err error) {
	e.err = err
	for _, follower := range e.followers {
		follower.err = err
	}
}

// withFollowers lists the calls of entries in the order in which they count.
func withFollowers(entries []*entry) []*entry {
	calls := make([]*entry, 0, len(entries))
	for _, e := range entries {
		calls = append(append(calls, e), e.followers...)
		for _, follower := range e.followers {
			follower.deadline = e.deadline
		}
	}
	return calls
}

// join returns once e has its outcome.
func (l *Ledger) join(e *entry) {
	if err := e.ctx.Err(); err != nil {
		e.fail(store.Unavailable(err))
		return
	}
	e.deadline = time.Now().Add(maxWait)
	policy := e.Policy.Name()
	l.mu.Lock()
	switch waiting, busy := l.waiting[policy]; {
	case !busy:
		l.waiting[policy] = []*entry{e}
		l.mu.Unlock()
		l.lead(policy, l.next(policy, false))
	case len(waiting) >= maxWaiting:
		l.mu.Unlock()
		e.fail(errCrowded)
	default:
		e.woken = make(chan []*entry, 1)
		l.waiting[policy] = append(waiting, e)
		l.mu.Unlock()
		if batch := <-e.woken; batch != nil {
			l.lead(policy, batch)
		}
	}
}

// lead settles a batch in the goroutine of its first entry, and hands the queue on.
func (l *Ledger) lead(policy string, entries []*entry) {
	err := errAbandoned
	defer func() {
		next := l.next(policy, errors.Is(err, store.ErrUnavailable))
		if errors.Is(err, store.ErrUnavailable) {
			entries = slices.Concat(entries, next) // They would each wait for the same failure.
		} else if next != nil {
			defer func() { next[0].woken <- next }()
		}
		for i, e := range entries {
			if err != nil {
				e.fail(err)
			}
			if i > 0 {
				e.woken <- nil
			}
		}
	}()
	err = newBatch(l, policy, withFollowers(entries)).settle(context.WithoutCancel(entries[0].ctx))
}

// next takes the next batch from the queue, or all of it. An entry that spends an approval goes alone.
func (l *Ledger) next(policy string, all bool) []*entry {
	runtime.Gosched() // Calls that have arrived but not yet run can then share the commit.
	l.mu.Lock()
	defer l.mu.Unlock()
	waiting := l.waiting[policy]
	if all || len(waiting) == 0 {
		delete(l.waiting, policy)
		return waiting
	}
	size, charges := 1, waiting[0].size()
	for ; size < len(waiting) && waiting[0].spend == nil && waiting[size].spend == nil; size++ {
		if charges += waiting[size].size(); charges > engine.MaxLimits {
			break
		}
	}
	if l.waiting[policy] = waiting[size:]; size == len(waiting) {
		l.waiting[policy] = nil
	}
	return waiting[:size]
}
