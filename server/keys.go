package server

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

const maxKeysPage = 1000

// openKeys reads the keys, and settles what becomes of a caller with none.
func (s *Server) openKeys(ctx context.Context) (err error) {
	s.keys, err = keys.Open(ctx, keys.Config{Store: s.config.Store, Logger: s.config.Logger, AdminKey: s.config.AdminKey})
	if err != nil {
		return err
	}
	switch {
	case s.config.AllowAnonymous:
		s.anonymous = keys.Anonymous()
		s.config.Logger.Warn("anyone who reaches the port may decide with no key, under any policy, as --allow-anonymous is set")
	case s.loopback && !s.keys.FirstComer().Revoked():
		s.anonymous = s.keys.FirstComer()
		s.config.Logger.Info("programs on this machine may decide with no key, until an agent key is made")
	default:
		s.config.Logger.Info("every call needs a key")
	}
	s.metrics.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolgate_keys_out_of_step",
		Help: "1 while this replica cannot read or write the keys in the store.",
	}, func() float64 {
		if s.keys.Failing() {
			return 1
		}
		return 0
	}))
	// This comes last, as a key that is made and never shown is lost.
	if s.firstAdminKey, err = s.keys.EnsureAdmin(ctx); err != nil {
		return fmt.Errorf("cannot make the first admin key: %w", err)
	}
	return nil
}

// FirstAdminKey returns the admin key that Listen made, if there was none. It cannot be had again.
func (s *Server) FirstAdminKey() string { return s.firstAdminKey }

// keyService is KeyService.
type keyService struct{ ring *keys.Ring }

func (s *Server) keyService() service {
	k := keyService{s.keys}
	return service{&toolgatev1.KeyService_ServiceDesc, []method{
		unary(s, toolgatev1.KeyService_CreateKey_FullMethodName, k.create),
		unary(s, toolgatev1.KeyService_ListKeys_FullMethodName, k.list),
		unary(s, toolgatev1.KeyService_RevokeKey_FullMethodName, k.revoke),
	}}
}

func (k keyService) create(ctx context.Context, caller *keys.Caller, request *toolgatev1.CreateKeyRequest) (*toolgatev1.CreateKeyResponse, error) {
	wanted := keys.Key{Name: request.GetName(), Policy: request.GetPolicy(), CreatedBy: caller.ID}
	for role, message := range roleMessages {
		if message == request.GetRole() {
			wanted.Role = role
		}
	}
	key, secret, err := k.ring.Create(ctx, wanted)
	if err != nil {
		return nil, err
	}
	return &toolgatev1.CreateKeyResponse{Secret: secret, Key: keyMessage(key)}, nil
}

func (k keyService) list(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListKeysRequest) (*toolgatev1.ListKeysResponse, error) {
	if request.GetPageSize() < 0 {
		return nil, status.Error(codes.InvalidArgument, "page_size is negative")
	}
	page, more, err := k.ring.List(ctx, request.GetPageToken(), min(cmp.Or(int(request.GetPageSize()), maxKeysPage), maxKeysPage))
	if err != nil {
		return nil, err
	}
	response := new(toolgatev1.ListKeysResponse)
	for _, key := range page {
		response.Keys = append(response.Keys, keyMessage(key))
	}
	if more {
		response.NextPageToken = page[len(page)-1].ID
	}
	return response, nil
}

func (k keyService) revoke(ctx context.Context, caller *keys.Caller, request *toolgatev1.RevokeKeyRequest) (*toolgatev1.RevokeKeyResponse, error) {
	if request.GetKeyId() == "" {
		return nil, status.Error(codes.InvalidArgument, "key_id is empty")
	}
	key, err := k.ring.Revoke(ctx, request.GetKeyId(), caller.ID)
	if err != nil {
		return nil, err
	}
	return &toolgatev1.RevokeKeyResponse{Key: keyMessage(key)}, nil
}

var roleMessages = map[keys.Role]toolgatev1.Role{
	keys.Agent:    toolgatev1.Role_ROLE_AGENT,
	keys.Reviewer: toolgatev1.Role_ROLE_REVIEWER,
	keys.Admin:    toolgatev1.Role_ROLE_ADMIN,
}

func keyMessage(key keys.Key) *toolgatev1.Key {
	unlessZero := func(at time.Time) *timestamppb.Timestamp {
		if at.IsZero() {
			return nil
		}
		return timestamppb.New(at)
	}
	return &toolgatev1.Key{
		KeyId: key.ID, Name: key.Name, Role: roleMessages[key.Role], Policy: key.Policy,
		CreatedAt: unlessZero(key.CreatedAt), CreatedBy: key.CreatedBy,
		RevokedAt: unlessZero(key.RevokedAt), RevokedBy: key.RevokedBy,
	}
}
