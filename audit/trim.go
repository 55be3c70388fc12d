package audit

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

const (
	// keep is how many resolutions stay, and how many other changes.
	keep         = 100_000
	trimInterval = 10 * time.Second
	// trimKey is rewritten by each trim, so that two replicas never count one removal twice.
	trimKey = "audit:trim"
)

// KeepBounded removes the oldest entries past the limit, until ctx ends. Every replica may run it.
func KeepBounded(ctx context.Context, s store.Store, logger *slog.Logger) {
	for duration.Pause(ctx, trimInterval) {
		for _, section := range sections {
			// Others report an outage.
			if err := trim(ctx, s, section, keep); err != nil && !errors.Is(err, store.ErrUnavailable) {
				logger.Error("cannot trim the audit trail", "error", err)
			}
		}
	}
}

func trim(ctx context.Context, s store.Store, section string, limit int64) error {
	for {
		count, lastTrim, err := measure(ctx, s, section)
		if err != nil || count <= limit {
			return err
		}
		wanted := int(min(count-limit, store.MaxItems))
		oldest, err := s.Range(ctx, store.Range{Index: section, Limit: wanted})
		if err != nil || len(oldest) == 0 {
			return err
		}
		var tx store.Tx
		tx.Check(trimKey, lastTrim)
		tx.Unindex(section, oldest...)
		tx.Add(section, -int64(wanted), store.MaxCounter)
		tx.Put(trimKey, []byte(section), 0)
		if _, err := s.Commit(ctx, &tx); err != nil && store.AsConflict(err) == nil {
			return err
		}
	}
}

// measure reads a counter in the one way that the store offers: by an addition that must be refused.
func measure(ctx context.Context, s store.Store, section string) (count int64, lastTrim store.Version, _ error) {
	var tx store.Tx
	tx.Check(trimKey, store.Absent)
	tx.Add(section, 1, -store.MaxCounter)
	_, err := s.Commit(ctx, &tx)
	if found := store.AsConflict(err); found != nil {
		count, lastTrim, err = found.Counters[0], found.Records[0].Version, nil
	}
	return count, lastTrim, err
}
