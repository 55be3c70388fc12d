package events

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// heldBytes adds up every record that events may have left in a store.
func heldBytes(t *testing.T, s store.Store) (total int64) {
	keys := []string{headKey}
	for number := range must(readHead(t.Context(), s)).next + 1 {
		for _, record := range append(summaryRecords, blockRecord) {
			keys = append(keys, key(record, number))
		}
	}
	for some := range slices.Chunk(keys, store.MaxItems) {
		for _, record := range must(s.Get(t.Context(), some...)).Records {
			total += int64(len(record.Value))
		}
	}
	return total
}

func TestTheByteCapHoldsOverReplicasAndKeepsTheNewest(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		const limit, each = 1 << 20, 2000
		replicas := [2]testLog{open(t, a, Config{Limits: Limits{MaxBytes: limit}}), open(t, b, Config{Limits: Limits{MaxBytes: limit}})}
		for round := range 10 {
			replicas[round%2].recordOrdinary(round*each, (round+1)*each)
			if replicas[round%2].Flush(t.Context()); heldBytes(t, a) > limit {
				t.Fatalf("the store holds %d bytes", heldBytes(t, a))
			}
		}
		kept := replicas[0].listAll(Filter{}, maxPageSize, false)
		if held := heldBytes(t, a); held < limit/2 || kept[len(kept)-1].DecisionID != fmt.Sprintf("%032x", 10*each-len(kept)) {
			t.Errorf("%d bytes hold %d events, back to %s", held, len(kept), kept[len(kept)-1].DecisionID)
		}
		checkRuns(t, replicas[0], kept)
		checkTools(t, replicas[1], kept)
	})
}

func TestOldEventsGoWithTheirSummaries(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, _ store.Store) {
		l := open(t, a, Config{Limits: Limits{MaxAge: 2 * time.Second}})
		start := time.Now()
		l.recordOrdinary(0, 500)
		redistest.Eventually(t, "no events", func() bool { stored, _ := l.tally(); return stored == 0 })
		if took, held := time.Since(start), heldBytes(t, a); took < 2*time.Second || held > 100 {
			t.Errorf("they went after %v, and left %d bytes", took, held)
		}
	})
}

func TestReplicasThatRaceAndStopLoseNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		var running sync.WaitGroup
		for i, s := range []store.Store{a, b, a} {
			running.Go(func() {
				l := open(t, s, Config{})
				for n := i * 10_000; n < (i+1)*10_000; n += 500 {
					l.Flush(t.Context())
					l.recordOrdinary(n, n+500)
				}
				_ = l.close()
			})
		}
		running.Wait()
		if stored, lost := open(t, a, Config{}).tally(); stored != 30_000 || lost != 0 {
			t.Errorf("%d stored, %d lost", stored, lost)
		}
	})
}

func TestEventsThatTrickleInShareBlocks(t *testing.T) {
	l := open(t, storetest.Redis(t, redistest.Start(t).URL()+"?timeout=30s"), Config{})
	for n := range 300 {
		l.recordOrdinary(n, n+1)
		l.Flush(t.Context())
	}
	if stored, _ := l.tally(); stored != 300 || must(l.view(t.Context())).next > 3 {
		t.Errorf("%d events in %d blocks", stored, must(l.view(t.Context())).next)
	}
}

// recordLarge records twice what may wait for the store.
func (l testLog) recordLarge() (count int64) {
	e := Event{Tool: "write", ReasonCode: "default_verdict", Arguments: `{"text":"` + strings.Repeat("word ", 800) + `"}`}
	for ; count < 2*backlogBytes/4000; count++ {
		e.Time, e.DecisionID = time.Now(), fmt.Sprint("large", count)
		l.record(e)
	}
	return count
}

func (l testLog) wantAccounted(decided int64, log *bytes.Buffer) {
	l.tb.Helper()
	redistest.Eventually(l.tb, "an empty backlog", func() bool { l.Flush(l.tb.Context()); _, waiting := l.writer.backlog.state(); return waiting == 0 })
	stored, marked := l.tally()
	counted, _ := l.writer.backlog.state()
	steps, _, err := l.Count(l.tb.Context(), time.Now().Add(-time.Hour), time.Now(), "")
	var charted, listed int64
	for _, step := range must(steps, err) {
		charted += step.Lost
	}
	for _, loss := range must(l.List(l.tb.Context(), Filter{RunID: "absent"}, Paging{}, false)).Losses {
		listed += loss.Count
	}
	if _ = l.close(); marked == 0 || stored+marked != decided || counted != marked || charted != marked || listed != marked || !strings.Contains(log.String(), " lost=") {
		l.tb.Errorf("of %d: %d stored; %d marked, %d counted, %d charted and %d listed as lost\n%s", decided, stored, marked, counted, charted, listed, log)
	}
}

// stalledStore takes no commit until it is let go.
type stalledStore struct {
	store.Store
	letGo chan struct{}
}

func (s stalledStore) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	<-s.letGo
	return s.Store.Commit(ctx, tx)
}

func TestOverloadOfTheStoreIsCountedAndMarked(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	s := stalledStore{storetest.Bolt(t), make(chan struct{})}
	l := open(t, s, Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	decided := l.recordLarge()
	close(s.letGo)
	l.wantAccounted(decided, &log)
}

func TestAShortOutageLosesNothingAndALongOneIsMarked(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	redis := redistest.Start(t, "appendonly yes", "auto-aof-rewrite-percentage 0")
	l := open(t, storetest.Redis(t, redis.URL()+"?timeout=30s"), Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	outage := func(during func()) {
		redis.Kill()
		during()
		if _, err := l.List(t.Context(), Filter{}, Paging{}, false); !errors.Is(err, store.ErrUnavailable) {
			t.Errorf("a list in an outage gives %v", err)
		}
		redis.Restart()
	}
	outage(func() { l.recordOrdinary(0, 1000) })
	redistest.Eventually(t, "stored events", func() bool { return l.writer.storedEvents.Load() == 1000 })
	var decided int64
	outage(func() { decided = 1000 + l.recordLarge() })
	l.wantAccounted(decided, &log)
}

func TestACommitWithNoAnswerIsStoredOnce(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	proxy := redis.Proxy()
	l := open(t, storetest.Redis(t, proxy.URL()+"?timeout=300ms"), Config{})
	awaitStored := func(n int64) {
		redistest.Eventually(t, "stored events", func() bool { return l.writer.storedEvents.Load() == n })
	}
	proxy.LoseReply("agent-1")
	l.recordOrdinary(0, 50)
	awaitStored(50)

	// Redis holds back writes alone, so this commit is applied after its sender has given up.
	redis.Do("CLIENT", "PAUSE", 700, "WRITE")
	l.recordOrdinary(50, 100)
	awaitStored(100)
	if stored, lost := open(t, storetest.Redis(t, redis.URL()+"?timeout=30s"), Config{}).tally(); stored != 100 || lost != 0 || proxy.Lost() != 1 {
		t.Errorf("%d stored and %d lost, with %d replies lost", stored, lost, proxy.Lost())
	}
}

// deafStore applies every other commit without saying so.
type deafStore struct {
	store.Store
	commits int
}

func (s *deafStore) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	version, err := s.Store.Commit(ctx, tx)
	if s.commits++; s.commits%2 == 1 {
		return store.Absent, store.ErrUnavailable
	}
	return version, err
}

func TestACommitThatFailsAfterItIsAppliedIsNotRepeated(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		l, other := open(t, &deafStore{Store: a}, Config{}), open(t, b, Config{})
		for n := 0; n < 1200; n += 400 {
			l.recordOrdinary(n, n+200)
			l.Flush(t.Context())
			other.recordOrdinary(n+200, n+400)
			other.Flush(t.Context())
		}
		_ = l.close()
		if stored, lost := other.tally(); stored != 1200 || lost != 0 {
			t.Errorf("%d stored, %d lost", stored, lost)
		}
	})
}

func TestEventsYieldTheMemoryOfASmallRedis(t *testing.T) {
	t.Parallel()
	s := storetest.Redis(t, redistest.Start(t, "maxmemory 16mb", "maxmemory-policy noeviction").URL()+"?timeout=30s")
	l := open(t, s, Config{})
	l.recordOrdinary(0, 80_000)
	l.Flush(t.Context())
	if l.writer.storedEvents.Load() != 80_000 || heldBytes(t, s) > 8<<20 {
		t.Fatalf("%d events were stored, and take %d bytes", l.writer.storedEvents.Load(), heldBytes(t, s))
	}
	// Other data now gets more than was free.
	for n := range 110 {
		tx := new(store.Tx)
		tx.Put(fmt.Sprint("hold", n), make([]byte, 100_000-32), 0)
		redistest.Eventually(t, "room for other data", func() bool { _, err := s.Commit(t.Context(), tx); return err == nil })
	}
}

func TestWatchersHearOfEveryReplicaOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		l, other := open(t, a, Config{}), open(t, b, Config{})
		l.recordOrdinary(0, 10)
		early := must(l.Watch(t.Context(), Filter{}))
		other.recordOrdinary(10, 20)
		other.Flush(t.Context())
		late := must(l.Watch(t.Context(), Filter{}))
		for n := 20; n < 1020; n += 50 {
			replica := []testLog{l, other}[n/100%2]
			replica.recordOrdinary(n, n+50)
			replica.Flush(t.Context())
		}
		for w, next := range map[*Watcher]int{early: 10, late: 20} {
			err := w.Each(t.Context(), func(e *Event) error {
				if e.DecisionID != fmt.Sprintf("%032x", next) {
					return fmt.Errorf("got %s for %x", e.DecisionID, next)
				}
				if next++; next == 1020 {
					w.Close()
				}
				return nil
			})
			if !errors.Is(err, ErrClosed) {
				t.Error(err)
			}
		}
	})
}

func TestAWatcherThatFallsBehindIsEnded(t *testing.T) {
	t.Parallel()
	l := open(t, storetest.Bolt(t), Config{})
	w := must(l.Watch(t.Context(), Filter{}))
	l.recordOrdinary(0, 50_000)
	redistest.Eventually(t, "the end of the watch", func() bool {
		l.feed.mu.Lock()
		defer l.feed.mu.Unlock()
		return len(l.feed.watchers) == 0
	})
	if err := w.Each(t.Context(), func(*Event) error { return nil }); !errors.Is(err, ErrSlowReader) {
		t.Error(err)
	}
}

func TestDamagedDataIsAnErrorAndNoPanic(t *testing.T) {
	s := storetest.Bolt(t)
	l := open(t, s, Config{Limits: Limits{MaxBytes: 1 << 20}})
	l.recordOrdinary(0, 700)
	l.Flush(t.Context())
	for _, record := range append(summaryRecords, blockRecord) {
		whole := must(s.Peek(t.Context(), key(record, 0))).Value
		for i := range min(len(whole), 600) {
			data := bytes.Clone(whole)
			data[i] ^= 0xff
			if part := newPart(record); record == blockRecord {
				u, e := new(unpacked), new(Event)
				_ = u.read(data)
				for n := range u.rows {
					u.fill(e, &u.rows[n])
				}
			} else if _ = decode(data, part); decode(whole[:i], part) == nil {
				t.Fatalf("the first %d bytes of %s read as all of it", i, record)
			}
		}
	}
}

func TestAReplicaWithAWrongClockNeitherLosesNorKeepsEvents(t *testing.T) {
	for _, skew := range []time.Duration{-30 * day, -3 * time.Hour, 30 * day} {
		s := storetest.Bolt(t)
		l := open(t, s, Config{})
		for n := range 10 {
			l.record(Event{Time: time.Now().Add(skew), DecisionID: fmt.Sprint(n)})
			l.Flush(t.Context())
		}
		if stored, _ := l.tally(); stored != 10 || len(must(readHead(t.Context(), s)).segments) > 0 {
			t.Errorf("off by %v: %d events in %d segments", skew, stored, len(must(readHead(t.Context(), s)).segments))
		}
		brief := open(t, s, Config{Limits: Limits{MaxAge: time.Millisecond}})
		redistest.Eventually(t, "no events", func() bool { stored, _ := brief.tally(); return stored == 0 })
	}
}

func TestEventsThatTheStoreLosesAreCountedAndMarked(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	redis := redistest.Start(t, "appendonly no")
	l := open(t, storetest.Redis(t, redis.URL()+"?timeout=30s"), Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	l.recordOrdinary(0, 300)
	l.Flush(t.Context())
	redis.Do("SAVE")
	l.recordOrdinary(300, 1000)
	l.Flush(t.Context())
	redis.Kill()
	redis.Restart()
	l.recordOrdinary(1000, 1100)
	if l.wantAccounted(1100, &log); l.writer.backlog.lost != 700 {
		t.Errorf("%d are lost", l.writer.backlog.lost)
	}
}
