package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/approvals/webhook"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/load"
)

// Webhooks is how a reviewer's system hears of holds and answers. Each part is optional.
type Webhooks struct {
	// URLs need Secret, which signs what is sent to them.
	URLs   []string
	Secret string
	// CallbackSecret verifies callbacks. Without it they are off.
	CallbackSecret string
}

func (w Webhooks) validate() error {
	bare := func(secret string) string { return strings.TrimPrefix(strings.TrimSpace(secret), "whsec_") }
	switch {
	case len(w.URLs) > 0 && w.Secret == "":
		return errors.New("--webhook-url needs TOOLGATE_WEBHOOK_SECRET, as from: echo whsec_$(openssl rand -base64 32)")
	case w.Secret != "" && bare(w.Secret) == bare(w.CallbackSecret):
		return errors.New("TOOLGATE_CALLBACK_SECRET must differ from TOOLGATE_WEBHOOK_SECRET, or every receiver of webhooks could approve calls")
	}
	return nil
}

// holds is the approvals of one server, with what runs beside them.
type holds struct {
	*approvals.Service
	sender   *webhook.Sender // nil without a URL
	callback http.Handler
	watchers prometheus.Gauge
}

// startHolds starts expiring holds and sending webhooks, until close.
func startHolds(config Config, link func(id string) string, gate *load.Gate, registry prometheus.Registerer) (_ *holds, err error) {
	if err := config.Webhooks.validate(); err != nil {
		return nil, err
	}
	metrics := promauto.With(registry)
	h := &holds{
		callback: http.HandlerFunc(callbacksOff),
		watchers: metrics.NewGauge(prometheus.GaugeOpts{Name: "toolgate_approval_watchers", Help: "Open WatchApprovals streams."}),
	}
	service := approvals.Config{Logger: config.Logger, Changed: observeChanges(metrics, config.Logger), Mask: engine.MaskText, Pace: gate.Pace}
	if len(config.Webhooks.URLs) > 0 {
		h.sender, err = webhook.NewSender(config.Store, webhook.Config{
			URLs: config.Webhooks.URLs, Secret: config.Webhooks.Secret, Link: link, Logger: config.Logger, Count: countWebhooks(metrics),
		})
		if err != nil {
			return nil, fmt.Errorf("--webhook-url and TOOLGATE_WEBHOOK_SECRET: %w", err)
		}
		service.Outbox = h.sender
	}
	h.Service = approvals.New(config.Store, service)
	if secret := config.Webhooks.CallbackSecret; secret != "" {
		if h.callback, err = webhook.NewCallbackHandler(h.Service, secret); err != nil {
			h.close()
			return nil, fmt.Errorf("TOOLGATE_CALLBACK_SECRET: %w", err)
		}
	}
	return h, nil
}

func (h *holds) close() {
	h.Close()
	if h.sender != nil {
		h.sender.Close()
	}
}

func callbacksOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusNotFound)
	fmt.Fprintln(w, `{"error":{"code":"callbacks_off","message":"callbacks are off, since the server has no TOOLGATE_CALLBACK_SECRET"}}`)
}

func observeChanges(metrics promauto.Factory, logger *slog.Logger) func(approvals.Approval) {
	changes := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "toolgate_holds_total",
		Help: "Holds that this replica moved into a state: pending, approved, rejected, expired or used.",
	}, []string{"state"})
	for state := approvals.Pending; state <= approvals.Used; state++ {
		changes.WithLabelValues(state.String())
	}
	return func(a approvals.Approval) {
		changes.WithLabelValues(a.State.String()).Inc()
		if a.State == approvals.Approved || a.State == approvals.Rejected {
			logger.Info("hold resolved", "approval_id", a.ID, "state", a.State.String(), "reviewer", a.Reviewer, "tool", engine.MaskText(a.Tool))
		}
	}
}

func countWebhooks(metrics promauto.Factory) func(webhook.Result, int) {
	results := metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "toolgate_webhooks_total",
		Help: "Webhooks by result: delivered, failed (and to be sent again) or dropped (after 72 hours).",
	}, []string{"result"})
	for _, result := range []webhook.Result{webhook.Delivered, webhook.Failed, webhook.Dropped} {
		results.WithLabelValues(string(result))
	}
	return func(result webhook.Result, n int) { results.WithLabelValues(string(result)).Add(float64(n)) }
}
