package policies

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/store"
)

// What policies keep in the store, beside the records named below.
const (
	// headKey is small, and rewritten by every change. Replicas poll it, and each change is conditional on it.
	headKey = "policies:head"
	// catalogKey has the latest Version of each name, deletions included.
	catalogKey = "policies:catalog"
)

// historyKey names the record with a policy's versions, oldest first.
func historyKey(name string) string { return "policy:" + name }

func documentKey(name string, number int64) string {
	return "policy-text:" + strconv.FormatInt(number, 10) + ":" + name
}

// catalog is the record at catalogKey, as of one version of the head.
type catalog struct {
	head   store.Version
	latest map[string]Version
}

func sumOf(document []byte) string {
	sum := sha256.Sum256(document)
	return hex.EncodeToString(sum[:])
}

// decodeRecord leaves value alone if the record is absent.
func decodeRecord(key string, record store.Record, value any) error {
	if record.Version == store.Absent {
		return nil
	}
	if err := json.Unmarshal(record.Value, value); err != nil {
		return fmt.Errorf("the record %s in the store is damaged: %w", key, err)
	}
	return nil
}

func readHead(ctx context.Context, s store.Store) (store.Version, error) {
	found, err := s.Get(ctx, headKey)
	if err != nil {
		return store.Absent, err
	}
	return found.Records[0].Version, nil
}

func readCatalog(ctx context.Context, s store.Store) (catalog, error) {
	found, err := s.Get(ctx, headKey, catalogKey)
	if err != nil {
		return catalog{}, err
	}
	c := catalog{head: found.Records[0].Version, latest: map[string]Version{}}
	err = decodeRecord(catalogKey, found.Records[1], &c.latest)
	return c, err
}

func readHistory(ctx context.Context, s store.Store, name string) (history []Version, _ error) {
	found, err := s.Get(ctx, historyKey(name))
	if err != nil {
		return nil, err
	}
	err = decodeRecord(historyKey(name), found.Records[0], &history)
	return history, err
}

// readDocuments gives each entry its Document, or else marks it Broken.
func readDocuments(ctx context.Context, s store.Store, entries ...*Entry) error {
	for len(entries) > 0 {
		var keys []string
		for bytes := 0; len(keys) < min(len(entries), store.MaxItems) && bytes < maxDocumentBytes; {
			entry := entries[len(keys)]
			keys, bytes = append(keys, documentKey(entry.Name, entry.Number)), bytes+entry.Bytes
		}
		found, err := s.Get(ctx, keys...)
		if err != nil {
			return err
		}
		for i, record := range found.Records {
			if entry := entries[i]; sumOf(record.Value) == entry.Sum {
				entry.Document = string(record.Value)
			} else {
				entry.Broken = fmt.Errorf("the text of version %d of %q is missing from the store, or damaged", entry.Number, entry.Name)
			}
		}
		entries = entries[len(keys):]
	}
	return nil
}

// commit stores an entry as the latest version of its policy, and returns the catalog that follows.
// It fails with a *store.Conflict unless c still stands.
func (c catalog) commit(ctx context.Context, s store.Store, entry *Entry, action audit.Action, detail string) (catalog, error) {
	history, err := readHistory(ctx, s, entry.Name)
	if err != nil {
		return c, err
	}
	var tx store.Tx
	tx.Check(headKey, c.head)
	// A full store accepts what starts with a removal, and must not keep anyone from turning enforcement on.
	tx.Delete(headKey)
	tx.Put(headKey, []byte(entry.Name), 0)
	history = append(history, entry.Version)
	dropped := len(history) - versionsToKeep(history)
	for _, old := range history[:dropped] {
		tx.Delete(documentKey(entry.Name, old.Number))
	}
	if !entry.Deleted {
		tx.Put(documentKey(entry.Name, entry.Number), []byte(entry.Document), 0)
	}
	next := catalog{latest: map[string]Version{}}
	maps.Copy(next.latest, c.latest)
	next.latest[entry.Name] = entry.Version
	for key, value := range map[string]any{catalogKey: next.latest, historyKey(entry.Name): history[dropped:]} {
		encoded, err := json.Marshal(value)
		if err != nil {
			return c, err
		}
		tx.Put(key, encoded, 0)
	}
	audit.Entry{Time: entry.At, Action: action, Subject: entry.Name, Actor: entry.By, Detail: detail}.AddTo(&tx)
	if next.head, err = s.Commit(ctx, &tx); err != nil {
		return c, err
	}
	return next, nil
}

// versionsToKeep counts the newest versions that are within the limits of a history.
func versionsToKeep(history []Version) (count int) {
	for bytes := 0; count < min(len(history), maxVersions); count++ {
		if bytes += history[len(history)-1-count].Bytes; bytes > maxHistoryBytes {
			break
		}
	}
	return count
}
