package events

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
)

// ErrInvalid is wrapped by the error of a request that can never succeed.
var ErrInvalid = errors.New("invalid request")

const (
	defaultPageSize = 50
	maxPageSize     = 1000
	// maxPageBytes keeps a page well within the 4 MiB that gRPC clients take by default.
	maxPageBytes = 2 << 20
	// maxPageLosses ends a page early that covers very many marks.
	maxPageLosses = 1000
)

// Scan calls visit for each stored event that passes the filter, oldest first,
// until it returns false. It allocates nothing for an event: visit gets the same
// Event each time, and the same memory for its RiskFactors. Its strings stay
// valid, but each keeps 32 KiB alive, so clone those that are kept.
func (l *Log) Scan(ctx context.Context, filter Filter, visit func(*Event) bool) error {
	v, err := l.view(ctx)
	if err != nil {
		return err
	}
	return v.walk(ctx, filter.sieve(), oldestFirst, func(e *Event, _ position) bool { return visit(e) })
}

// Paging asks for a page. The zero Paging asks for the first, of the default size.
type Paging struct {
	Size  int
	Token string
}

// read returns the size of the page, and the position after which it starts, if any.
func (p Paging) read() (size int, after *position, _ error) {
	if p.Size < 0 {
		return 0, nil, fmt.Errorf("%w: page_size is negative", ErrInvalid)
	}
	if p.Token != "" {
		after = new(position)
		data, err := base64.RawURLEncoding.DecodeString(p.Token)
		if err != nil || decode(data, after) != nil || after.token() != p.Token {
			return 0, nil, fmt.Errorf("%w: page_token is not the next_page_token of an earlier page", ErrInvalid)
		}
	}
	return min(cmp.Or(p.Size, defaultPageSize), maxPageSize), after, nil
}

func (p *position) code(c *codec) { c.numbers(&p.time, &p.block, &p.index) }
func (p position) token() string  { return base64.RawURLEncoding.EncodeToString(encode(&p)) }

// Page is some events, and the losses in the time that they cover.
type Page struct {
	Events []Event
	Losses []Loss
	// NextToken is empty on the last page.
	NextToken string
}

// List gives a page of events, newest first or else oldest first.
func (l *Log) List(ctx context.Context, filter Filter, paging Paging, forwards bool) (page Page, _ error) {
	size, after, err := paging.read()
	if err != nil {
		return page, err
	}
	v, err := l.view(ctx)
	if err != nil {
		return page, err
	}
	filter.Losses = true
	s, direction := filter.sieve(), newestFirst
	if forwards {
		direction = oldestFirst
	}
	if after != nil && forwards {
		s.within.first = max(s.within.first, after.time)
	} else if after != nil {
		s.within.last = min(s.within.last, after.time)
	}
	var last position
	bytes := 0
	err = v.walk(ctx, s, direction, func(e *Event, at position) bool {
		switch {
		case after != nil && direction*at.compare(*after) <= 0:
			return true
		case e.Lost > 0 && len(page.Losses) < maxPageLosses:
			page.Losses = append(page.Losses, Loss{e.Time, e.Lost})
		case e.Lost == 0 && len(page.Events) < size && bytes < maxPageBytes:
			page.Events = append(page.Events, e.clone())
			bytes += len(e.Arguments) + len(e.Reason) + 4*maxNameBytes
		default:
			page.NextToken = last.token()
			return false
		}
		last = at
		return true
	})
	return page, err
}

// clone still shares its strings.
func (e *Event) clone() Event {
	copied := *e
	if copied.RiskFactors = nil; len(e.RiskFactors) > 0 {
		copied.RiskFactors = slices.Clone(e.RiskFactors)
	}
	return copied
}
