package keys_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	quiet = slog.New(slog.DiscardHandler)
	// unknown has the form of a key that a server makes.
	unknown = "tgk_" + strings.Repeat("0", 40)
)

// open reads the keys once, as a replica that is starting does.
func open(t *testing.T, s store.Store) *keys.Ring {
	t.Helper()
	ring, err := keys.Open(t.Context(), keys.Config{Store: s, Logger: quiet})
	if err != nil {
		t.Fatal(err)
	}
	return ring
}

func run(t *testing.T, ring *keys.Ring) *keys.Ring {
	var running sync.WaitGroup
	running.Go(func() { ring.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return ring
}

type made struct{ id, secret string }

func create(t *testing.T, ring *keys.Ring, role keys.Role) made {
	t.Helper()
	key, secret, err := ring.Create(t.Context(), keys.Key{Role: role})
	if err != nil {
		t.Error(err)
	}
	return made{key.ID, secret}
}

func revoke(t *testing.T, ring *keys.Ring, key made) {
	t.Helper()
	if _, err := ring.Revoke(t.Context(), key.id, "tester"); err != nil {
		t.Error(err)
	}
}

func want(t *testing.T, what string, ring *keys.Ring, secret string, failure error) {
	t.Helper()
	if _, err := ring.Authenticate(t.Context(), secret); !errors.Is(err, failure) {
		t.Errorf("%s: got %v, want %v", what, err, failure)
	}
}

// stored tells, of each key that a replica finds if it starts now, whether it is revoked.
func stored(t *testing.T, s store.Store) map[string]bool {
	list, _, _ := open(t, s).List(t.Context(), "", 10_000)
	revoked := map[string]bool{}
	for _, key := range list {
		revoked[key.ID] = key.Revoked()
	}
	return revoked
}

func TestReplicasThatRaceLoseNothing(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		rings := []*keys.Ring{run(t, open(t, a)), run(t, open(t, b))}
		var racing sync.WaitGroup
		for i := range 20 {
			racing.Go(func() {
				here, there := rings[i%2], rings[1-i%2]
				want(t, "a key from the other replica", there, create(t, here, keys.Agent).secret, nil)
				revoke(t, there, create(t, here, keys.Reviewer))
			})
		}
		racing.Wait()
		counts := map[bool]int{}
		for _, revoked := range stored(t, a) {
			counts[revoked]++
		}
		if counts[true] != 20 || counts[false] != 20 {
			t.Errorf("the store has %d revoked keys and %d others", counts[true], counts[false])
		}
	})
}

func TestWhatRedisLosesIsWrittenBack(t *testing.T) {
	for name, lose := range map[string]func(*redistest.Server){
		"restart from an old snapshot": (*redistest.Server).Restart,
		"emptied":                      func(redis *redistest.Server) { redis.Do("FLUSHALL") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := redistest.Start(t)
			s := storetest.Redis(t, redis.URL()+"?timeout=30s")
			ring := open(t, s)
			old := create(t, ring, keys.Reviewer)
			redis.Do("SAVE")
			revoke(t, ring, old)
			// They are more than one read or one page holds.
			var agents []made
			for range 520 {
				agents = append(agents, create(t, ring, keys.Agent))
			}

			lose(redis)
			redistest.Eventually(t, "Redis", func() bool { _, err := s.Get(t.Context()); return err == nil })
			// Another replica fills the lost places before this one notices.
			other := open(t, s)
			var later made
			for range 530 {
				later = create(t, other, keys.Reviewer)
			}
			run(t, ring)
			run(t, other)
			redistest.Eventually(t, "every key", func() bool { return len(stored(t, s)) == 1+520+530 && stored(t, s)[old.id] })
			for _, replica := range []*keys.Ring{ring, other, run(t, open(t, s))} {
				want(t, "a key made before the loss", replica, agents[519].secret, nil)
				want(t, "a key made after the loss", replica, later.secret, nil)
				want(t, "a key revoked before the loss", replica, old.secret, keys.ErrRevoked)
				if !replica.FirstComer().Revoked() {
					t.Error("a caller with no key is let in again")
				}
			}
		})
	}
}

func TestAHungRedis(t *testing.T) {
	redis := redistest.Start(t)
	patient := storetest.Redis(t, redis.URL()+"?timeout=30s")
	other := run(t, open(t, patient))
	kept, leaked := create(t, other, keys.Agent), create(t, other, keys.Agent)
	ring := run(t, open(t, storetest.Redis(t, redis.URL()+"?timeout=2s")))

	resume := redis.Hang()
	want(t, "a known key", ring, kept.secret, nil)
	want(t, "what cannot be a key", ring, "wrong", keys.ErrUnknown)
	want(t, "what may be a new key", ring, unknown, store.ErrUnavailable)
	redistest.Eventually(t, "the alarm", ring.Failing)
	if _, _, err := ring.Create(t.Context(), keys.Key{Role: keys.Agent}); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("making a key: %v", err)
	}
	if _, err := ring.Revoke(t.Context(), leaked.id, "tester"); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("revoking a key: %v", err)
	}
	want(t, "a key revoked in the outage", ring, leaked.secret, keys.ErrRevoked)
	want(t, "a known key", ring, kept.secret, nil)

	resume()
	redistest.Eventually(t, "the revocation to spread", func() bool {
		_, err := other.Authenticate(t.Context(), leaked.secret)
		return errors.Is(err, keys.ErrRevoked) && !ring.Failing()
	})
}

func TestNoRingOpensWithoutItsStore(t *testing.T) {
	s := storetest.Bolt(t)
	_ = s.Close()
	if _, err := keys.Open(t.Context(), keys.Config{Store: s, Logger: quiet}); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

// watched counts the reads of a store, and keeps what is written to it.
type watched struct {
	store.Store
	reads   atomic.Int64
	written strings.Builder
}

func (w *watched) Get(ctx context.Context, names ...string) (store.Snapshot, error) {
	w.reads.Add(1)
	return w.Store.Get(ctx, names...)
}

func (w *watched) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	for _, write := range tx.Writes {
		w.written.WriteString(write.Name + string(write.Value))
	}
	return w.Store.Commit(ctx, tx)
}

func TestTheStoreSeesNoSecretAndLittleTraffic(t *testing.T) {
	s := &watched{Store: storetest.Bolt(t)}
	ring := open(t, s)
	key := create(t, ring, keys.Agent)
	if written := s.written.String(); !strings.Contains(written, key.id) || strings.Contains(written, key.secret[4:]) {
		t.Errorf("the store got %s", written)
	}
	before := s.reads.Load()
	want(t, "a known key", ring, key.secret, nil)
	want(t, "what cannot be a key", ring, "wrong", keys.ErrUnknown)
	if s.reads.Load() != before {
		t.Error("checking a key read the store")
	}

	began := time.Now()
	run(t, ring)
	var guessing sync.WaitGroup
	for range 200 {
		guessing.Go(func() {
			for range 10 {
				want(t, "a guess", ring, unknown, keys.ErrUnknown)
			}
		})
	}
	guessing.Wait()
	if reads, took := s.reads.Load()-before, time.Since(began); reads > 1+int64(took/(20*time.Millisecond)) {
		t.Errorf("%d reads in %v", reads, took)
	}
}

func TestTheConfiguredAdminKey(t *testing.T) {
	s := storetest.Bolt(t)
	first := open(t, s)
	agent, admin, revoked := create(t, first, keys.Agent), create(t, first, keys.Admin), create(t, first, keys.Admin)
	revoke(t, first, revoked)
	for given, failure := range map[string]string{
		"sixteen-letters!": "", "correct horse battery staple": "", "\ufeffread-from-a-file-0123\r\n": "", admin.secret: "",
		"fifteen-letters": "too weak", " short, padded     ": "too weak", "\n": "too weak",
		"schlüssel-des-admins": "ASCII", strings.Repeat("k", 257): "at most 256",
		agent.secret: "the agent key", revoked.secret: "revoked",
	} {
		ring, err := keys.Open(t.Context(), keys.Config{Store: s, Logger: quiet, AdminKey: given})
		if failure != "" || err != nil {
			if failure == "" || err == nil || !strings.Contains(err.Error(), failure) || strings.Contains(err.Error(), given) {
				t.Errorf("%q: got %v, want %q", given, err, failure)
			}
			continue
		}
		if caller, err := ring.Authenticate(t.Context(), strings.Trim(given, "\ufeff\r\n")); err != nil || caller.Role != keys.Admin {
			t.Errorf("%q is %v, %v", given, caller, err)
		}
	}
	want(t, "a key that is no longer configured", open(t, s), "sixteen-letters!", keys.ErrUnknown)
}
