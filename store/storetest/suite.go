package storetest

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
)

// Run checks a back end against the contract. Each call of open gives an empty store.
func Run(t *testing.T, open func(*testing.T) store.Store) {
	for name, test := range map[string]func(subject){
		"records": records, "lifetimes": lifetimes, "all or nothing": allOrNothing, "counters": counters,
		"ranges": ranges, "contention": contention, "limits": limits, "closing": closing, "space": space,
		"log": logResumes, "log gaps": logGaps, "log waits": logWaits,
	} {
		t.Run(name, func(t *testing.T) { test(subject{t, open(t)}) })
	}
}

// subject is a store under test, with calls that must succeed.
type subject struct {
	*testing.T
	store store.Store
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) try(build func(*store.Tx)) (store.Version, error) {
	tx := &store.Tx{}
	build(tx)
	return s.store.Commit(s.Context(), tx)
}

func (s subject) commit(build func(*store.Tx)) store.Version {
	s.Helper()
	version, err := s.try(build)
	s.must(err)
	return version
}

func (s subject) conflict(build func(*store.Tx)) *store.Conflict {
	s.Helper()
	_, err := s.try(build)
	conflict := store.AsConflict(err)
	if conflict == nil {
		s.Fatalf("got %v, want a conflict", err)
	}
	return conflict
}

func (s subject) get(key string) store.Record {
	s.Helper()
	snapshot, err := s.store.Get(s.Context(), key)
	s.must(err)
	return snapshot.Records[0]
}

func (s subject) counter(name string) int64 {
	s.Helper()
	return s.conflict(func(tx *store.Tx) { tx.Add(name, 1, -store.MaxCounter) }).Counters[0]
}

func (s subject) members(r store.Range) []string {
	s.Helper()
	members, err := s.store.Range(s.Context(), r)
	s.must(err)
	return members
}

func records(s subject) {
	values := []string{"", `{"a":[],"n":9007199254740993}`, "\x00\xff\r\n", strings.Repeat("x", 2<<20)}
	keys := []string{"empty", "{json}", "\x00\xff", strings.Repeat("k", store.MaxName), "absent"}
	version := s.commit(func(tx *store.Tx) {
		for i, value := range values {
			tx.Put(keys[i], []byte(value), 0)
		}
	})
	snapshot, err := s.store.Get(s.Context(), keys...)
	s.must(err)
	for i, value := range values {
		if got := snapshot.Records[i]; string(got.Value) != value || got.Version != version {
			s.Errorf("record %d came back changed", i)
		}
	}
	for i, key := range keys {
		if got, err := s.store.Peek(s.Context(), key); err != nil || !reflect.DeepEqual(got, snapshot.Records[i]) {
			s.Errorf("a peek at record %d differs (%v)", i, err)
		}
	}
	if snapshot.Records[4].Version != store.Absent || snapshot.Epoch == "" || time.Since(snapshot.Time).Abs() > time.Minute {
		s.Errorf("got %v at %v, want an absent record and a stamp", snapshot.Records[4], snapshot.Stamp)
	}
	s.commit(func(tx *store.Tx) { tx.Check("empty", version); tx.Delete("empty") })
	s.commit(func(tx *store.Tx) { tx.Check("empty", store.Absent); tx.Put("empty", nil, 0) })
	_ = s.conflict(func(tx *store.Tx) { tx.Check("empty", version) }) // the same value, but another write
}

func lifetimes(s subject) {
	s.commit(func(tx *store.Tx) {
		tx.Put("kept", nil, time.Millisecond)
		tx.Put("kept", nil, 0)
		tx.Put("long", nil, time.Hour)
		tx.Put("short", nil, 20*time.Millisecond)
	})
	redistest.Eventually(s, "a record to expire", func() bool { return s.get("short").Version == store.Absent })
	s.commit(func(tx *store.Tx) { tx.Check("short", store.Absent) })
	if s.get("kept").Version == store.Absent || s.get("long").Version == store.Absent {
		s.Error("a record vanished early")
	}
}

func allOrNothing(s subject) {
	version := s.commit(func(tx *store.Tx) { tx.Put("x", []byte("old"), 0); tx.Add("x", 5, 5) })
	now := s.store.Now()
	change := func(tx *store.Tx) {
		tx.Epoch, tx.Before = now.Epoch, now.Time.Add(time.Hour)
		tx.Check("x", version)
		tx.Add("x", 1, 6)
		tx.Put("x", []byte("new"), 0)
		tx.Index("x", "member")
		tx.Append("x", nil, 1)
	}
	state := func() []int {
		return []int{
			strings.Count(string(s.get("x").Value), "new"), int(s.counter("x") - 5),
			len(s.members(store.Range{Index: "x", Limit: 9})), int(s.end("x").Seq),
		}
	}
	for name, spoil := range map[string]func(*store.Tx){
		"version": func(tx *store.Tx) { tx.Check("x", version+2) },
		"absent":  func(tx *store.Tx) { tx.Check("x", store.Absent) },
		"present": func(tx *store.Tx) { tx.Check("y", version) },
		"bound":   func(tx *store.Tx) { tx.Add("y", 2, 1) },
		"epoch":   func(tx *store.Tx) { tx.Epoch = "another" },
		"time":    func(tx *store.Tx) { tx.Before = now.Time.Add(-time.Millisecond) },
	} {
		found := s.conflict(func(tx *store.Tx) { change(tx); spoil(tx) })
		if string(found.Records[0].Value) != "old" || found.Records[0].Version != version || found.Counters[0] != 5 || found.Epoch != now.Epoch {
			s.Errorf("%s: the conflict found %+v", name, found.Snapshot)
		}
		if got := state(); !slices.Equal(got, []int{0, 0, 0, 0}) {
			s.Fatalf("%s: a failed commit wrote %v", name, got)
		}
	}
	s.commit(change)
	if got := state(); !slices.Equal(got, []int{1, 1, 1, 1}) {
		s.Errorf("the commit wrote %v", got)
	}
}

func counters(s subject) {
	s.commit(func(tx *store.Tx) { tx.Add("n", store.MaxCounter-1, store.MaxCounter) })
	_ = s.conflict(func(tx *store.Tx) { tx.Add("n", 2, store.MaxCounter) })
	s.commit(func(tx *store.Tx) { tx.Add("n", -2, 0) }) // going down is never refused
	if got := s.counter("n"); got != store.MaxCounter-3 {
		s.Errorf("got %d, want %d", got, store.MaxCounter-3)
	}
}

func ranges(s subject) {
	s.commit(func(tx *store.Tx) {
		tx.Index("i", "b", "\xff", "a", "gone", "b\x00", "\x00", "a")
		tx.Unindex("i", "gone", "never")
		tx.Index("i2", "other")
	})
	for r, want := range map[store.Range][]string{
		{Limit: 9}:                                        {"\x00", "a", "b", "b\x00", "\xff"},
		{Limit: 2}:                                        {"\x00", "a"},
		{Limit: 2, Reverse: true}:                         {"\xff", "b\x00"},
		{Limit: 9, From: "a", To: "b\x00"}:                {"a", "b"},
		{Limit: 9, From: "c", To: "a"}:                    nil,
		{Limit: 9, From: "\xff\xff"}:                      nil,
		{Limit: 9, To: "\x00", Reverse: true}:             nil,
		{Limit: 1, To: "\xff\xff", Reverse: true}:         {"\xff"},
		{Limit: 9, From: "a", To: "b\x00", Reverse: true}: {"b", "a"},
	} {
		r.Index = "i"
		if got := s.members(r); !slices.Equal(got, want) {
			s.Errorf("%+v: got %q, want %q", r, got, want)
		}
	}
	if got := s.members(store.Range{Index: "none", Limit: 1}); len(got) != 0 {
		s.Errorf("an unused index has %q", got)
	}
}

func contention(s subject) {
	const writers, each, bound = 8, 10, 25
	var admitted atomic.Int64
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			var seen store.Record
			for done := 0; done < each; {
				n, _ := strconv.Atoi(string(seen.Value))
				_, err := s.try(func(tx *store.Tx) { tx.Check("n", seen.Version); tx.Put("n", []byte(strconv.Itoa(n+1)), 0) })
				if conflict := store.AsConflict(err); conflict != nil {
					seen = conflict.Records[0]
					continue
				}
				done++
				if _, err := s.try(func(tx *store.Tx) { tx.Add("n", 1, bound) }); err == nil {
					admitted.Add(1)
				}
			}
		})
	}
	group.Wait()
	if got := string(s.get("n").Value); got != strconv.Itoa(writers*each) || admitted.Load() != bound {
		s.Errorf("got %s increments and %d additions, want %d and %d", got, admitted.Load(), writers*each, bound)
	}
}

func limits(s subject) {
	names := make([]string, store.MaxItems)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	s.commit(func(tx *store.Tx) { tx.Index("i", names...) })
	_, err := s.store.Get(s.Context(), names...)
	s.must(err)
	for name, spoil := range map[string]func(*store.Tx){
		"empty key":     func(tx *store.Tx) { tx.Delete("") },
		"long member":   func(tx *store.Tx) { tx.Index("i", strings.Repeat("m", store.MaxName+1)) },
		"no members":    func(tx *store.Tx) { tx.Unindex("i") },
		"many members":  func(tx *store.Tx) { tx.Index("i", append(names, "more")...) },
		"negative ttl":  func(tx *store.Tx) { tx.Put("k", nil, -1) },
		"keeps nothing": func(tx *store.Tx) { tx.Append("l", nil, 0) },
		"huge delta":    func(tx *store.Tx) { tx.Add("n", -store.MaxCounter-1, 0) },
		"counter twice": func(tx *store.Tx) { tx.Add("n", 1, 1); tx.Add("n", 1, 1) },
	} {
		_, err := s.try(func(tx *store.Tx) { tx.Put("first", nil, 0); spoil(tx) })
		if !errors.Is(err, store.ErrInvalid) || s.get("first").Version != store.Absent {
			s.Errorf("%s: got %v, want ErrInvalid and no write", name, err)
		}
	}
	if _, err := s.store.Range(s.Context(), store.Range{Index: "i"}); !errors.Is(err, store.ErrInvalid) {
		s.Errorf("a range with no limit: got %v", err)
	}
}

func closing(s subject) {
	end := s.end("l")
	waiting := make(chan error, 2)
	wait := func(ctx context.Context) {
		_, err := s.store.ReadLog(ctx, "l", end, 1, time.Hour)
		waiting <- err
	}
	ctx, cancel := context.WithCancel(s.Context())
	go wait(ctx)
	go wait(s.Context())
	s.get("k")
	cancel()
	cancelled := <-waiting
	s.must(s.store.Close())
	_, getErr := s.store.Get(s.Context(), "k")
	_, commitErr := s.try(func(tx *store.Tx) { tx.Delete("k") })
	for i, err := range []error{cancelled, <-waiting, getErr, commitErr} {
		if !errors.Is(err, store.ErrUnavailable) {
			s.Errorf("call %d: got %v, want ErrUnavailable", i, err)
		}
	}
}

func space(s subject) {
	const size = 4 << 20
	s.commit(func(tx *store.Tx) { tx.Put("k", make([]byte, size), 0) })
	got, err := s.store.Space(s.Context())
	if s.must(err); got.Used < size || got.Limit != 0 && got.Limit < got.Used {
		s.Errorf("a store with %d bytes has %+v", size, got)
	}
}
