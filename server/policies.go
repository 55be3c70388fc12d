package server

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
)

// policyService is PolicyService.
type policyService struct {
	set      *policies.Set
	library  *policies.Library
	pipeline *pipeline.Pipeline
	keys     *keys.Ring
}

func (s *Server) policyService() service {
	p := policyService{s.policies, s.policies.Library(), s.pipeline, s.keys}
	return service{&toolgatev1.PolicyService_ServiceDesc, []method{
		unary(s, toolgatev1.PolicyService_PutPolicy_FullMethodName, p.put),
		unary(s, toolgatev1.PolicyService_GetPolicy_FullMethodName, p.get),
		unary(s, toolgatev1.PolicyService_ListPolicies_FullMethodName, p.list),
		unary(s, toolgatev1.PolicyService_DeletePolicy_FullMethodName, p.delete),
		unary(s, toolgatev1.PolicyService_ListPolicyVersions_FullMethodName, p.listVersions),
		unary(s, toolgatev1.PolicyService_RollbackPolicy_FullMethodName, p.rollback),
		unary(s, toolgatev1.PolicyService_ConfigurePolicy_FullMethodName, p.configure),
		unary(s, toolgatev1.PolicyService_DiffPolicy_FullMethodName, p.diff),
		unary(s, toolgatev1.PolicyService_CheckPolicy_FullMethodName, p.check),
		unary(s, toolgatev1.PolicyService_DryRun_FullMethodName, p.dryRun),
		s.replayMethod(),
	}}
}

func policyEdit(caller *keys.Caller, name string, expected *int64) policies.Edit {
	return policies.Edit{Name: name, By: audit.Actor{KeyID: caller.ID, Name: caller.Name}, Expected: expected}
}

func (p policyService) put(ctx context.Context, caller *keys.Caller, request *toolgatev1.PutPolicyRequest) (*toolgatev1.PutPolicyResponse, error) {
	entry, err := p.library.Put(ctx, policyEdit(caller, request.GetName(), request.ExpectedVersion), request.GetDocument(), request.GetComment())
	if err != nil {
		return nil, err
	}
	return &toolgatev1.PutPolicyResponse{Policy: p.withDocument(entry)}, nil
}

func (p policyService) get(ctx context.Context, _ *keys.Caller, request *toolgatev1.GetPolicyRequest) (*toolgatev1.GetPolicyResponse, error) {
	entry, err := p.library.Get(ctx, request.GetName(), request.GetVersion())
	if err != nil {
		return nil, err
	}
	return &toolgatev1.GetPolicyResponse{Policy: p.withDocument(entry)}, nil
}

func (p policyService) list(ctx context.Context, _ *keys.Caller, _ *toolgatev1.ListPoliciesRequest) (*toolgatev1.ListPoliciesResponse, error) {
	response := &toolgatev1.ListPoliciesResponse{DefaultPolicy: validText(p.set.DefaultName())}
	for _, entry := range p.library.InForce(ctx) {
		response.Policies = append(response.Policies, p.message(entry))
	}
	return response, nil
}

func (p policyService) delete(ctx context.Context, caller *keys.Caller, request *toolgatev1.DeletePolicyRequest) (*toolgatev1.DeletePolicyResponse, error) {
	if err := p.library.Delete(ctx, policyEdit(caller, request.GetName(), request.ExpectedVersion)); err != nil {
		return nil, err
	}
	return new(toolgatev1.DeletePolicyResponse), nil
}

// listVersions gives as a page's token the number of the next page's first version.
func (p policyService) listVersions(
	ctx context.Context, _ *keys.Caller, request *toolgatev1.ListPolicyVersionsRequest,
) (*toolgatev1.ListPolicyVersionsResponse, error) {
	limit, err := historyPageSize(request.GetPageSize())
	if err != nil {
		return nil, err
	}
	entries, err := p.library.History(ctx, request.GetName())
	if err != nil {
		return nil, err
	}
	if token := request.GetPageToken(); token != "" {
		first, err := strconv.ParseInt(token, 10, 64)
		if err != nil || first < 1 {
			return nil, status.Error(codes.InvalidArgument, "page_token is not from a list of versions")
		}
		entries = slices.DeleteFunc(entries, func(entry *policies.Entry) bool { return entry.File != "" || entry.Number > first })
	}
	response := new(toolgatev1.ListPolicyVersionsResponse)
	if len(entries) > limit {
		entries, response.NextPageToken = entries[:limit], strconv.FormatInt(entries[limit].Number, 10)
	}
	for _, entry := range entries {
		response.Versions = append(response.Versions, p.message(entry))
	}
	return response, nil
}

func (p policyService) rollback(ctx context.Context, caller *keys.Caller, request *toolgatev1.RollbackPolicyRequest) (*toolgatev1.RollbackPolicyResponse, error) {
	entry, err := p.library.Rollback(ctx, policyEdit(caller, request.GetName(), request.ExpectedVersion), request.GetVersion())
	if err != nil {
		return nil, err
	}
	return &toolgatev1.RollbackPolicyResponse{Policy: p.withDocument(entry)}, nil
}

func (p policyService) configure(ctx context.Context, caller *keys.Caller, request *toolgatev1.ConfigurePolicyRequest) (*toolgatev1.ConfigurePolicyResponse, error) {
	settings := engine.Settings{ShadowMode: request.ShadowMode, Autonomy: request.GetAutonomy()}
	entry, err := p.library.Configure(ctx, policyEdit(caller, request.GetName(), request.ExpectedVersion), settings)
	if err != nil {
		return nil, err
	}
	return &toolgatev1.ConfigurePolicyResponse{Policy: p.withDocument(entry)}, nil
}

func (p policyService) diff(ctx context.Context, _ *keys.Caller, request *toolgatev1.DiffPolicyRequest) (*toolgatev1.DiffPolicyResponse, error) {
	diff, err := p.library.Diff(ctx, request.GetName(), request.GetFromVersion(), request.GetToVersion(), request.GetDocument())
	if err != nil {
		return nil, err
	}
	return &toolgatev1.DiffPolicyResponse{Diff: diff}, nil
}

func (p policyService) message(entry *policies.Entry) *toolgatev1.Policy {
	message := &toolgatev1.Policy{
		Name: entry.Name, Version: entry.Number, File: entry.File, IsDefault: entry.Name == p.set.DefaultName(),
		ShadowMode: entry.Shadow, Autonomy: entry.Autonomy, DefaultVerdict: verdictNamed(entry.DefaultVerdict), RuleCount: int32(entry.Rules),
		UpdatedAt: timestampOrNil(entry.At), UpdatedBy: entry.By.Name, Comment: entry.Comment, Deleted: entry.Deleted,
	}
	if entry.Broken != nil {
		message.Comment = "this server cannot load this version, and denies its calls: " + policies.Messages(entry.Broken)[0]
	}
	return message
}

func (p policyService) withDocument(entry *policies.Entry) *toolgatev1.Policy {
	message := p.message(entry)
	message.Document = entry.Document
	return message
}

// verdictNamed takes a verdict as a policy spells it.
func verdictNamed(name string) toolgatev1.Verdict {
	return toolgatev1.Verdict(toolgatev1.Verdict_value["VERDICT_"+strings.ToUpper(name)])
}

// historyPageSize is the size of a page of versions or audit entries.
func historyPageSize(asked int32) (int, error) {
	const usual, largest = 50, 1000
	if asked < 0 {
		return 0, status.Error(codes.InvalidArgument, "page_size is negative")
	}
	return min(cmp.Or(int(asked), usual), largest), nil
}
