package server

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/audit"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

func (s *Server) auditService() service {
	return service{&toolgatev1.AuditService_ServiceDesc, []method{
		unary(toolgatev1.AuditService_ListAuditEntries_FullMethodName, s.listAuditEntries),
	}}
}

func (s *Server) listAuditEntries(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListAuditEntriesRequest) (*toolgatev1.ListAuditEntriesResponse, error) {
	limit, err := historyPageSize(request.GetPageSize())
	if err != nil {
		return nil, err
	}
	page, next, err := audit.List(ctx, s.config.Store, request.GetPageToken(), limit)
	if errors.Is(err, audit.ErrPageToken) {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	} else if err != nil {
		return nil, policyStatus(err)
	}
	response := &toolgatev1.ListAuditEntriesResponse{NextPageToken: next}
	for _, entry := range page {
		response.Entries = append(response.Entries, &toolgatev1.AuditEntry{
			Time: timestamppb.New(entry.Time), Action: string(entry.Action), Subject: entry.Subject,
			ActorKeyId: entry.Actor.KeyID, Actor: entry.Actor.Name, Detail: entry.Detail,
		})
	}
	return response, nil
}
