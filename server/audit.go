package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/audit"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

func (s *Server) auditService() service {
	return service{&toolgatev1.AuditService_ServiceDesc, []method{
		unary(s, toolgatev1.AuditService_ListAuditEntries_FullMethodName, s.listAuditEntries),
	}}
}

func (s *Server) listAuditEntries(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListAuditEntriesRequest) (*toolgatev1.ListAuditEntriesResponse, error) {
	limit, err := historyPageSize(request.GetPageSize())
	if err != nil {
		return nil, err
	}
	page, next, err := audit.List(ctx, s.config.Store, request.GetPageToken(), limit)
	if err != nil {
		return nil, err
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
