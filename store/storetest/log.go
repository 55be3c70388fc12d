package storetest

import (
	"errors"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/store"
)

func (s subject) end(log string) store.Cursor {
	s.Helper()
	end, err := s.store.LogEnd(s.Context(), log)
	s.must(err)
	return end
}

// appendNumbers appends the numbers from 1 to n to the log "l".
func (s subject) appendNumbers(n, keep int) error {
	_, err := s.try(func(tx *store.Tx) {
		for i := range n {
			tx.Append("l", []byte(strconv.Itoa(i+1)), keep)
		}
	})
	return err
}

func logResumes(s subject) {
	cursor := s.end("l")
	s.must(s.appendNumbers(10, 10))
	for _, want := range []int{4, 4, 2, 0} {
		entries, err := s.store.ReadLog(s.Context(), "l", cursor, 4, 0)
		if err != nil || len(entries) != want {
			s.Fatalf("after %v: got %d entries and %v, want %d", cursor, len(entries), err, want)
		}
		for _, entry := range entries {
			if cursor.Seq++; entry.Cursor != cursor || string(entry.Value) != strconv.FormatUint(cursor.Seq, 10) {
				s.Fatalf("got %q at %v, want entry %v", entry.Value, entry.Cursor, cursor)
			}
		}
	}
	if end := s.end("l"); end != cursor {
		s.Errorf("the log ends at %v, want %v", end, cursor)
	}
}

func logGaps(s subject) {
	s.must(s.appendNumbers(500, 10))
	epoch := s.end("l").Epoch
	if entries, err := s.store.ReadLog(s.Context(), "l", store.Cursor{Epoch: epoch, Seq: 490}, 99, 0); len(entries) != 10 {
		s.Errorf("got %d kept entries and %v, want 10", len(entries), err)
	}
	for name, cursor := range map[string]store.Cursor{
		"trimmed":                   {Epoch: epoch, Seq: 1},
		"past the end":              {Epoch: epoch, Seq: 501},
		"another epoch":             {Epoch: "another", Seq: 495},
		"another epoch, at the end": {Epoch: "another", Seq: 500},
	} {
		if _, err := s.store.ReadLog(s.Context(), "l", cursor, 99, time.Millisecond); !errors.Is(err, store.ErrGap) {
			s.Errorf("%s: got %v, want ErrGap", name, err)
		}
	}
}

func logWaits(s subject) {
	start := s.end("l")
	if entries, err := s.store.ReadLog(s.Context(), "l", start, 1, 5*time.Millisecond); err != nil || len(entries) != 0 {
		s.Fatalf("an idle log gave %v and %v", entries, err)
	}
	appended := make(chan error)
	go func() { appended <- s.appendNumbers(1, 1) }()
	entries, err := s.store.ReadLog(s.Context(), "l", start, 1, time.Hour)
	s.must(errors.Join(err, <-appended))
	if len(entries) != 1 {
		s.Errorf("got %v, want the new entry", entries)
	}
}
