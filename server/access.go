package server

import (
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

// audience is who may call a route. The zero audience is nobody.
type audience struct {
	// public routes look at no key, and their caller is anonymous.
	public bool
	// roles has keys.Agent also for a caller with no key, where one is let in.
	roles []keys.Role
}

var (
	public    = audience{public: true}
	anyRole   = audience{roles: []keys.Role{keys.Agent, keys.Reviewer, keys.Admin}}
	agents    = audience{roles: []keys.Role{keys.Agent}}
	reviewers = audience{roles: []keys.Role{keys.Reviewer, keys.Admin}} //nolint:unused // ApprovalService is its first user.
	admins    = audience{roles: []keys.Role{keys.Admin}}
)

// access has the audience of every RPC, by its path, and of every HTTP route,
// by its pattern. What is served and is not here is refused to all.
var access = map[string]audience{
	toolgatev1.DecisionService_Decide_FullMethodName:       agents,
	toolgatev1.DecisionService_DecideBatch_FullMethodName:  agents,
	toolgatev1.DecisionService_DecideStream_FullMethodName: agents,

	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      anyRole,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: anyRole,
	"GET /metrics": anyRole,

	healthv1.Health_Check_FullMethodName: public,
	healthv1.Health_List_FullMethodName:  public,
	healthv1.Health_Watch_FullMethodName: public,
	"GET /healthz":                       public,
	"GET /readyz":                        public,
}

// admit is the one check of who may call what, made before a body is read.
func (s *Server) admit(_ context.Context, to audience, _ credentials) (*keys.Caller, error) {
	if to.public || slices.Contains(to.roles, keys.Agent) {
		return unchecked, nil
	}
	return nil, status.Error(codes.Unauthenticated, "this call needs a key")
}

// unchecked is the caller of a public route.
var unchecked = keys.Anonymous()

// whileAdmitted runs a call that may last, with a context that also ends when
// the caller's key is revoked or the server stops.
func (s *Server) whileAdmitted(ctx context.Context, caller *keys.Caller, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)()
	defer caller.OnRevoked(cancel)()
	err := run(ctx)
	if caller.Revoked() {
		return revokedError(caller)
	}
	return err
}

func revokedError(caller *keys.Caller) error {
	if caller.IsAnonymous() {
		return status.Error(codes.Unauthenticated, "an agent key has been made, so every call now needs a key")
	}
	return status.Error(codes.Unauthenticated, "the key has been revoked")
}
