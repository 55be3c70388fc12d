package audit

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

func write(t *testing.T, s store.Store, entries ...Entry) {
	t.Helper()
	var tx store.Tx
	for _, entry := range entries {
		entry.AddTo(&tx)
	}
	if _, err := s.Commit(t.Context(), &tx); err != nil {
		t.Fatal(err)
	}
}

func subjects(t *testing.T, s store.Store, pageSize int) (all string) {
	t.Helper()
	for token := ""; ; {
		page, next, err := List(t.Context(), s, token, pageSize)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range page {
			all += entry.Subject
		}
		if token = next; token == "" {
			return all
		}
	}
}

func TestPagesAndTrimming(t *testing.T) {
	storetest.Each(t, func(t *testing.T, a, b store.Store) {
		var entries []Entry
		for i := range 10 {
			action := ApprovalApprove
			if i == 0 || i == 5 {
				action = KeyRevoke
			}
			entries = append(entries, Entry{Time: time.Unix(int64(i), 0), Action: action, Subject: strconv.Itoa(i)})
		}
		write(t, a, entries...)
		for _, size := range []int{1, 3, 10, 11} {
			if got := subjects(t, b, size); got != "9876543210" {
				t.Errorf("in pages of %d: %s", size, got)
			}
		}
		var trimming sync.WaitGroup
		for _, s := range []store.Store{a, b, a, b} {
			for _, section := range sections {
				trimming.Go(func() {
					if err := trim(t.Context(), s, section, 3); err != nil {
						t.Error(err)
					}
				})
			}
		}
		trimming.Wait()
		if count, _, _ := measure(t.Context(), a, resolutions); count != 3 || subjects(t, a, 2) != "98750" {
			t.Errorf("%d resolutions are counted, and %s is left", count, subjects(t, a, 2))
		}
		if _, _, err := List(t.Context(), a, "00", 1); !errors.Is(err, ErrPageToken) {
			t.Errorf("a bad token: %v", err)
		}
	})
}

func TestOnlyTheDetailIsCut(t *testing.T) {
	s, long := storetest.Bolt(t), strings.Repeat("é", 127)+"\x00"
	entry := Entry{Time: time.UnixMicro(1).UTC(), Action: PolicyRollback, Subject: long, Actor: Actor{"key_environment", long}, Detail: strings.Repeat("é", 1000)}
	write(t, s, entry, entry)
	page, _, err := List(t.Context(), s, "", 5)
	if err != nil || len(page) != 2 || !strings.HasPrefix(entry.Detail, page[0].Detail) || len(page[0].Detail) < 400 {
		t.Fatal(page, err)
	}
	if page[0].Detail = entry.Detail; page[0] != entry {
		t.Errorf("got %+v", page[0])
	}
}
