// Package storetest holds the conformance suite of the store contract, and
// opens real stores for the tests of what stands on it.
package storetest

import (
	"testing"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/boltstore"
	"github.com/toolgate/toolgate/store/redisstore"
)

// Bolt opens an empty embedded store that ends with the test.
func Bolt(tb testing.TB) store.Store {
	tb.Helper()
	s, err := boltstore.Open(tb.TempDir())
	return closeAtEnd(tb, s, err)
}

// Redis opens a connection that ends with the test.
func Redis(tb testing.TB, url string) store.Store {
	tb.Helper()
	s, err := redisstore.Open(tb.Context(), url)
	return closeAtEnd(tb, s, err)
}

func closeAtEnd(tb testing.TB, s store.Store, err error) store.Store {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := s.Close(); err != nil {
			tb.Error(err)
		}
	})
	return s
}

// Each runs a test on each back end, in parallel. The two stores are two
// replicas' views of the same data, which starts empty.
func Each(t *testing.T, test func(t *testing.T, a, b store.Store)) {
	t.Helper()
	t.Run("bolt", func(t *testing.T) {
		t.Parallel()
		s := Bolt(t)
		test(t, s, s)
	})
	t.Run("redis", func(t *testing.T) {
		t.Parallel()
		url := redistest.Start(t).URL() + "?timeout=30s" // a busy machine is no outage
		test(t, Redis(t, url), Redis(t, url))
	})
}
