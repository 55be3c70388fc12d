package redisstore_test

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/redisstore"
	"github.com/toolgate/toolgate/store/storetest"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) string{
		"standalone": func(t *testing.T) string { return redistest.Start(t).URL() + "/3?" },
		"sentinel":   func(t *testing.T) string { return redistest.StartSentinel(t).URL() + "?" },
		"cluster":    func(t *testing.T) string { return redistest.StartCluster(t).URL() + "&" },
		"tls":        func(t *testing.T) string { return redistest.StartTLS(t) + "&" },
		"managed": func(t *testing.T) string {
			server := redistest.Start(t, "user default off", "user gate on >p@ss/word ~{*}:* +@all -@dangerous +info")
			return "redis://gate:p%40ss%2Fword@" + server.Addr + "?"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t) + "timeout=30s&namespace="
			storetest.Run(t, func(t *testing.T) store.Store { return storetest.Redis(t, url+rand.Text()) })
		})
	}
}

// count commits a transaction that has no condition, so only a receipt keeps it from running twice.
func count(t *testing.T, s store.Store) error {
	tx := &store.Tx{}
	tx.Append("l", nil, 100)
	tx.Put("k", nil, 0)
	_, err := s.Commit(t.Context(), tx)
	return err
}

func end(t *testing.T, s store.Store) (cursor store.Cursor) {
	t.Helper()
	redistest.Eventually(t, "the store to answer", func() bool {
		var err error
		cursor, err = s.LogEnd(t.Context(), "l")
		return err == nil
	})
	return cursor
}

func TestACommitWhoseReplyIsLostHappensOnce(t *testing.T) {
	t.Parallel()
	proxy := redistest.Start(t).Proxy()
	s := storetest.Redis(t, proxy.URL()+"?timeout=30s")
	for range 3 {
		proxy.LoseReply("commit")
		if err := count(t, s); err != nil {
			t.Fatal(err)
		}
	}
	if got := end(t, s).Seq; got != 3 || proxy.Lost() != 3 {
		t.Errorf("got %d entries after %d lost replies, want 3 and 3", got, proxy.Lost())
	}
}

func TestTheEpochChangesWhenWritesMayBeLost(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		settings []string
		upset    func(*redistest.Server)
	}{
		"restart from nothing": {nil, (*redistest.Server).Restart},
		"restart from AOF":     {redistest.Durable, (*redistest.Server).Restart},
		"restart from RDB":     {nil, func(s *redistest.Server) { s.Do("SAVE"); s.Restart() }},
		"primary once more": {nil, func(s *redistest.Server) {
			host, port, _ := strings.Cut(s.Addr, ":")
			s.Do("REPLICAOF", host, port)
			s.Do("REPLICAOF", "NO", "ONE")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t, test.settings...)
			s := storetest.Redis(t, server.URL()+"?timeout=30s")
			before := end(t, s)
			test.upset(server)
			// The first request after the upset is the commit itself.
			if _, err := s.Commit(t.Context(), &store.Tx{Epoch: before.Epoch}); store.AsConflict(err) == nil {
				t.Errorf("a commit in the old epoch: got %v, want a conflict", err)
			}
			if err := count(t, s); err != nil {
				t.Fatal(err)
			}
			if _, err := s.ReadLog(t.Context(), "l", before, 1, 0); !errors.Is(err, store.ErrGap) {
				t.Errorf("a cursor of the old epoch: got %v, want ErrGap", err)
			}
		})
	}
}

func TestAHungRedisIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	patient := storetest.Redis(t, server.URL()+"?timeout=1h")
	s := storetest.Redis(t, server.URL()+"?timeout=2s")
	resume := server.Hang()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := patient.Get(ctx, "k"); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("with the caller's deadline: got %v", err)
	}
	for range 1000 { // half an hour, if each of them waited
		if _, err := s.Get(t.Context(), "k"); !errors.Is(err, store.ErrUnavailable) {
			t.Fatalf("got %v, want ErrUnavailable", err)
		}
	}
	resume()
	end(t, s)
}

func TestAFullRedisWritesAllOrNothing(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Redis(t, server.URL()+"?timeout=30s")
	server.Do("CONFIG", "SET", "maxmemory", "1")
	if err := count(t, s); !errors.Is(err, store.ErrUnavailable) || !strings.Contains(err.Error(), "OOM") {
		t.Errorf("got %v, want ErrUnavailable and its cause", err)
	}
	if keys := server.Client.Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Errorf("a refused commit wrote %q", keys)
	}
	tx := &store.Tx{}
	tx.Delete("k")
	tx.Append("l", nil, 1)
	if _, err := s.Commit(t.Context(), tx); err != nil || end(t, s).Seq != 1 {
		t.Errorf("a commit that starts with a removal: got %v, want all of it written", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	s := storetest.Redis(t, server.URL()+"?timeout=30s")
	if err := count(t, s); err != nil {
		t.Fatal(err)
	}
	server.Do("INCR", "{toolgate}:format")
	_, err := redisstore.Open(t.Context(), server.URL())
	if running := count(t, s); !errors.Is(err, store.ErrFormat) || !errors.Is(running, store.ErrFormat) {
		t.Errorf("got %v at the start and %v while running, want ErrFormat", err, running)
	}
}

func TestRisks(t *testing.T) {
	t.Parallel()
	for want, settings := range [][]string{redistest.Durable, nil, {"maxmemory-policy volatile-lru"}} {
		s := storetest.Redis(t, redistest.Start(t, settings...).URL()).(*redisstore.Store)
		if risks, err := s.Risks(t.Context()); err != nil || len(risks) != want {
			t.Errorf("%q: got %q and %v, want %d risks", settings, risks, err, want)
		}
	}
}

func TestErrorsNameTheCauseAndNeverThePassword(t *testing.T) {
	t.Parallel()
	addr := redistest.Start(t, "requirepass right").Addr
	untrusted, _, _ := strings.Cut(redistest.StartTLS(t), "?")
	for url, want := range map[string]string{
		"redis://:hunter2@" + addr:                                "WRONGPASS",
		"redis://:hunter2/x@" + addr:                              "%XX",
		"redis://:12#hunter2@" + addr:                             "%XX",
		"redis://:%hunter2@" + addr:                               "%XX",
		"redis://127.0.0.1:12?hunter2@" + addr:                    "unknown or repeated option",
		"http://:hunter2@" + addr:                                 "must start with",
		addr:                                                      "must start with",
		"redis://" + addr + "/hunter2":                            "database number",
		"redis://" + addr + "?timeout=hunter2":                    "timeout",
		"redis://" + addr + "?namespace={hunter2}":                "namespace",
		"redis://" + addr + "?tls_ca=ca.pem":                      "unknown or repeated option",
		"rediss://:hunter2@" + addr + "?tls_ca=missing.pem":       "missing.pem",
		"redis+cluster://:hunter2@" + addr + "/1":                 "only database 0",
		"redis+cluster://" + addr + "?addr=hunter2":               "addr=HOST:PORT",
		"redis+sentinel://" + addr + "?sentinel_password=hunter2": "name the primary",
		untrusted: "certificate",
	} {
		_, err := redisstore.Open(t.Context(), url)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
