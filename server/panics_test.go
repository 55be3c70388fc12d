package server_test

import (
	"context"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/storetest"
)

// panickingStore panics when a gRPC call uses it, and works for the server's own tasks.
type panickingStore struct{ store.Store }

func panicInCall(ctx context.Context) {
	if _, inCall := grpc.Method(ctx); inCall {
		panic("a bug")
	}
}

func (s panickingStore) Get(ctx context.Context, keys ...string) (store.Snapshot, error) {
	panicInCall(ctx)
	return s.Store.Get(ctx, keys...)
}

func (s panickingStore) Commit(ctx context.Context, tx *store.Tx) (store.Version, error) {
	panicInCall(ctx)
	return s.Store.Commit(ctx, tx)
}

func (s panickingStore) LogEnd(ctx context.Context, log string) (store.Cursor, error) {
	panicInCall(ctx)
	return s.Store.LogEnd(ctx, log)
}

func TestAPanicEndsOnlyItsOwnCall(t *testing.T) {
	decisions := new(syncBuffer)
	r := start(t, server.Config{AdminKey: adminKey, Store: panickingStore{storetest.Bolt(t)}, DecisionLog: decisions})
	conn, asAdmin := r.dial(), withKey(t.Context(), adminKey)

	holds := toolgatev1.NewApprovalServiceClient(conn)
	_, list := holds.ListApprovals(asAdmin, new(toolgatev1.ListApprovalsRequest))
	_, watch := must(holds.WatchApprovals(asAdmin, new(toolgatev1.WatchApprovalsRequest))).Recv()
	_, create := toolgatev1.NewKeyServiceClient(conn).CreateKey(asAdmin, &toolgatev1.CreateKeyRequest{Role: toolgatev1.Role_ROLE_REVIEWER})
	for name, err := range map[string]error{"list": list, "watch": watch, "create": create} {
		if status.Code(err) != codes.Internal || strings.Contains(err.Error(), "a bug") {
			t.Errorf("%s: got %v", name, err)
		}
	}

	client := toolgatev1.NewDecisionServiceClient(conn)
	calls := []*toolgatev1.DecideRequest{{ToolName: "deploy", ArgumentsJson: `{"password":"hunter2"}`}, {ToolName: "pay"}}
	batch := must(client.DecideBatch(t.Context(), &toolgatev1.DecideBatchRequest{Requests: calls})).GetResponses()
	stream := must(client.DecideStream(t.Context()))
	for i, call := range calls {
		if err := stream.Send(call); err != nil {
			t.Fatal(err)
		}
		for _, got := range []*toolgatev1.DecideResponse{must(client.Decide(t.Context(), call)), batch[i], must(stream.Recv())} {
			denied := got.GetVerdict() == toolgatev1.Verdict_VERDICT_DENY && got.GetReasonCode() == "internal_error" && got.GetError().GetMessage() != ""
			if denied != (i == 0) || got.GetAllowed() == denied {
				t.Errorf("%s: got %v", call.GetToolName(), got)
			}
		}
	}

	if err := r.stop(); err != nil {
		t.Fatal(err)
	}
	wantAll(t, r.log.String(), "a call panicked", "deciding a call panicked", "a bug", "panicInCall")
	wantAll(t, decisions.String(), `"reason_code":"internal_error"`)
	if strings.Contains(r.log.String()+decisions.String(), "hunter2") {
		t.Error("a log has an argument's value")
	}
}
