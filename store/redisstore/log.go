package redisstore

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/store"
)

// A log is a stream whose ids are 0-1, 0-2 and so on. An entry has one field,
// named for the epoch in which it was written.
const idPrefix = "0-"

// LogEnd implements store.Store.
func (s *Store) LogEnd(ctx context.Context, log string) (store.Cursor, error) {
	if err := store.ValidateNames(log); err != nil {
		return store.Cursor{}, err
	}
	call := s.newCall("end", 1, 0)
	call.keys = append(call.keys, s.prefix+logKeys+log)
	reply, err := s.run(ctx, call)
	if err != nil {
		return store.Cursor{}, err
	}
	id, _ := reply.values[0].(string)
	return store.Cursor{Epoch: reply.stamp.Epoch, Seq: sequence(id)}, nil
}

// ReadLog implements store.Store.
func (s *Store) ReadLog(ctx context.Context, log string, after store.Cursor, limit int, wait time.Duration) ([]store.Entry, error) {
	if err := store.ValidateRead(log, limit); err != nil {
		return nil, err
	}
	messages, err := s.readStream(ctx, log, after.Seq, limit, wait)
	if err != nil {
		return nil, err
	}
	if len(messages) == 0 {
		// Redis waits just as quietly at a position that it has lost.
		end, err := s.LogEnd(ctx, log)
		if err == nil && (end.Epoch != after.Epoch || end.Seq < after.Seq) {
			err = store.ErrGap
		}
		return nil, err
	}
	entries := make([]store.Entry, len(messages))
	for i, message := range messages {
		after.Seq++
		value, sameEpoch := message.Values[after.Epoch].(string)
		if !sameEpoch || sequence(message.ID) != after.Seq {
			return nil, store.ErrGap
		}
		entries[i] = store.Entry{Cursor: after, Value: []byte(value)}
	}
	return entries, nil
}

// readStream returns as soon as ctx is cancelled, which a blocked go-redis call does not.
func (s *Store) readStream(ctx context.Context, log string, after uint64, limit int, wait time.Duration) ([]redis.XMessage, error) {
	args := &redis.XReadArgs{
		Streams: []string{s.prefix + logKeys + log, idPrefix + strconv.FormatUint(after, 10)},
		Count:   int64(limit),
		Block:   wait,
	}
	if wait < time.Millisecond {
		args.Block = -1 // 0 would block for ever
	}
	var streams []redis.XStream
	done := make(chan error, 1)
	go func() {
		done <- s.guard(ctx, max(wait, 0), func(ctx context.Context) (err error) {
			if streams, err = s.client.XRead(ctx, args).Result(); errors.Is(err, redis.Nil) {
				return nil
			}
			return err
		})
	}()
	select {
	case <-ctx.Done():
		return nil, store.Unavailable(ctx.Err())
	case err := <-done:
		if err != nil || len(streams) == 0 {
			return nil, err
		}
		return streams[0].Messages, nil
	}
}

func sequence(id string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimPrefix(id, idPrefix), 10, 64)
	return n
}
