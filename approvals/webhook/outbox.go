package webhook

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"strings"
	"time"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/store"
)

const (
	// outboxIndex orders the deliveries to each endpoint by when they are due.
	// The body of each is a record, which lasts for maxAge.
	outboxIndex = "outbox"
	maxAge      = 72 * time.Hour

	endpointIDSize = 16
	timeSize       = 8
)

// delivery is one message on its way to one endpoint.
type delivery struct {
	endpoint string
	due      time.Time
	failures uint8
	id       string // the webhook-id: the hold's id, a dash, and random text
}

func (d delivery) member() string {
	return dueBound(d.endpoint, d.due) + string([]byte{d.failures}) + d.id
}

// dueBound sorts above the members of an endpoint that are due before t.
func dueBound(endpoint string, t time.Time) string {
	return string(binary.BigEndian.AppendUint64([]byte(endpoint), uint64(t.UnixMicro())))
}

func parseMember(member string) delivery {
	rest := member[endpointIDSize:]
	return delivery{
		endpoint: member[:endpointIDSize], due: time.UnixMicro(int64(binary.BigEndian.Uint64([]byte(rest)))),
		failures: rest[timeSize], id: rest[timeSize+1:],
	}
}

func (d delivery) bodyKey() string { return "outbox:" + d.endpoint + ":" + d.id }

func (d delivery) hold() string {
	hold, _, _ := strings.Cut(d.id, "-")
	return hold
}

// Add implements approvals.Outbox.
func (s *Sender) Add(tx *store.Tx, event approvals.Event) {
	d := delivery{due: event.Time, id: event.Approval.ID + "-" + rand.Text()[:16]}
	if event.Approval.Reopened && event.Approval.State == approvals.Pending {
		// Signatures are dated in whole seconds. An answer within the second
		// in which the store came back could not be told from a replay.
		d.due = d.due.Add(time.Second)
	}
	body := encodeMessage(event, s.link)
	for _, e := range s.endpoints {
		d.endpoint = e.id
		tx.Put(d.bodyKey(), body, maxAge)
		tx.Index(outboxIndex, d.member())
	}
}

// dueBefore returns the oldest members of an endpoint that are due before t.
func (s *Sender) dueBefore(ctx context.Context, endpoint string, t time.Time, limit int) ([]string, error) {
	return s.store.Range(ctx, store.Range{Index: outboxIndex, From: endpoint, To: dueBound(endpoint, t), Limit: limit})
}

// dropAbandoned clears the index of deliveries that no sender has touched for
// maxAge, as happens when a URL is taken out of the settings.
func (s *Sender) dropAbandoned(ctx context.Context) error {
	for from := ""; ; {
		first, err := s.store.Range(ctx, store.Range{Index: outboxIndex, From: from, Limit: 1})
		if err != nil || len(first) == 0 {
			return err
		}
		endpoint := parseMember(first[0]).endpoint
		old, err := s.dueBefore(ctx, endpoint, s.store.Now().Time.Add(-maxAge), store.MaxItems)
		if err != nil {
			return err
		} else if len(old) == 0 {
			from = endpoint + "\xff"
			continue
		}
		tx := &store.Tx{}
		tx.Unindex(outboxIndex, old...)
		if _, err := s.store.Commit(ctx, tx); err != nil {
			return err
		}
		s.count(Dropped, len(old))
		s.logger.Warn("dropped webhooks that were never delivered", "count", len(old))
	}
}
