// Package redisstore keeps the store in Redis 7.0 or later: standalone, behind
// Sentinel, or in a Cluster, where one hash tag puts all of it in one slot.
package redisstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/store"
)

// Store implements store.Store.
type Store struct {
	client   redis.UniversalClient
	prefix   string
	timeout  time.Duration
	receipts receipts
	clock    clock
	hung     atomic.Bool

	closed context.Context
	close  context.CancelFunc
}

// Each kind of data has its own keys, so that no command meets a key of the wrong type.
const (
	recordKeys  = "r:"
	indexKeys   = "i:"
	counterKeys = "c:"
	logKeys     = "l:"
	receiptKeys = "receipt:"
	formatKey   = "format"
	barrierKey  = "barrier"
)

// Open connects to the Redis that a URL names (docs/storage.md has the forms),
// and fails unless it answers. No error quotes a password.
func Open(ctx context.Context, url string) (*Store, error) {
	settings, err := parseURL(url)
	if err != nil {
		return nil, fmt.Errorf("invalid Redis URL: %w", err)
	}
	quietDriver()
	s := &Store{client: settings.newClient(), prefix: "{" + settings.namespace + "}:", timeout: settings.timeout}
	s.receipts.prefix = s.prefix + receiptKeys + rand.Text()[:16] + ":"
	s.closed, s.close = context.WithCancel(context.Background())
	if _, err := s.Get(ctx); err != nil {
		_ = s.Close()
		return nil, fmt.Errorf("redis at %s: %w", strings.Join(settings.options.Addrs, ", "), err)
	}
	return s, nil
}

// Close implements store.Store.
func (s *Store) Close() error {
	if s.closed.Err() != nil {
		return nil //nolint:nilerr // closing twice is harmless
	}
	s.close()
	return s.client.Close()
}

// Now implements store.Store.
func (s *Store) Now() store.Stamp { return s.clock.now() }

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	if err := store.ValidateNames(keys...); err != nil {
		return store.Snapshot{}, err
	}
	call := s.newCall("get", len(keys), 0)
	for _, key := range keys {
		call.keys = append(call.keys, s.prefix+recordKeys+key)
	}
	reply, err := s.run(ctx, call)
	if err != nil {
		return store.Snapshot{}, err
	}
	return reply.snapshot(len(keys))
}

// Peek implements store.Store.
func (s *Store) Peek(ctx context.Context, key string) (record store.Record, err error) {
	if err := store.ValidateNames(key); err != nil {
		return record, err
	}
	err = s.guard(ctx, 0, func(ctx context.Context) error {
		stored, err := s.client.Get(ctx, s.prefix+recordKeys+key).Bytes()
		if err == nil {
			record, err = parseRecord(stored)
		} else if errors.Is(err, redis.Nil) {
			return nil
		}
		return err
	})
	return record, err
}

// Range implements store.Store.
func (s *Store) Range(ctx context.Context, r store.Range) (members []string, err error) {
	if err := store.ValidateRead(r.Index, r.Limit); err != nil {
		return nil, err
	}
	bounds := &redis.ZRangeBy{Min: "[" + r.From, Max: "(" + r.To, Count: int64(r.Limit)}
	if r.To == "" {
		bounds.Max = "+"
	}
	read := s.client.ZRangeByLex
	if r.Reverse {
		read = s.client.ZRevRangeByLex
	}
	err = s.guard(ctx, 0, func(ctx context.Context) (err error) {
		members, err = read(ctx, s.prefix+indexKeys+r.Index, bounds).Result()
		return err
	})
	return members, err
}

// Risks describes, for the operator, each setting of this Redis that can lose holds.
func (s *Store) Risks(ctx context.Context) ([]string, error) {
	var info string
	err := s.guard(ctx, 0, func(ctx context.Context) error {
		primary, err := s.primary(ctx)
		if err == nil {
			info, err = primary.Info(ctx).Result()
		}
		return err
	})
	var risks []string
	if strings.Contains(info, "aof_enabled:0") {
		risks = append(risks, "Redis has appendonly off, so its restart loses holds and keys")
	}
	if strings.Contains(info, "maxmemory_policy:") && !strings.Contains(info, "maxmemory_policy:noeviction") {
		risks = append(risks, "Redis has a maxmemory-policy other than noeviction, so it may drop holds and keys when full")
	}
	return risks, err
}

// primary returns a client of the one server that has the data, for commands that name no key.
func (s *Store) primary(ctx context.Context) (redis.Cmdable, error) {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.MasterForKey(ctx, s.prefix+formatKey)
	}
	return s.client, nil
}

// quietDriver moves the log of go-redis, which is global and repeats the
// errors that it also returns, from standard error to the debug level.
var quietDriver = sync.OnceFunc(func() { redis.SetLogger(debugLog{}) })

type debugLog struct{}

func (debugLog) Printf(ctx context.Context, format string, args ...any) {
	slog.DebugContext(ctx, fmt.Sprintf(format, args...))
}
