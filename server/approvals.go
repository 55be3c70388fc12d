package server

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/approvals"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/load"
	"github.com/toolgate/toolgate/server/pipeline"
)

// approvalService is ApprovalService.
type approvalService struct {
	holds    *approvals.Service
	gate     *load.Gate
	policies pipeline.Policies
	logger   *slog.Logger
	watchers prometheus.Gauge
	stopping context.Context
}

func (s *Server) approvalService() service {
	a := approvalService{s.holds.Service, s.gate, s.policies, s.config.Logger, s.holds.watchers, s.stopping}
	return service{&toolgatev1.ApprovalService_ServiceDesc, []method{
		longPoll(s, toolgatev1.ApprovalService_GetApproval_FullMethodName, a.get),
		unary(s, toolgatev1.ApprovalService_ListApprovals_FullMethodName, a.list),
		unary(s, toolgatev1.ApprovalService_ResolveApproval_FullMethodName, a.resolve),
		serverStream(s, toolgatev1.ApprovalService_WatchApprovals_FullMethodName, a.watch),
	}}
}

func viewer(caller *keys.Caller) approvals.Viewer {
	if caller.Role == keys.Agent {
		return approvals.Viewer{Owner: pipeline.Owner(caller)}
	}
	return approvals.Viewer{Reviewer: true}
}

var errNoApprovalID = status.Error(codes.InvalidArgument, "approval_id is missing")

func (a approvalService) get(ctx context.Context, caller *keys.Caller, request *toolgatev1.GetApprovalRequest) (*toolgatev1.GetApprovalResponse, error) {
	id, wait := request.GetApprovalId(), request.GetWait().AsDuration()
	if id == "" {
		return nil, errNoApprovalID
	} else if wait < 0 {
		return nil, status.Error(codes.InvalidArgument, "wait is negative")
	}
	var refusal error
	if wait > 0 {
		if refusal = a.gate.OpenStream(streamOwner(caller)); refusal == nil {
			defer a.gate.CloseStream(streamOwner(caller))
		} else {
			wait = 0 // A hold that is settled needs no place.
		}
	}
	approval, token, err := a.holds.Get(ctx, viewer(caller), id, wait)
	if err != nil && a.stopping.Err() != nil { // A stop cuts the wait short, and is no failure.
		ctx = context.WithoutCancel(ctx)
		approval, token, err = a.holds.Get(ctx, viewer(caller), id, 0)
	}
	if err != nil {
		return nil, err
	} else if refusal != nil && approval.State == approvals.Pending {
		return nil, refusal
	}
	return &toolgatev1.GetApprovalResponse{Approval: approvalMessage(&approval, a.policies), ApprovalToken: token}, nil
}

func (a approvalService) list(ctx context.Context, caller *keys.Caller, request *toolgatev1.ListApprovalsRequest) (*toolgatev1.ListApprovalsResponse, error) {
	state, known := holdState(request.GetState())
	if !known {
		return nil, status.Errorf(codes.InvalidArgument, "%d is not a state", request.GetState())
	}
	page, err := a.holds.List(ctx, viewer(caller), approvals.Query{State: state, PageSize: int(request.GetPageSize()), PageToken: request.GetPageToken()})
	if err != nil {
		return nil, err
	}
	response := &toolgatev1.ListApprovalsResponse{NextPageToken: page.NextPageToken}
	for i := range page.Approvals {
		response.Approvals = append(response.Approvals, approvalMessage(&page.Approvals[i], a.policies))
	}
	return response, nil
}

func (a approvalService) resolve(ctx context.Context, caller *keys.Caller, request *toolgatev1.ResolveApprovalRequest) (*toolgatev1.ResolveApprovalResponse, error) {
	approve := request.GetResolution() == toolgatev1.Resolution_RESOLUTION_APPROVE
	if request.GetApprovalId() == "" {
		return nil, errNoApprovalID
	} else if !approve && request.GetResolution() != toolgatev1.Resolution_RESOLUTION_REJECT {
		return nil, status.Error(codes.InvalidArgument, "resolution must be RESOLUTION_APPROVE or RESOLUTION_REJECT")
	}
	approval, _, err := a.holds.Resolve(ctx, approvals.Resolution{
		ID: request.GetApprovalId(), Approve: approve, Reviewer: caller.Name, KeyID: caller.ID, Comment: request.GetComment(),
	})
	if err != nil {
		return nil, err
	}
	return &toolgatev1.ResolveApprovalResponse{Approval: approvalMessage(&approval, a.policies)}, nil
}

func (a approvalService) watch(
	ctx context.Context, caller *keys.Caller, request *toolgatev1.WatchApprovalsRequest, send func(*toolgatev1.WatchApprovalsResponse) error,
) error {
	var watcher *approvals.Watcher
	err := onSpareStack(a.logger, func() (err error) {
		if watcher, err = a.holds.Watch(ctx, viewer(caller), request.GetApprovalIds(), request.GetCursor()); err != nil {
			return a.watchFailure(ctx, err)
		}
		return nil
	})
	if err != nil {
		return err
	}
	defer watcher.Close()
	a.watchers.Inc()
	defer a.watchers.Dec()

	sendNext := func() error {
		update, failed := watcher.Next(ctx)
		if failed != nil || ctx.Err() != nil { // Next gives what is queued even once the key is revoked.
			return a.watchFailure(ctx, failed)
		}
		return send(&toolgatev1.WatchApprovalsResponse{Approval: approvalMessage(&update.Approval, a.policies), Cursor: update.Cursor})
	}
	// The headers tell the client that no later change will be missed.
	for err = onSpareStack(a.logger, func() error { return send(nil) }); err == nil; err = onSpareStack(a.logger, sendNext) {
		watcher.Await(ctx)
	}
	return err
}

func (a approvalService) watchFailure(ctx context.Context, err error) error {
	if a.stopping.Err() != nil {
		return approvals.ErrClosed
	}
	return cmp.Or(err, ctx.Err())
}
