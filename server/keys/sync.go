package keys

import (
	"context"
	"maps"
	"slices"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/store"
)

// pageRecords bounds a page that restores keys.
const pageRecords = 500

// Run keeps the ring and the store in step until ctx ends.
func (r *Ring) Run(ctx context.Context) { r.follower.Run(ctx) }

// Failing reports whether the last attempt to keep in step with the store failed.
func (r *Ring) Failing() bool { return r.follower.Failing() }

// refresh learns what the store has.
func (r *Ring) refresh(ctx context.Context) error {
	r.journal.Lock()
	defer r.journal.Unlock()
	return r.journal.read(ctx, r.learn, r.doubtStore)
}

// doubtStore marks every key as unsaved, until the store shows that it has it.
func (r *Ring) doubtStore() {
	r.logger.Warn("the store has lost changes to keys; writing back those known here")
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range r.byAge {
		if known.ID != configuredID {
			r.unsaved[known] = struct{}{}
		}
	}
}

// save writes what only memory knows.
func (r *Ring) save(ctx context.Context) error {
	r.journal.Lock()
	defer r.journal.Unlock()
	for {
		records, trail := r.unsavedRecords()
		if len(records) == 0 {
			return nil
		}
		if _, err := r.write(ctx, records, trail...); err != nil {
			return err
		}
	}
}

// unsavedRecords returns a page of the oldest, which a reader adds at the least cost,
// and the audit entries of the revocations among them that the store has never had.
func (r *Ring) unsavedRecords() (records []record, trail []audit.Entry) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	unsaved := slices.SortedFunc(maps.Keys(r.unsaved), compareAge)
	for _, known := range unsaved[:min(len(unsaved), pageRecords)] {
		records = append(records, known.record)
		if known.revocation != nil {
			trail = append(trail, *known.revocation)
		}
	}
	return records, trail
}

// write appends records, or else reads what another replica wrote first. The journal must be locked.
func (r *Ring) write(ctx context.Context, records []record, trail ...audit.Entry) (written bool, err error) {
	switch err := r.journal.append(ctx, records, trail); {
	case store.AsConflict(err) != nil:
		return false, r.journal.read(ctx, r.learn, r.doubtStore)
	case err != nil:
		return false, err
	}
	r.learn(records)
	return true, nil
}
