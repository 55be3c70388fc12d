package server

import (
	"strings"

	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	"github.com/toolgate/toolgate/approvals/webhook"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/console"
	"github.com/toolgate/toolgate/server/extauthz"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/screen"
)

// audience is who may call a route. The zero audience is nobody.
type audience struct {
	// public routes look at no key, and their caller is anonymous.
	public bool
	// roles has keys.Agent also for a caller with no key, where one is let in.
	roles []keys.Role
}

func (a audience) String() string {
	names := make([]string, len(a.roles))
	for i, role := range a.roles {
		names[i] = string(role)
	}
	return strings.Join(names, " or ")
}

var (
	public    = audience{public: true}
	anyRole   = audience{roles: []keys.Role{keys.Agent, keys.Reviewer, keys.Admin}}
	agents    = audience{roles: []keys.Role{keys.Agent}}
	reviewers = audience{roles: []keys.Role{keys.Reviewer, keys.Admin}}
	admins    = audience{roles: []keys.Role{keys.Admin}}
)

// access has the audience of every RPC, by its path, and of every HTTP route,
// by its pattern. What is served and is not here is refused to all.
var access = map[string]audience{
	toolgatev1.DecisionService_Decide_FullMethodName:       agents,
	toolgatev1.DecisionService_DecideBatch_FullMethodName:  agents,
	toolgatev1.DecisionService_DecideStream_FullMethodName: agents,

	extauthz.CheckPath:   agents,
	screen.RequestRoute:  agents,
	screen.ResponseRoute: agents,

	toolgatev1.ApprovalService_GetApproval_FullMethodName:     anyRole,
	toolgatev1.ApprovalService_ListApprovals_FullMethodName:   anyRole,
	toolgatev1.ApprovalService_WatchApprovals_FullMethodName:  anyRole,
	toolgatev1.ApprovalService_ResolveApproval_FullMethodName: reviewers,
	// A callback's signature stands in for a key.
	"POST " + webhook.CallbackPath: public,

	toolgatev1.PolicyService_GetPolicy_FullMethodName:          reviewers,
	toolgatev1.PolicyService_ListPolicies_FullMethodName:       reviewers,
	toolgatev1.PolicyService_ListPolicyVersions_FullMethodName: reviewers,
	toolgatev1.PolicyService_DiffPolicy_FullMethodName:         reviewers,
	toolgatev1.PolicyService_CheckPolicy_FullMethodName:        reviewers,
	toolgatev1.PolicyService_DryRun_FullMethodName:             reviewers,
	toolgatev1.PolicyService_Replay_FullMethodName:             reviewers,
	toolgatev1.PolicyService_PutPolicy_FullMethodName:          admins,
	toolgatev1.PolicyService_DeletePolicy_FullMethodName:       admins,
	toolgatev1.PolicyService_RollbackPolicy_FullMethodName:     admins,
	toolgatev1.PolicyService_ConfigurePolicy_FullMethodName:    admins,

	toolgatev1.BudgetService_ListBudgets_FullMethodName:     reviewers,
	toolgatev1.AuditService_ListAuditEntries_FullMethodName: reviewers,

	toolgatev1.KeyService_CreateKey_FullMethodName: admins,
	toolgatev1.KeyService_ListKeys_FullMethodName:  admins,
	toolgatev1.KeyService_RevokeKey_FullMethodName: admins,

	console.RootRoute:    public,
	console.FilesRoute:   public,
	console.SignInRoute:  reviewers,
	console.SessionRoute: reviewers,
	console.SignOutRoute: reviewers,

	toolgatev1.EventService_ListEvents_FullMethodName:  reviewers,
	toolgatev1.EventService_WatchEvents_FullMethodName: reviewers,
	toolgatev1.EventService_CountEvents_FullMethodName: reviewers,
	toolgatev1.EventService_ListRuns_FullMethodName:    reviewers,
	toolgatev1.EventService_ListTools_FullMethodName:   reviewers,

	toolgatev1.BackupService_Backup_FullMethodName: admins,

	"GET /metrics": anyRole,

	// Reflection tells only the published schema, and grpcurl cannot check health without it.
	reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      public,
	reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: public,

	healthv1.Health_Check_FullMethodName: public,
	healthv1.Health_List_FullMethodName:  public,
	healthv1.Health_Watch_FullMethodName: public,
	"GET /healthz":                       public,
	"GET /readyz":                        public,
}
