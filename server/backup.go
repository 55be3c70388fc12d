package server

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/store/boltstore"
)

func (s *Server) backupService() service {
	return service{&toolgatev1.BackupService_ServiceDesc, []method{
		serverStream(s, toolgatev1.BackupService_Backup_FullMethodName, s.backup),
	}}
}

func (s *Server) backup(ctx context.Context, caller *keys.Caller, _ *toolgatev1.BackupRequest, send func(*toolgatev1.BackupResponse) error) error {
	embedded, ok := s.config.Store.(interface{ Backup(io.Writer) error })
	if !ok {
		return status.Error(codes.FailedPrecondition, "this server keeps its state in Redis: back that up with Redis's own tools, such as redis-cli --rdb")
	}
	err := embedded.Backup(backupWriter{ctx, send})
	switch {
	case errors.Is(err, boltstore.ErrBackingUp):
		return status.Error(codes.Aborted, err.Error())
	case err != nil:
		return status.Error(codes.Unavailable, err.Error())
	}
	s.config.Logger.Info("a backup was taken", "key", caller.Name)
	return nil
}

type backupWriter struct {
	ctx  context.Context
	send func(*toolgatev1.BackupResponse) error
}

func (w backupWriter) Write(data []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	return len(data), w.send(&toolgatev1.BackupResponse{Data: data})
}
