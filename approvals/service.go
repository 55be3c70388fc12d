package approvals

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/toolgate/toolgate/store"
)

// Config is optional in every part.
type Config struct {
	// Outbox hears of holds that are requested, resolved or expired. A *webhook.Sender is one.
	Outbox Outbox
	// Changed hears of each step that this service has stored, perhaps without the arguments. It must not block.
	Changed func(Approval)
	// Mask takes the secrets out of a name or a sentence, for the outbox and the audit trail. Nil leaves them as they are.
	Mask func(string) string
	// Pace runs each read of a watcher's present state, which returns its bytes, and may delay it. It may be nil.
	Pace func(ctx context.Context, read func() (int, error)) error
	// Logger hears of failures in the background. The default is slog's.
	Logger *slog.Logger
}

// Outbox stores messages about holds in the very transaction that changes them.
type Outbox interface {
	// Add adds at most 64 steps to tx, which may never commit.
	Add(tx *store.Tx, event Event)
	// Wake follows a commit. It must not block.
	Wake()
}

// Event is a hold's arrival in a state other than Used. Its arguments, names and comment are masked.
type Event struct {
	Time     time.Time
	Approval Approval
}

// Service is safe for concurrent use.
type Service struct {
	store   store.Store
	outbox  Outbox
	changed func(Approval)
	mask    func(string) string
	pace    func(context.Context, func() (int, error)) error
	logger  *slog.Logger
	feed    *feed
	recent  recent
	// keep is the number of changes from which a watcher can resume, and by which it may lag.
	keep int

	stop    context.CancelFunc
	sweeper sync.WaitGroup
}

// New starts a service, which expires holds in the background until Close.
func New(st store.Store, config Config) *Service {
	s := newService(st, config, 10_000)
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.sweeper.Go(func() { s.sweepLoop(ctx) })
	return s
}

func newService(st store.Store, config Config, keep int) *Service {
	logger := cmp.Or(config.Logger, slog.Default())
	if config.Mask == nil {
		config.Mask = func(text string) string { return text }
	}
	return &Service{
		store: st, outbox: config.Outbox, changed: config.Changed, mask: config.Mask, pace: config.Pace,
		logger: logger, keep: keep, feed: newFeed(st, keep), stop: func() {},
	}
}

// Close ends background work, watches (with ErrClosed) and waits (with the
// present state), so call it before waiting for RPCs to drain. The other
// methods work for as long as the store stays open.
func (s *Service) Close() {
	s.stop()
	s.feed.close()
	s.sweeper.Wait()
}

// maxAttempts bounds the retries after conflicts. Each conflict is another
// caller's progress, and a hold changes only a few times in its life.
const maxAttempts = 32

var errContended = store.Unavailable(errors.New("the hold keeps changing"))

func (s *Service) commit(ctx context.Context, commit committer, tx *store.Tx) (store.Version, error) {
	version, err := commit(ctx, tx)
	if err != nil {
		return version, err
	}
	if s.outbox != nil {
		s.outbox.Wake()
	}
	for _, write := range tx.Writes {
		if s.changed != nil && write.Op == store.OpAppend && write.Name == changeLog {
			h, _ := decode(write.Value) // move has just encoded it
			s.changed(h.Approval)
		}
	}
	return version, nil
}

// commitHold commits a transaction that stores h.
func (s *Service) commitHold(ctx context.Context, commit committer, tx *store.Tx, h *hold) (err error) {
	if h.version, err = s.commit(ctx, commit, tx); err == nil {
		s.recent.note(h)
	}
	return err
}

// load returns a hold as it is stored, and the time and epoch of reading it.
func (s *Service) load(ctx context.Context, id string) (*hold, store.Stamp, error) {
	if !validID(id) {
		return nil, store.Stamp{}, ErrNotFound
	}
	found, err := s.store.Get(ctx, holdKey(id))
	if err != nil {
		return nil, store.Stamp{}, err
	}
	stored, err := s.decode(found.Records[0])
	return stored, found.Stamp, err
}

func (s *Service) decode(record store.Record) (*hold, error) {
	stored, err := decodeHold(record)
	if err == nil {
		s.recent.note(stored)
	}
	return stored, err
}

// read returns a hold as it stands now, whether or not the sweeper has caught up with it.
func (s *Service) read(ctx context.Context, id string) (*hold, error) {
	stored, now, err := s.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return stored.at(now), nil
}
