package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

const (
	batchSize   = 16 // requests in flight to one endpoint
	maxResponse = 64 << 10
	firstRetry  = time.Second
	maxRetry    = 5 * time.Minute
)

// attempt is one try at a delivery.
type attempt struct {
	delivery
	body       store.Record // absent if it has grown too old
	err        error
	retryAfter time.Duration
}

// drain delivers until nothing is due.
func (s *Sender) drain(ctx context.Context, e *endpoint) error {
	for {
		batch, err := s.dueBatch(ctx, e)
		if err != nil || len(batch) == 0 {
			return err
		}
		s.sendBatch(ctx, e, batch)
		rest, err := s.record(ctx, e, batch)
		if err != nil {
			return err
		}
		duration.Pause(ctx, rest) // with the lease held, so that other replicas rest too
	}
}

func (s *Sender) dueBatch(ctx context.Context, e *endpoint) ([]*attempt, error) {
	members, err := s.dueBefore(ctx, e.id, s.store.Now().Time, batchSize)
	if err != nil || len(members) == 0 {
		return nil, err
	}
	batch, keys := make([]*attempt, len(members)), make([]string, len(members))
	for i, member := range members {
		batch[i] = &attempt{delivery: parseMember(member)}
		keys[i] = batch[i].bodyKey()
	}
	found, err := s.store.Get(ctx, keys...)
	for i, record := range found.Records {
		batch[i].body = record
	}
	return batch, err
}

// sendBatch sends the messages about one hold in order, and those about different holds at once.
func (s *Sender) sendBatch(ctx context.Context, e *endpoint, batch []*attempt) {
	byHold := map[string][]*attempt{}
	for _, a := range batch {
		if a.body.Version == store.Absent {
			s.logger.Error("gave up on a webhook after 72 hours", "host", e.host, "webhook_id", a.id)
			s.count(Dropped, 1)
			continue
		}
		byHold[a.hold()] = append(byHold[a.hold()], a)
	}
	var requests sync.WaitGroup
	for _, attempts := range byHold {
		requests.Go(func() {
			for _, a := range attempts {
				a.retryAfter, a.err = s.post(ctx, e, a.id, a.body.Value)
				if a.err == nil {
					s.count(Delivered, 1)
				}
			}
		})
	}
	requests.Wait()
}

// record stores the outcome of a batch, and returns how long to leave the
// endpoint alone: for as long as it asks, or briefly if it seems to be down.
func (s *Sender) record(ctx context.Context, e *endpoint, batch []*attempt) (rest time.Duration, err error) {
	tx, now := &store.Tx{}, s.store.Now().Time
	var failed []*attempt
	for _, a := range batch {
		switch {
		case a.err == nil:
			tx.Unindex(outboxIndex, a.member())
			tx.Delete(a.bodyKey())
		case ctx.Err() == nil: // otherwise the fault is not the endpoint's, and it stays due
			retry := a.delivery
			retry.due, retry.failures = now.Add(backoff(a.failures)), min(a.failures, math.MaxUint8-1)+1
			tx.Unindex(outboxIndex, a.member())
			tx.Index(outboxIndex, retry.member())
			failed, rest = append(failed, a), max(rest, a.retryAfter)
		}
	}
	if len(failed) > 0 {
		s.count(Failed, len(failed))
		s.logger.Warn("webhooks failed and will be sent again", "host", e.host, "count", len(failed), "error", failed[0].err)
	}
	if len(failed) == batchSize {
		rest = max(rest, firstRetry)
	}
	// Even when stopping, so that a clean stop repeats nothing that was acknowledged.
	_, err = s.store.Commit(context.WithoutCancel(ctx), tx)
	return rest, err
}

// backoff doubles with each failure, and is spread by up to a quarter.
func backoff(failures uint8) time.Duration {
	delay := min(firstRetry<<min(failures, 16), maxRetry)
	return delay - rand.N(delay/4)
}

func (s *Sender) post(ctx context.Context, e *endpoint, id string, body []byte) (retryAfter time.Duration, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, bytes.NewReader(body))
	if err == nil {
		err = sign(s.signer, request.Header, id, time.Now(), body)
	}
	var response *http.Response
	if err == nil {
		response, err = s.client.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return 0, withURL.Err
	} else if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxResponse) // so that the connection can be used again
	if response.StatusCode/100 == 2 {
		return 0, nil
	}
	return parseRetryAfter(response.Header.Get("Retry-After")), fmt.Errorf("HTTP status %d", response.StatusCode)
}

func sign(signer *standardwebhooks.Webhook, header http.Header, id string, now time.Time, body []byte) error {
	signature, err := signer.Sign(id, now, body)
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "toolgate")
	header.Set(standardwebhooks.HeaderWebhookID, id)
	header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	return err
}

func parseRetryAfter(value string) time.Duration {
	if date, err := http.ParseTime(value); err == nil {
		return min(max(time.Until(date), 0), maxRetry)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // 0 if absent or malformed
	return min(time.Duration(seconds)*time.Second, maxRetry)
}
