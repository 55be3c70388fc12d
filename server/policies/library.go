package policies

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/follow"
)

// maxAttempts bounds the retries of what other replicas' changes keep overtaking.
const maxAttempts = 200

var errContended = store.Unavailable(errors.New("the stored policies keep changing"))

// Library reads and changes the stored policies of a Set. It is safe for concurrent use.
//
// Like the keys, it never goes back: a version that the store loses stays in
// force and is written again, since the one before may have been in shadow mode.
type Library struct {
	set      *Set
	store    store.Store
	follower *follow.Follower
	// admitted and working are the places of Work.
	admitted, working *semaphore.Weighted

	// turn guards the rest, and is held while the catalog is read or written.
	turn *semaphore.Weighted
	// catalog is as last read. known has the latest version of each name, from there or from before a loss.
	catalog catalog
	known   map[string]*Entry
}

// openLibrary fails if it cannot read the store, since a call would then get the wrong policy or none.
func openLibrary(ctx context.Context, set *Set) (*Library, map[string]*Entry, error) {
	l := &Library{
		set: set, store: set.config.Store, known: map[string]*Entry{}, turn: semaphore.NewWeighted(1),
		admitted: semaphore.NewWeighted(maxWorking + maxWaiting), working: semaphore.NewWeighted(maxWorking),
	}
	l.follower = follow.New(follow.Config{
		What: "policies", Logger: set.config.Logger,
		Read: func(ctx context.Context) error { return l.inTurn(ctx, l.read) },
		Save: func(ctx context.Context) error { return l.inTurn(ctx, l.restore) },
	})
	showOutOfStep(set.config.Metrics, l.follower.Failing)
	if _, err := l.learn(ctx); err != nil {
		return nil, nil, fmt.Errorf("cannot read the stored policies: %w", err)
	}
	return l, maps.Clone(l.known), nil
}

func (l *Library) inTurn(ctx context.Context, work func(context.Context) error) error {
	if err := l.turn.Acquire(ctx, 1); err != nil {
		return store.Unavailable(err)
	}
	defer l.turn.Release(1)
	return work(ctx)
}

func (l *Library) publish() {
	l.set.publish(func(next *snapshot) { next.stored = maps.Clone(l.known) })
}

// read puts in force what the store has that is new.
func (l *Library) read(ctx context.Context) error {
	changed, err := l.learn(ctx)
	if changed {
		l.publish()
	}
	return err
}

// learn takes in all changes up to one instant, or none.
func (l *Library) learn(ctx context.Context) (changed bool, _ error) {
	head, err := readHead(ctx, l.store)
	if err != nil || head == l.catalog.head {
		return false, err
	}
	for range maxAttempts {
		current, err := readCatalog(ctx, l.store)
		if err != nil {
			return false, err
		}
		var news, written []*Entry
		for name, version := range current.latest {
			if known := l.known[name]; known == nil || !known.is(version) && (known.Broken != nil || !known.At.After(version.At)) {
				entry := &Entry{Name: name, Version: version}
				if news = append(news, entry); !version.Deleted {
					written = append(written, entry)
				}
			}
		}
		if err := readDocuments(ctx, l.store, written...); err != nil {
			return false, err
		}
		if overtaken, err := l.overtaken(ctx, current, written); err != nil {
			return false, err
		} else if overtaken {
			continue
		}
		for _, entry := range news {
			l.known[entry.Name] = compileStored(entry)
		}
		l.catalog = current
		return len(news) > 0, nil
	}
	return false, errContended
}

// overtaken reports whether a text may be missing only because later changes have pushed it out of the history.
func (l *Library) overtaken(ctx context.Context, c catalog, entries []*Entry) (bool, error) {
	for _, entry := range entries {
		if entry.Broken != nil {
			head, err := readHead(ctx, l.store)
			return head != c.head, err
		}
	}
	return false, nil
}

// compileStored runs no tests: they passed when the version was stored.
func compileStored(entry *Entry) *Entry {
	if entry.Deleted {
		return entry
	}
	if entry.Broken == nil {
		entry.Policy, entry.Broken = load(entry.Name, entry.Document)
	}
	if entry.Broken != nil {
		reason := fmt.Sprintf("this server cannot load version %d of the stored policy %q; its log says why", entry.Number, entry.Name)
		entry.Policy = engine.Refusing(entry.Name, engine.Refusal(CodeInvalidPolicy, reason))
		entry.Shadow, entry.DefaultVerdict, entry.Rules = false, engine.Deny.String(), 0
	}
	return entry.numbered(entry.Number)
}

// lost returns a version that is known here and that the store no longer has, or nil.
func (l *Library) lost() *Entry {
	for name, known := range l.known {
		if known.Broken == nil && !known.is(l.catalog.latest[name]) {
			return known
		}
	}
	return nil
}

// restore writes back what the store has lost.
func (l *Library) restore(ctx context.Context) error {
	for known := l.lost(); known != nil; known = l.lost() {
		entry, action := known, audit.PolicyPut
		if taken := l.catalog.latest[known.Name].Number; taken >= known.Number {
			entry = known.numbered(taken + 1)
		}
		if entry.Deleted {
			action = audit.PolicyDelete
		}
		err := l.commit(ctx, entry, action, "written again after the store lost it")
		if store.AsConflict(err) != nil {
			err = l.read(ctx)
		} else if err == nil {
			l.set.config.Logger.Warn("the store had lost a version of a policy, which is now written back", "policy", entry.Name, "version", entry.Number)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// commit stores a version and puts it in force. It fails with a *store.Conflict if there is something to read first.
func (l *Library) commit(ctx context.Context, entry *Entry, action audit.Action, summary string) (err error) {
	detail := strings.TrimSuffix(fmt.Sprintf("version %d: %s", entry.Number, summary), ": ")
	if l.catalog, err = l.catalog.commit(ctx, l.store, entry, action, detail); err == nil {
		l.known[entry.Name] = entry
		l.publish()
	}
	return err
}

// catchUp brings memory and the store into step.
func (l *Library) catchUp(ctx context.Context) error {
	if err := l.read(ctx); err != nil {
		return err
	}
	return l.restore(ctx)
}
