package server

import (
	"io"
	"net/http"

	"connectrpc.com/connect"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"github.com/toolgate/toolgate/approvals/webhook"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// services lists what is served over gRPC, Connect and gRPC-Web alike.
// Each method here, and each route below, needs a line in access.go.
func (s *Server) services() []service {
	return []service{
		s.decisionService(),
		s.approvalService(),
		s.keyService(),
		s.backupService(),
		s.eventService(),
		s.budgetService(),
		s.policyService(),
		s.auditService(),
	}
}

// registerGRPC lists what is served over gRPC.
func (s *Server) registerGRPC(server guardedGRPC) {
	for _, service := range s.services() {
		service.registerGRPC(server)
	}
	s.registerExtAuthz(server)
	s.health.SetServingStatus(toolgatev1.DecisionService_ServiceDesc.ServiceName, healthv1.HealthCheckResponse_SERVING)
	healthv1.RegisterHealthServer(server, s.health)
	reflection.Register(server)
}

// registerHTTP lists what is served over Connect, gRPC-Web and plain HTTP.
// A Connect handler takes options, which hold the codecs and limits.
func (s *Server) registerHTTP(mux *guardedMux, options connect.HandlerOption) {
	for _, service := range s.services() {
		service.registerConnect(mux, options)
	}
	mux.Handle("POST "+webhook.CallbackPath, s.holds.callback)
	s.registerScreen(mux)
	s.registerConsole(mux)
	mux.Handle("GET /metrics", promhttp.HandlerFor(s.metrics, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "ok\n")
	})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if s.stopping.Err() != nil {
			http.Error(w, "stopping", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
}
