package approvals

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"weak"

	"github.com/toolgate/toolgate/store"
)

// Update is the state of a hold, and a cursor from which a later Watch gives all that follows it.
type Update struct {
	Approval Approval
	Cursor   string
}

// startOver is the cursor within the present state, which cannot be resumed part way.
const startOver = "start"

// Watcher gives updates in order. It is for one goroutine.
type Watcher struct {
	service *Service
	viewer  Viewer
	ids     []string // sorted
	sub     *subscriber

	present *present     // nil once it has been given
	cursor  store.Cursor // of the last change given or passed over
	joined  store.Cursor // later changes come from the feed, and earlier ones from the store
	changes []*change
	shown   map[string]uint64 // revisions in the present state, which may be ahead of the cursor
}

// Watch follows the holds with these ids, or with none, all that the viewer may
// see. Without a cursor it gives the present state first (of the named holds, or
// of all that are pending or approved) and then every change. From a cursor it
// gives every change since. Changes made after Watch returns are never missed.
// Its own errors are ErrMustNameHolds, ErrInvalid, ErrNotFound, ErrCursorTooOld,
// ErrTooManyWatchers and ErrClosed. The caller must Close the watcher.
func (s *Service) Watch(ctx context.Context, viewer Viewer, ids []string, cursor string) (*Watcher, error) {
	w := &Watcher{service: s, viewer: viewer, ids: slices.Compact(slices.Sorted(slices.Values(ids)))}
	topics, err := w.topics()
	if err != nil {
		return nil, err
	}
	resume := cursor != "" && cursor != startOver
	if resume {
		if w.cursor, err = parseCursor(cursor); err != nil {
			return nil, err
		}
	}
	if w.sub, w.joined, err = s.feed.subscribe(ctx, topics); err != nil {
		return nil, err
	}
	if !resume {
		w.cursor, w.present, w.shown = w.joined, &present{ids: w.ids}, map[string]uint64{}
	} else if w.cursor.Epoch != w.joined.Epoch || w.cursor.Seq > w.joined.Seq {
		w.Close()
		return nil, ErrCursorTooOld
	}
	return w, nil
}

func (w *Watcher) topics() ([]string, error) {
	switch {
	case len(w.ids) > MaxWatchedIDs:
		return nil, fmt.Errorf("%w: a watch may name %d holds", ErrInvalid, MaxWatchedIDs)
	case len(w.ids) > 0:
		topics := make([]string, len(w.ids))
		for i, id := range w.ids {
			if !validID(id) {
				return nil, ErrNotFound
			}
			topics[i] = idTopic(id)
		}
		return topics, nil
	case w.viewer.anonymous():
		return nil, ErrMustNameHolds
	case w.viewer.Reviewer:
		return []string{everyTopic}, nil
	}
	return []string{ownerTopic(w.viewer.Owner)}, nil
}

// Close releases the watcher.
func (w *Watcher) Close() { w.service.feed.unsubscribe(w.sub) }

// Await blocks for as long as Next would have nothing to do. It needs little stack, which Next does not.
func (w *Watcher) Await(ctx context.Context) {
	if w.present != nil || len(w.changes) > 0 || w.cursor.Seq < w.joined.Seq {
		return
	}
	for w.service.feed.idle(w.sub) {
		select {
		case <-w.sub.wake:
		case <-ctx.Done():
			return
		}
	}
}

// Next waits for the next update, through an outage of the store if need be.
// Its own errors are ErrNotFound (for a named hold), ErrCursorTooOld,
// ErrSlowReader, ErrClosed and that of ctx. No error loses an update unawares.
func (w *Watcher) Next(ctx context.Context) (Update, error) {
	if w.present != nil {
		h, last, err := w.present.next(ctx, w.service, w.viewer)
		if err != nil {
			return Update{}, err
		}
		if last {
			w.present = nil
		}
		if h != nil {
			w.shown[strings.Clone(h.ID)] = h.revision // the id alone, and not the record that it is part of
			if last {
				return Update{h.Approval, formatCursor(w.cursor)}, nil
			}
			return Update{h.Approval, startOver}, nil
		}
	}
	return w.nextChange(ctx)
}

func (w *Watcher) nextChange(ctx context.Context) (Update, error) {
	for {
		if len(w.changes) == 0 {
			w.changes = nil
			if err := w.refill(ctx); err != nil {
				return Update{}, err
			}
			continue
		}
		c := w.changes[0]
		if !w.wants(c) {
			w.pass(c)
			continue
		}
		approval, err := w.service.withArguments(ctx, c, c.cursor.Seq > w.joined.Seq)
		if err != nil {
			return Update{}, err
		}
		delete(w.shown, c.ID)
		w.pass(c)
		return Update{approval, formatCursor(c.cursor)}, nil
	}
}

func (w *Watcher) wants(c *change) bool {
	_, named := slices.BinarySearch(w.ids, c.ID)
	return c.cursor.Seq > w.cursor.Seq && c.revision > w.shown[c.ID] && w.viewer.sees(&c.Approval) && (named || len(w.ids) == 0)
}

func (w *Watcher) pass(c *change) {
	w.cursor.Seq = max(w.cursor.Seq, c.cursor.Seq)
	w.changes[0], w.changes = nil, w.changes[1:]
}

func (w *Watcher) refill(ctx context.Context) (err error) {
	if w.cursor.Seq < w.joined.Seq {
		entries, err := w.service.store.ReadLog(ctx, changeLog, w.cursor, readBatch, 0)
		if err == nil {
			w.changes, err = decodeChanges(entries)
		}
		if errors.Is(err, store.ErrGap) {
			return ErrCursorTooOld
		}
		return err
	}
	if w.changes, err = w.service.feed.take(w.sub); err != nil || len(w.changes) > 0 {
		return err
	}
	select {
	case <-w.sub.wake:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// withArguments fetches arguments that the log leaves out, once for all the
// watchers that keep up. They are masked if the hold has finished since.
func (s *Service) withArguments(ctx context.Context, c *change, fresh bool) (Approval, error) {
	approval := c.Approval
	if approval.Arguments != "" {
		return approval, nil
	}
	c.fetching.Lock()
	defer c.fetching.Unlock()
	h := c.fetched.Value()
	if h == nil && fresh && !c.State.Finished() {
		h = s.recent.get(c.ID) // arguments stay the same while a hold is live
	}
	if h == nil {
		var err error
		if h, err = s.read(ctx, c.ID); errors.Is(err, ErrNotFound) {
			return Approval{}, ErrCursorTooOld // the change has outlasted the record
		} else if err != nil {
			return Approval{}, err
		}
		c.fetched = weak.Make(h)
	}
	approval.Arguments, approval.Masked = h.Arguments, h.Masked
	return approval, nil
}

func formatCursor(c store.Cursor) string { return c.Epoch + "-" + strconv.FormatUint(c.Seq, 10) }

func parseCursor(text string) (store.Cursor, error) {
	epoch, number, _ := strings.Cut(text, "-")
	seq, err := strconv.ParseUint(number, 10, 64)
	if err != nil {
		return store.Cursor{}, fmt.Errorf("%w: the cursor is not one that a watch gave", ErrInvalid)
	}
	return store.Cursor{Epoch: epoch, Seq: seq}, nil
}
