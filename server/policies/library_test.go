package policies

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// replica is a Set on a store, which follows it until the test ends.
type replica struct {
	testing.TB
	*Library
}

func startReplica(tb testing.TB, s store.Store) replica {
	tb.Helper()
	set, err := Load(Config{Store: s, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		tb.Fatal(err)
	}
	var watching sync.WaitGroup
	watching.Go(func() { set.Watch(tb.Context()) })
	tb.Cleanup(watching.Wait)
	return replica{tb, set.Library()}
}

func denying(label string) string { return "{label: " + label + ", verdict: deny}" }

func editOf(name string) Edit { return Edit{Name: name, By: audit.Actor{KeyID: "key_1", Name: "dana"}} }

func (r replica) put(name, document string) *Entry {
	r.Helper()
	entry, err := r.Put(r.Context(), editOf(name), document, "")
	if err != nil {
		r.Fatal(err)
	}
	return entry
}

// state is the version and the deciding rule of what is in force.
func (r replica) state(name string) string {
	policy := r.set.Find(name)
	if policy == nil {
		return "none"
	}
	decision := policy.Decide(engine.Call{Tool: "t"})
	return policy.Version() + " " + decision.RuleLabel()
}

func (r replica) has(name, want string) {
	r.Helper()
	if got := r.state(name); got != want {
		r.Fatalf("%s is %q, want %q", name, got, want)
	}
}

func (r replica) gets(name, want string) {
	r.Helper()
	redistest.Eventually(r, name+" to be "+want, func() bool { return r.state(name) == want })
}

func wantRefusal(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %v with %q", err, kind, words)
	}
}

func TestTwoReplicasShareVersions(t *testing.T) {
	storetest.Each(t, func(t *testing.T, one, other store.Store) {
		a, b, ctx := startReplica(t, one), startReplica(t, other), t.Context()
		a.put("p.json", denying("first"))
		a.has("p.json", "1 first")
		b.gets("p.json", "1 first")
		b.put("p.json", denying("second"))
		if again := a.put("p.json", denying("second")); again.Number != 2 {
			t.Errorf("the same text made version %d", again.Number)
		}
		if err := a.Delete(ctx, editOf("p.json")); err != nil {
			t.Fatal(err)
		}
		a.has("p.json", "none")
		b.gets("p.json", "none")
		wantRefusal(t, b.Delete(ctx, editOf("p.json")), ErrNotFound, "deleted by dana")
		if _, err := b.Rollback(ctx, editOf("p.json"), 0); err != nil {
			t.Fatal(err)
		}
		b.has("p.json", "4 second")
		_, err := b.Rollback(ctx, editOf("p.json"), 0)
		wantRefusal(t, err, ErrInvalid, "its deletion")
		startReplica(t, one).has("p.json", "4 second")

		trail, _, _ := audit.List(ctx, other, "", 10)
		var got []string
		for _, entry := range trail {
			got = append(got, fmt.Sprint(entry.Action, " ", entry.Actor.Name, " ", entry.Detail))
		}
		want := "policy.rollback dana version 4: rolled back to version 2, policy.delete dana version 3: deleted, policy.put dana version 2, policy.put dana version 1"
		if strings.Join(got, ", ") != want {
			t.Errorf("the trail is %q", got)
		}
	})
}

func TestRacingEdits(t *testing.T) {
	storetest.Each(t, func(t *testing.T, one, other store.Store) {
		replicas := []replica{startReplica(t, one), startReplica(t, other)}
		replicas[0].put("p", denying("first"))
		var racers sync.WaitGroup
		var winners atomic.Int32
		for i := range 16 {
			r := replicas[i%2]
			racers.Go(func() {
				edit := editOf("p")
				edit.Expected = new(int64(1))
				if _, err := r.Put(t.Context(), edit, denying(fmt.Sprint("r", i)), ""); err == nil {
					winners.Add(1)
				} else {
					wantRefusal(t, err, ErrStale, "version 2 was stored by dana")
				}
			})
			racers.Go(func() { r.put("free", denying(fmt.Sprint("r", i))) })
		}
		// Two settings that race are both kept.
		for i, settings := range []engine.Settings{{ShadowMode: new(true)}, {Autonomy: "tight"}} {
			racers.Go(func() {
				if _, err := replicas[i].Configure(t.Context(), editOf("set"), settings); err != nil {
					t.Error(err)
				}
			})
		}
		racers.Wait()
		all := replicas[1].InForce(t.Context())
		if winners.Load() != 1 || all[0].Number != 16 || all[1].Number != 2 || !all[2].Shadow || all[2].Autonomy != "tight" {
			t.Errorf("%d winners, and %+v %+v %+v", winners.Load(), all[0], all[1], all[2])
		}
	})
}

func TestWhatRedisLosesIsWrittenBack(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, "appendonly no", `save ""`)
	open := func() store.Store { return storetest.Redis(t, redis.URL()+"?timeout=30s") }
	a, b, unused := startReplica(t, open()), startReplica(t, open()), open()
	a.put("p", denying("old"))
	a.put("gone", denying("old"))
	redis.Do("SAVE")
	a.put("p", denying("new"))
	if err := a.Delete(t.Context(), editOf("gone")); err != nil {
		t.Fatal(err)
	}
	b.gets("p", "2 new")
	b.gets("gone", "none")

	redis.Kill()
	redistest.Eventually(t, "the outage to show", b.follower.Failing)
	b.has("p", "2 new")
	if got, err := b.Get(t.Context(), "p", 0); err != nil || got.Number != 2 {
		t.Errorf("with the store down: %v, %v", got, err)
	}
	if _, err := b.Put(t.Context(), editOf("p"), denying("x"), ""); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a change with the store down: %v", err)
	}
	if _, err := Load(Config{Store: unused, Logger: slog.New(slog.DiscardHandler)}); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("a start with the store down: %v", err)
	}

	redis.Restart()
	c := startReplica(t, open())
	c.gets("p", "2 new")
	c.gets("gone", "none")
	c.put("p", denying("later"))
	a.gets("p", "3 later")
	b.gets("p", "3 later")

	redis.Do("FLUSHALL")
	startReplica(t, open()).gets("p", "3 later")
}

func TestTheLaterChangeWinsAfterALoss(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	s := storetest.Redis(t, redis.URL()+"?timeout=30s")
	set, err := Load(Config{Store: s, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	cutOff := replica{t, set.Library()}
	cutOff.put("p", denying("one"))
	cutOff.put("p", denying("two"))
	redis.Do("FLUSHALL")
	startReplica(t, s).put("p", denying("fresh"))
	if err := cutOff.inTurn(t.Context(), cutOff.catchUp); err != nil {
		t.Fatal(err)
	}
	cutOff.has("p", "1 fresh")
}

func TestChangesGoOnAfterAFailover(t *testing.T) {
	t.Parallel()
	sentinel := redistest.StartSentinel(t)
	a, b := startReplica(t, storetest.Redis(t, sentinel.URL())), startReplica(t, storetest.Redis(t, sentinel.URL()))
	a.put("p", denying("before"))
	sentinel.Failover()
	redistest.Eventually(t, "a change", func() bool {
		_, err := a.Put(t.Context(), editOf("p"), denying("after"), "")
		return err == nil
	})
	b.gets("p", "2 after")
}

func TestAFullRedisTakesAChange(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	r := startReplica(t, storetest.Redis(t, redis.URL()+"?timeout=30s"))
	redis.Do("CONFIG", "SET", "maxmemory", "1")
	r.put("p", denying("one"))
}

func TestAPolicyThatCannotBeLoadedDenies(t *testing.T) {
	s := storetest.Bolt(t)
	r := startReplica(t, s)
	r.put("p", "default_verdict: allow")
	r.put("damaged", "default_verdict: allow")
	const future = "{shadow_mode: true, from_a_newer_build: 1}"
	err := r.inTurn(t.Context(), func(ctx context.Context) error {
		entry := &Entry{Name: "p", Document: future, Version: Version{Number: 2, At: r.known["p"].At.Add(1), Sum: sumOf([]byte(future))}}
		_, err := r.catalog.commit(ctx, s, entry, audit.PolicyPut, "")
		return err
	})
	var tx store.Tx
	tx.Delete(documentKey("damaged", 1))
	if _, deleteErr := s.Commit(t.Context(), &tx); err != nil || deleteErr != nil {
		t.Fatal(err, deleteErr)
	}
	older := startReplica(t, s)
	for _, name := range []string{"p", "damaged"} {
		if d := older.set.Find(name).Decide(engine.Call{Tool: "t"}); d.Verdict != engine.Deny || d.ReasonCode != CodeInvalidPolicy {
			t.Errorf("%s: %+v", name, d)
		}
	}
	if _, err := older.Rollback(t.Context(), editOf("p"), 0); err != nil {
		t.Fatal(err)
	}
	older.has("p", "3 ")
	if mended := older.put("damaged", "default_verdict: allow"); mended.Number != 2 {
		t.Errorf("the same text did not mend it: %+v", mended)
	}
}

func TestAFileHidesAStoredPolicy(t *testing.T) {
	s, f := storetest.Bolt(t), newFixture(t)
	startReplica(t, s).put("p", "{shadow_mode: true, rules: ["+denying("stored")+"]}")
	f.write("folder/other.yaml", denying("other"))
	var err error
	f.set, err = Load(Config{Paths: []string{"folder"}, Store: s, Logger: slog.New(slog.NewTextHandler(&f.log, nil)), Metrics: f.registry})
	f.do(err)
	f.wantNow("p", "stored")
	f.write("folder/p.yaml", denying("file"))
	f.want("p", "file")
	wantRefusal(t, f.set.Library().Delete(t.Context(), editOf("p")), ErrReadOnly, "p.yaml")
	f.do(os.Remove("folder/p.yaml"))
	f.want("p", "stored")
	if log := f.log.String(); strings.Count(log, "a file has the name of a stored policy") != 1 || strings.Count(log, "in shadow mode") != 2 {
		t.Error(log)
	}
}

func TestLimits(t *testing.T) {
	s := storetest.Bolt(t)
	r, ctx := startReplica(t, s), t.Context()
	for i := range maxVersions + 2 {
		r.put("p", denying(fmt.Sprint("r", i)))
	}
	_, err := r.Get(ctx, "p", 2)
	wantRefusal(t, err, ErrNotFound, "from 3 to 102")
	if found, _ := s.Get(ctx, documentKey("p", 2), documentKey("p", 3)); found.Records[0].Version != store.Absent || found.Records[1].Version == store.Absent {
		t.Errorf("the texts of versions 2 and 3: %+v", found.Records)
	}
	large := Version{Bytes: maxDocumentBytes}
	if kept := versionsToKeep([]Version{large, large, large, large, large, {Deleted: true}}); kept != 5 {
		t.Errorf("%d large versions are kept", kept)
	}
	for name, words := range map[string]string{"": "missing", "a\nb": "control", "a\u202e": "invisible", "\x20a": "white space", strings.Repeat("a", 257): "257 bytes"} {
		_, err := r.Put(ctx, editOf(name), denying("x"), "")
		wantRefusal(t, err, ErrInvalid, words)
	}
	for document, code := range map[string]string{strings.Repeat(" ", maxDocumentBytes+1): "too_large", "name: q": "name_mismatch", "": "empty"} {
		_, err := r.Put(ctx, editOf("p"), document, "")
		if problems, ok := errors.AsType[engine.Problems](err); !ok || problems[0].Code != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	for words, c := range map[string]struct {
		count int
		each  Version
	}{"1000 stored": {maxPolicies, Version{}}, "names": {maxNames, Version{Deleted: true}}, "64 MiB": {8, large}} {
		full := catalog{latest: map[string]Version{}}
		for i := range c.count {
			full.latest[fmt.Sprint(i)] = c.each
		}
		wantRefusal(t, full.admit(&Entry{Name: "new", Version: Version{Bytes: 1}}), ErrLimit, words)
		if err := full.admit(&Entry{Name: "0", Version: Version{Bytes: 1}}); err != nil {
			t.Errorf("%s: a known name is refused: %v", words, err)
		}
	}
}

func BenchmarkPut(b *testing.B) {
	for _, c := range []struct{ policies, rules int }{{1, 10}, {1, 1000}, {1, 10_000}, {1000, 10}} {
		b.Run(fmt.Sprintf("policies=%d/rules=%d", c.policies, c.rules), func(b *testing.B) {
			r := startReplica(b, storetest.Redis(b, redistest.Start(b).URL()))
			var document strings.Builder
			for i := range c.rules {
				fmt.Fprintf(&document, "- {tool_name_glob: tool%d.*, args_match: {clauses: [{path: $.n, op: gt, value: %d}]}, verdict: deny}\n", i, i)
			}
			for i := range c.policies {
				r.put(fmt.Sprint(i), document.String())
			}
			for i := 0; b.Loop(); i++ {
				r.put("0", fmt.Sprint(document.String(), "# ", i))
			}
		})
	}
}
