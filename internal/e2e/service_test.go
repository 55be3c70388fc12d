package e2e_test

import (
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

func second[T any](_ T, err error) error { return err }

func TestAgentsSeeOnlyTheirOwnHolds(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: policy, Args: []string{"--allow-anonymous"}})
	anonymous, admin := dialBoth(t, s)
	ownerKey, _ := s.NewKey("owner", v1.Role_ROLE_AGENT)
	otherKey, _ := s.NewKey("other", v1.Role_ROLE_AGENT)
	owner, other := dial(t, s, ownerKey), dial(t, s, otherKey)
	watching := other.watch("")
	owned, unowned, others := owner.hold(deploy(1)), anonymous.hold(deploy(1)), other.hold(deploy(1))
	watching.next(others, pending)

	for stranger, id := range map[client]string{other: owned, anonymous: owned, owner: unowned} {
		wantCode(t, second(stranger.GetApproval(t.Context(), longPoll(id))), codes.NotFound)
		stranger.watch("", id).ends(codes.NotFound)
	}
	for viewer, count := range map[client]int{owner: 1, admin: 3} {
		page, err := viewer.ListApprovals(t.Context(), &v1.ListApprovalsRequest{State: pending})
		if all := page.GetApprovals(); err != nil || len(all) != count || all[count-1].GetApprovalId() != owned {
			t.Errorf("listed %v, %v", page, err)
		}
	}
	wantCode(t, second(owner.ResolveApproval(t.Context(), &v1.ResolveApprovalRequest{ApprovalId: owned, Resolution: approve})), codes.PermissionDenied)
	wantCode(t, second(anonymous.ListApprovals(t.Context(), nil)), codes.Unauthenticated)
	anonymous.watch("").ends(codes.Unauthenticated)
	anonymous.watch("", unowned).next(unowned, pending)
}

func TestBadRequestsNameTheirFault(t *testing.T) {
	t.Parallel()
	agent, admin := dialBoth(t, servertest.Start(t, servertest.Config{Policy: policy}))
	ctx, id := t.Context(), agent.hold(deploy(1))
	for fault, err := range map[string]error{
		"approval_id":        second(admin.GetApproval(ctx, nil)),
		"wait":               second(admin.GetApproval(ctx, &v1.GetApprovalRequest{ApprovalId: id, Wait: durationpb.New(-time.Second)})),
		"257 is not a state": second(admin.ListApprovals(ctx, &v1.ListApprovalsRequest{State: 257})),
		"page token":         second(admin.ListApprovals(ctx, &v1.ListApprovalsRequest{PageToken: "?"})),
		"RESOLUTION_REJECT":  second(admin.ResolveApproval(ctx, &v1.ResolveApprovalRequest{ApprovalId: id})),
		"comment":            second(admin.ResolveApproval(ctx, &v1.ResolveApprovalRequest{ApprovalId: id, Resolution: approve, Comment: string(make([]byte, 5000))})),
		"cursor":             second(admin.watch("?").Recv()),
	} {
		if wantCode(t, err, codes.InvalidArgument); err != nil {
			wantAll(t, err.Error(), fault)
		}
	}
	admin.watch("another-1").ends(codes.OutOfRange)
	admin.get(id, pending)
}

func TestTextThatIsNotUTF8SpoilsNoList(t *testing.T) {
	t.Parallel()
	agent, admin := dialBoth(t, servertest.Start(t, servertest.Config{Policy: policy}))
	call := &v1.DecideRequest{ToolName: "deploy.release"}
	var raw []byte
	for _, name := range []string{"agent_id", "run_id"} {
		field := call.ProtoReflect().Descriptor().Fields().ByTextName(name)
		raw = protowire.AppendString(protowire.AppendTag(raw, field.Number(), protowire.BytesType), "a\xff")
	}
	call.ProtoReflect().SetUnknown(raw)
	agent.hold(call)
	page, err := admin.ListApprovals(t.Context(), nil)
	if check(t, err); page.GetApprovals()[0].GetAgentId() != "a\uFFFD" {
		t.Errorf("listed %v", page)
	}
}

func TestApprovalsOverConnectAndGRPCWeb(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: policy})
	agent, _ := dialBoth(t, s)
	for n, protocol := range []connect.ClientOption{connect.WithProtoJSON(), connect.WithGRPCWeb()} {
		id := agent.hold(deploy(n))
		web := toolgatev1connect.NewApprovalServiceClient(http.DefaultClient, s.URL(), protocol)
		stream, err := web.WatchApprovals(t.Context(), connect.NewRequest(&v1.WatchApprovalsRequest{ApprovalIds: []string{id}}))
		check(t, err)
		for _, state := range []v1.ApprovalState{pending, approved} {
			if !stream.Receive() || stream.Msg().GetApproval().GetState() != state {
				t.Fatalf("watched %v, %v", stream.Msg(), stream.Err())
			}
			wantAll(t, fetch(t, "POST", s.URL()+v1.ApprovalService_ResolveApproval_FullMethodName,
				`{"approval_id":"`+id+`","resolution":"RESOLUTION_APPROVE"}`), "200 OK", "APPROVAL_STATE_APPROVED")
		}
		found, err := web.GetApproval(t.Context(), connect.NewRequest(longPoll(id)))
		check(t, err)
		agent.expect(withToken(deploy(n), found.Msg.GetApprovalToken()), "approval_granted")
		if _, err := web.GetApproval(t.Context(), connect.NewRequest(longPoll("apr_none"))); connect.CodeOf(err) != connect.CodeNotFound {
			t.Errorf("got %v", err)
		}
	}
}

// startPolling returns once the server waits on a hold, which shows as a blocked read of Redis.
func startPolling(t *testing.T, redis *redistest.Server, agent client, id string) (result func() (*v1.GetApprovalResponse, error)) {
	var response *v1.GetApprovalResponse
	done := make(chan error, 1)
	go func() {
		var err error
		response, err = agent.GetApproval(t.Context(), longPoll(id))
		done <- err
	}()
	redistest.Eventually(t, "the wait to begin", func() bool {
		return redis.Client.InfoMap(t.Context(), "clients").Item("Clients", "blocked_clients") != "0"
	})
	return func() (*v1.GetApprovalResponse, error) { err := <-done; return response, err }
}

func TestAStopEndsWaitsAndWatches(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	s := servertest.Start(t, servertest.Config{Policy: policy, Redis: patiently(redis), Args: []string{"--stop-timeout", "5m"}})
	agent, admin := dialBoth(t, s)
	id := agent.hold(deploy(1))
	polled, watching := startPolling(t, redis, agent, id), admin.watch("")
	watching.next(id, pending)

	if status := s.Stop(); status != 0 {
		t.Errorf("exit status %d", status)
	}
	if response, err := polled(); err != nil || response.GetApproval().GetState() != pending {
		t.Errorf("the wait ended with %v, %v", response, err)
	}
	watching.ends(codes.Unavailable)
}

func TestRevokingAKeyEndsItsWaitsAndWatches(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	config := servertest.Config{Policy: policy, Redis: patiently(redis)}
	a, b := servertest.Start(t, config), servertest.Start(t, config)
	key, keyID := a.NewKey("agent", v1.Role_ROLE_AGENT)
	agent := dial(t, b, key)
	id := agent.hold(deploy(1))
	polled, watching := startPolling(t, redis, agent, id), agent.watch("")
	watching.next(id, pending)

	check(t, second(v1.NewKeyServiceClient(a.Dial(servertest.AdminKey)).RevokeKey(t.Context(), &v1.RevokeKeyRequest{KeyId: keyID})))
	wantCode(t, second(polled()), codes.Unauthenticated)
	watching.ends(codes.Unauthenticated)
	awaitMetric(t, b, "toolgate_approval_watchers 0")
}
