package keys

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/store"
)

// readAhead is how many pages one read asks for, once it is known that there are new ones.
const readAhead = 500

// journal is the keys in the store: pages numbered from 1, each a list of
// records that is written once. A store's log would not do, as it is trimmed.
//
// A page is written only onto the very version of the page before it. So while
// the last page that a replica read still stands, nothing before it was lost.
type journal struct {
	store store.Store

	// Mutex is held while the journal is read or written.
	sync.Mutex
	// last is the last page read, and version its version. Page 0 never exists.
	last    int
	version store.Version
}

func pageName(number int) string { return "keys:" + strconv.Itoa(number) }

// read passes on the records of all pages not yet read. If the store has lost
// pages, it calls lost and starts again from the first.
func (j *journal) read(ctx context.Context, learn func([]record), lost func()) error {
	for ahead := 1; ; ahead = readAhead {
		names := make([]string, 1+ahead)
		for i := range names {
			names[i] = pageName(j.last + i)
		}
		snapshot, err := j.store.Get(ctx, names...)
		if err != nil {
			return err
		}
		if snapshot.Records[0].Version != j.version {
			j.last, j.version = 0, store.Absent
			lost()
			continue
		}
		first := j.last + 1
		for i, page := range snapshot.Records[1:] {
			if page.Version == store.Absent {
				continue
			}
			var records []record
			if err := json.Unmarshal(page.Value, &records); err != nil {
				return fmt.Errorf("the record %s in the store is damaged: %w", pageName(first+i), err)
			}
			learn(records)
			j.last, j.version = first+i, page.Version
		}
		if snapshot.Records[ahead].Version == store.Absent {
			return nil
		}
	}
}

// append writes the next page. It returns a *store.Conflict if there is something to read first.
func (j *journal) append(ctx context.Context, records []record, trail []audit.Entry) error {
	page, err := json.Marshal(records)
	if err != nil {
		return err
	}
	var tx store.Tx
	tx.Check(pageName(j.last), j.version)
	tx.Check(pageName(j.last+1), store.Absent)
	tx.Put(pageName(j.last+1), page, 0)
	for _, entry := range trail {
		entry.AddTo(&tx)
	}
	version, err := j.store.Commit(ctx, &tx)
	if err == nil {
		j.last, j.version = j.last+1, version
	}
	return err
}
