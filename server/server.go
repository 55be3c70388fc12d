// Package server serves the Toolgate API on one port: gRPC from grpc-go's own
// server, and Connect, gRPC-Web and plain HTTP from net/http. routes.go lists all that is served.
package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/console"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/portmux"
	"github.com/toolgate/toolgate/server/tracing"
	"github.com/toolgate/toolgate/store"
)

// logCloseTimeout bounds the wait for the last events to be written.
const logCloseTimeout = 5 * time.Second

// Config is all that a Server is told.
type Config struct {
	// Listen is a host and port. Port 0 picks a free one.
	Listen string
	// PublicURL is where people reach the server, for links to the console. The default is the listener's address.
	PublicURL string
	// AllowAnonymous lets a caller with no key act as an agent, on any listener and whatever keys exist.
	AllowAnonymous bool
	// AdminKey may be empty. If the store has no admin key either, Listen makes one.
	AdminKey string
	TLS      TLSFiles

	// Store holds keys and holds. Its opener closes it, after Serve.
	Store    store.Store
	Webhooks Webhooks
	// BudgetMiB bounds the room that the runs and agents of one key take in the store. 0 is the default.
	BudgetMiB uint32

	// Policies are files and folders. See policies.Config for DefaultPolicy.
	Policies      []string
	DefaultPolicy string

	// Events caps the decisions that the store keeps.
	Events events.Limits
	// DecisionLog takes a line of JSON for each decision. It may be nil.
	DecisionLog io.Writer
	// Traces may be nil. Its opener closes it, after Serve.
	Traces *tracing.Tracer
	// MemoryLimit is the bytes within which the process must stay, or 0 if that is not known.
	MemoryLimit int64
	// StopTimeout bounds the wait for calls in flight when the server stops.
	StopTimeout time.Duration
	Logger      *slog.Logger
}

// Server is a listening Toolgate.
type Server struct {
	config   Config
	listener net.Listener
	loopback bool
	console  console.Address
	mux      *portmux.Mux
	gate     *load.Gate

	keys *keys.Ring
	// anonymous is who a caller with no key is. It is nil if all need one.
	anonymous     *keys.Caller
	firstAdminKey string

	metrics  *prometheus.Registry
	policies *policies.Set
	events   *events.Log
	holds    *holds
	ledger   *budgets.Ledger
	pipeline *pipeline.Pipeline
	health   *health.Server

	// stopping ends when the server starts to stop.
	stopping context.Context
	stop     context.CancelFunc
}

// Listen loads the policies and keys, and opens the port. Serve must follow.
func Listen(config Config) (*Server, error) { return listenWith(config, net.Listen) }

type listenFunc func(network, address string) (net.Listener, error)

func listenWith(config Config, listen listenFunc) (*Server, error) {
	s := &Server{config: config, metrics: prometheus.NewRegistry(), health: health.NewServer()}
	s.metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))

	s.gate = load.New(config.MemoryLimit, config.Logger, s.metrics)

	tlsConfig, err := config.TLS.load(config.Logger)
	if err != nil {
		return nil, err
	}
	s.policies, err = policies.Load(policies.Config{
		Paths: config.Policies, Default: config.DefaultPolicy, Store: config.Store, Logger: config.Logger, Metrics: s.metrics,
	})
	if err != nil {
		return nil, err
	}
	if err := s.openPort(listen); err != nil {
		return nil, err
	}
	if err := s.locateConsole(); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	// The keys come last: nothing may fail between making an admin key and showing it.
	if s.holds, err = startHolds(config, s.console.Hold, s.gate, s.metrics); err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	if err := s.openKeys(context.Background()); err != nil {
		s.holds.close()
		return nil, errors.Join(err, s.listener.Close())
	}
	s.mux = portmux.New(s.gate.Listener(s.listener), tlsConfig, config.Logger)

	s.events = events.Open(events.Config{Store: config.Store, Limits: config.Events, Lines: config.DecisionLog, Metrics: s.metrics, Logger: config.Logger})
	s.ledger = budgets.New(config.Store, budgets.Config{KeyBytes: int64(config.BudgetMiB) << 20, Logger: config.Logger})
	s.pipeline = pipeline.New(pipeline.Config{
		Policies: s.policies, Holds: s.holds.Service, Ledger: s.ledger,
		Logger: config.Logger, Metrics: s.metrics, Events: s.events, Traces: config.Traces,
	})
	s.stopping, s.stop = context.WithCancel(context.Background())
	return s, nil
}

// openPort listens, and notes whether only this machine can call.
func (s *Server) openPort(listen listenFunc) error {
	address, err := net.ResolveTCPAddr("tcp", s.config.Listen)
	if err != nil {
		return fmt.Errorf("--listen needs a host and port, such as 127.0.0.1:7411: %w", err)
	}
	s.loopback = address.IP.IsLoopback()
	s.listener, err = listen("tcp", address.String())
	return err
}

// Addr is the address that the server listens on.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve answers calls until ctx ends. It then finishes the calls in flight and
// their events, and returns nil unless something was lost.
func (s *Server) Serve(ctx context.Context) error {
	// Draining a grpc.Server cuts off the calls that came through its ServeHTTP, so those get their own.
	native, bridged := s.newGRPCServer(grpc.NumStreamWorkers(streamWorkers)), s.newGRPCServer()
	web := s.newHTTPServer(bridged)
	if s.config.Traces != nil {
		web.Handler = tracing.Join(web.Handler)
	}

	var running sync.WaitGroup
	// Both servers return only once stopped: their listeners never fail.
	running.Go(func() { _ = native.Serve(s.mux.GRPC()) })
	running.Go(func() { _ = web.Serve(s.mux.HTTP()) })
	running.Go(func() { s.policies.Watch(s.stopping) })
	running.Go(func() { s.keys.Run(s.stopping) })
	running.Go(func() { s.ledger.Run(s.stopping) })
	running.Go(func() { audit.KeepBounded(s.stopping, s.config.Store, s.config.Logger) })
	running.Go(func() { s.gate.Run(s.stopping) })
	s.config.Logger.Info("listening", "address", s.Addr().String(), "tls", s.config.TLS.Cert != "", "console", s.console)
	s.mux.Run(ctx)

	s.config.Logger.Info("stopping")
	s.health.Shutdown()
	s.stop()
	s.drain(native, web)
	bridged.Stop()
	s.holds.close()
	running.Wait()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), logCloseTimeout)
	defer cancel()
	return s.events.Close(ctx)
}

// drain lets calls in flight finish, and cuts off those that outlast StopTimeout.
func (s *Server) drain(native *grpc.Server, web *http.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), s.config.StopTimeout)
	defer cancel()
	cutOff := context.AfterFunc(ctx, func() {
		s.config.Logger.Warn("calls were still in flight after the stop timeout, and are cut off")
		native.Stop()
	})
	defer cutOff()

	var draining sync.WaitGroup
	draining.Go(native.GracefulStop)
	if err := web.Shutdown(ctx); errors.Is(err, context.DeadlineExceeded) {
		_ = web.Close()
	}
	draining.Wait()
}
