package webhook

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/store"
)

const (
	maxURLs        = 16
	pollInterval   = 200 * time.Millisecond // for retries, and what other replicas leave behind
	requestTimeout = 15 * time.Second
)

// Config says where webhooks go. Replicas that share a store should have the same one.
type Config struct {
	URLs   []string // 1 to 16
	Secret string   // "whsec_" and base64
	// Link, if set, gives the page on which a person resolves a hold.
	Link func(approvalID string) string
	// Logger hears of failed deliveries, without the path or query of a URL. The default is slog's.
	Logger *slog.Logger
	// Count, if set, hears what became of n messages. It must not block.
	Count func(result Result, n int)
}

// Result is what became of a message to one URL.
type Result string

// A message that has Failed is sent again. One that is Dropped grew too old.
const (
	Delivered Result = "delivered"
	Failed    Result = "failed"
	Dropped   Result = "dropped"
)

// Sender is an approvals.Outbox that delivers each message to each URL at least
// once, trying for 72 hours. For each URL, one replica sends at a time.
type Sender struct {
	store     store.Store
	signer    *standardwebhooks.Webhook
	client    *http.Client
	logger    *slog.Logger
	count     func(Result, int)
	link      func(approvalID string) string
	endpoints []*endpoint

	stop    context.CancelFunc
	workers sync.WaitGroup
}

type endpoint struct {
	id   string // a digest, since a URL may hold a secret
	url  string
	host string
	wake chan struct{}
}

// NewSender checks the settings and starts delivering, until Close.
func NewSender(st store.Store, config Config) (*Sender, error) {
	endpoints, err := parseEndpoints(config.URLs)
	if err != nil {
		return nil, err
	}
	signer, err := newSigner(config.Secret)
	if err != nil {
		return nil, fmt.Errorf("webhook secret: %w", err)
	}
	if config.Count == nil {
		config.Count = func(Result, int) {}
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &Sender{
		store: st, signer: signer, logger: cmp.Or(config.Logger, slog.Default()), count: config.Count, link: config.Link, endpoints: endpoints, stop: stop,
		client: &http.Client{
			Timeout:       requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: batchSize, IdleConnTimeout: time.Minute,
				MaxResponseHeaderBytes: maxResponse,
			},
		},
	}
	for _, e := range endpoints {
		s.workers.Go(func() { s.serve(ctx, e) })
	}
	s.workers.Go(func() {
		for again := true; again; again = duration.Pause(ctx, time.Hour) {
			_ = s.dropAbandoned(ctx) // the next round tries again
		}
	})
	return s, nil
}

func parseEndpoints(urls []string) ([]*endpoint, error) {
	if len(urls) == 0 || len(urls) > maxURLs {
		return nil, fmt.Errorf("%d webhook URLs are given, and there must be 1 to %d", len(urls), maxURLs)
	}
	var endpoints []*endpoint
	for i, text := range urls {
		u, err := url.Parse(strings.TrimSpace(text))
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
			return nil, fmt.Errorf("webhook URL %d must start with http:// or https:// and a host", i+1)
		}
		sum := sha256.Sum256([]byte(u.String()))
		e := &endpoint{id: hex.EncodeToString(sum[:endpointIDSize/2]), url: u.String(), host: u.Host, wake: make(chan struct{}, 1)}
		if !slices.ContainsFunc(endpoints, func(other *endpoint) bool { return other.id == e.id }) {
			endpoints = append(endpoints, e)
		}
	}
	return endpoints, nil
}

// Close stops delivering. What is left stays in the store for the next sender.
func (s *Sender) Close() {
	s.stop()
	s.workers.Wait()
	s.client.CloseIdleConnections()
}

// Wake implements approvals.Outbox.
func (s *Sender) Wake() {
	for _, e := range s.endpoints {
		select {
		case e.wake <- struct{}{}:
		default:
		}
	}
}

// serve takes an endpoint's lease only when something is due, so an idle sender writes nothing.
func (s *Sender) serve(ctx context.Context, e *endpoint) {
	for failing := false; ; {
		due, err := s.dueBefore(ctx, e.id, s.store.Now().Time, 1)
		if len(due) > 0 {
			err = withLease(ctx, s.store, "outbox-lease:"+e.id, func(ctx context.Context) error { return s.drain(ctx, e) })
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.logger.Warn("cannot use the webhook outbox for now", "host", e.host, "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-e.wake:
		case <-time.After(pollInterval):
		}
	}
}
