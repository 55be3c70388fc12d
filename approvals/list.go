package approvals

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/toolgate/toolgate/store"
)

const (
	defaultPageSize = 50
	// maxPageWeight keeps a page within the 4 MiB that gRPC clients accept by default.
	maxPageWeight = 3 << 20
)

// Query selects holds to list.
type Query struct {
	State     State  // 0 for all
	PageSize  int    // the default is 50
	PageToken string // from the page before
}

// Page is part of a list. It may be shorter than asked for, and the list goes
// on for as long as NextPageToken is set.
type Page struct {
	Approvals     []Approval
	NextPageToken string
}

// List returns the holds that a viewer may see, newest first. The cost of a page
// does not depend on the number of holds. Its own errors are ErrMustNameHolds and ErrInvalid.
func (s *Service) List(ctx context.Context, viewer Viewer, q Query) (Page, error) {
	before, err := base64.RawURLEncoding.DecodeString(q.PageToken)
	switch {
	case viewer.anonymous():
		return Page{}, ErrMustNameHolds
	case err != nil || len(before) != 0 && len(before) != positionSize:
		return Page{}, fmt.Errorf("%w: the page token is not one that a list gave", ErrInvalid)
	case q.State > Used || q.PageSize < 0:
		return Page{}, fmt.Errorf("%w: the state is unknown, or the page size is negative", ErrInvalid)
	}
	states := []State{q.State}
	if q.State == 0 {
		states = []State{Pending, Approved, Rejected, Expired, Used}
	}
	// File what is overdue under its true state. If that fails, the page still shows no false one.
	_, _ = s.sweep(ctx)
	holds, next, err := s.page(ctx, viewer, states, position(before), min(cmp.Or(q.PageSize, defaultPageSize), MaxPageSize))
	page := Page{NextPageToken: base64.RawURLEncoding.EncodeToString([]byte(next))}
	for _, h := range holds {
		page.Approvals = append(page.Approvals, h.Approval)
	}
	return page, err
}

// page reads the newest holds in some states before a position, or from the
// top if that is empty, and returns the position to go on from. The states come
// in the order of a hold's life, so that one that moves on meanwhile is not missed.
func (s *Service) page(ctx context.Context, viewer Viewer, states []State, before position, size int) ([]*hold, position, error) {
	var positions []position
	for _, state := range states {
		more, err := s.positions(ctx, section(viewer, state), before, size+1)
		if err != nil {
			return nil, "", err
		}
		positions = append(positions, more...)
	}
	slices.SortFunc(positions, func(a, b position) int { return cmp.Compare(b, a) })
	positions = slices.Compact(positions)
	keys := keysWithin(positions[:min(size, len(positions))], maxPageWeight)
	found, err := s.store.Get(ctx, keys...)
	if err != nil {
		return nil, "", err
	}
	holds := make([]*hold, 0, len(keys))
	for _, record := range found.Records {
		h, err := s.decode(record)
		if err != nil {
			continue // gone or damaged, which must not hide the others
		}
		if h = h.at(found.Stamp); slices.Contains(states, h.State) && viewer.sees(&h.Approval) {
			holds = append(holds, h)
		}
	}
	if len(keys) == len(positions) {
		return holds, "", nil
	}
	return holds, positions[len(keys)-1], nil
}

// positions reads a section of the index downwards from before, or from its top.
func (s *Service) positions(ctx context.Context, section string, before position, limit int) ([]position, error) {
	members, err := s.store.Range(ctx, store.Range{
		Index: holdIndex, From: section, To: section + string(cmp.Or(before, "\xff")), Limit: limit, Reverse: true,
	})
	positions := make([]position, len(members))
	for i, member := range members {
		positions[i] = positionOf(member)
	}
	return positions, err
}

// keysWithin returns the keys of the first holds that fit a weight, and always of the first.
func keysWithin(positions []position, weight int) []string {
	keys := make([]string, 0, len(positions))
	for i, p := range positions {
		if weight -= p.weight(); weight < 0 && i > 0 {
			break
		}
		keys = append(keys, holdKey(p.id()))
	}
	return keys
}
