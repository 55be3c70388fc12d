package redisstore

import (
	"context"
	"strings"

	"github.com/toolgate/toolgate/store"
)

// Space implements store.Store.
func (s *Store) Space(ctx context.Context) (space store.Space, err error) {
	var info string
	err = s.guard(ctx, 0, func(ctx context.Context) error {
		primary, err := s.primary(ctx)
		if err == nil {
			info, err = primary.Info(ctx, "memory").Result()
		}
		return err
	})
	for line := range strings.FieldsSeq(info) {
		switch name, value, _ := strings.Cut(line, ":"); name {
		case "maxmemory":
			space.Limit = integer(value)
		case "used_memory":
			space.Used += integer(value)
		case "mem_not_counted_for_evict":
			space.Used -= integer(value)
		}
	}
	return space, err
}
