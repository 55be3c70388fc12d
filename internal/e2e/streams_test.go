package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"connectrpc.com/connect"
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testcert"
)

// waiter is a key that waits on its own hold, over one protocol.
type waiter struct {
	approvals toolgatev1connect.ApprovalServiceClient
	decisions toolgatev1connect.DecisionServiceClient
	id        string
}

type bearer struct {
	http.RoundTripper
	key string
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); b.key != "" {
		r.Header.Set("Authorization", "Bearer "+b.key)
	}
	return b.RoundTripper.RoundTrip(r)
}

// waiters returns a waiter for each protocol.
func (t *target) waiters(key, id string) map[string]waiter {
	http1, http2, native := t.httpClient(false), t.httpClient(true), t.httpClient(true)
	http1.Transport.(*http.Transport).DisableKeepAlives = false
	response, err := http2.Get(t.url("/healthz")) // This connection is now net/http's.
	check(t.tb, err)
	check(t.tb, response.Body.Close())
	over := func(base *http.Client, options ...connect.ClientOption) waiter {
		keyed := &http.Client{Transport: bearer{base.Transport, key}}
		return waiter{
			toolgatev1connect.NewApprovalServiceClient(keyed, t.url(""), options...),
			toolgatev1connect.NewDecisionServiceClient(keyed, t.url(""), options...), id,
		}
	}
	return map[string]waiter{
		"gRPC": over(native, connect.WithGRPC()), "bridged gRPC": over(http2, connect.WithGRPC()),
		"Connect": over(http1), "Connect over HTTP/2": over(http2),
		"gRPC-Web": over(http1, connect.WithGRPCWeb()), "gRPC-Web over HTTP/2": over(http2, connect.WithGRPCWeb()),
	}
}

// watch leaves a stream open until ctx ends.
func (w waiter) watch(ctx context.Context) error {
	stream, err := w.approvals.WatchApprovals(ctx, connect.NewRequest(&v1.WatchApprovalsRequest{ApprovalIds: []string{w.id}}))
	if err == nil && !stream.Receive() {
		return errors.Join(stream.Err(), stream.Close())
	}
	return err
}

func (w waiter) poll(ctx context.Context, wait time.Duration) error {
	_, err := w.approvals.GetApproval(ctx, connect.NewRequest(&v1.GetApprovalRequest{ApprovalId: w.id, Wait: durationpb.New(wait)}))
	return err
}

// leak opens watches until one is refused.
func (w waiter) leak(ctx context.Context, tb testing.TB, most int) (opened int) {
	tb.Helper()
	for ; opened <= most; opened++ {
		if err := w.watch(ctx); err != nil {
			wantShed(tb, "a leaked watch", err)
			return opened
		}
	}
	tb.Fatalf("%d streams were opened", opened)
	return opened
}

func wantShed(tb testing.TB, what string, err error) {
	tb.Helper()
	if !isShed(err) {
		tb.Fatalf("%s: got %v, want a refusal that says to retry", what, err)
	}
}

func (t *target) agentKey() string {
	ctx := metadata.AppendToOutgoingContext(t.tb.Context(), "authorization", "Bearer "+servertest.AdminKey)
	made, err := v1.NewKeyServiceClient(t.dial()).CreateKey(ctx, &v1.CreateKeyRequest{Name: "agent", Role: v1.Role_ROLE_AGENT})
	check(t.tb, err)
	return made.GetSecret()
}

// A server under smallCap has 3,125 places, and smallShare of them for one key.
const smallCap, smallShare = 128e6, 2735

// useShare has a key open all but one of its streams, over gRPC.
func (t *target) useShare(key, id string) {
	native := t.waiters(key, id)["gRPC"]
	for range smallShare - 1 {
		check(t.tb, native.watch(t.tb.Context()))
	}
}

func TestEveryProtocolsStreamsAndWaitsAreBounded(t *testing.T) {
	identity := testcert.New(t)
	for name, to := range map[string]*target{
		"plain": {Server: capped(t, smallCap)},
		"TLS":   {Server: capped(t, smallCap, "--tls-cert", identity.CertFile, "--tls-key", identity.KeyFile), roots: identity.Pool},
	} {
		t.Run(name, func(t *testing.T) {
			to.tb = t
			agent, admin := to.client(""), to.client(servertest.AdminKey)
			id, settled := agent.hold(deploy(1)), agent.hold(deploy(2))
			admin.resolve(settled, approve, "")
			to.useShare("", id)
			for protocol, w := range to.waiters("", id) {
				ctx, hangUp := context.WithCancel(t.Context())
				check(t, w.watch(ctx)) // the last place
				wantShed(t, protocol+" watch", w.watch(ctx))
				err := w.poll(ctx, time.Millisecond)
				wantShed(t, protocol+" wait", err)
				if refusal, ok := errors.AsType[*connect.Error](err); ok && protocol == "Connect" && refusal.Meta().Get("Retry-After") != "1" {
					t.Errorf("a refused wait has the headers %v", refusal.Meta())
				}
				if protocol != "Connect" && protocol != "gRPC-Web" {
					stream := w.decisions.DecideStream(ctx)
					_, _ = stream.Send(&v1.DecideRequest{ToolName: "read"}), stream.CloseRequest()
					_, err = stream.Receive()
					wantShed(t, protocol+" DecideStream", err)
				}

				// What does not wait needs no place.
				check(t, w.poll(ctx, 0))
				agent.expect(&v1.DecideRequest{ToolName: "read"}, "default_verdict")
				if agent.get(settled, approved).GetApprovalToken() == "" {
					t.Error("a wait on an approved hold got no token")
				}

				hangUp()
				redistest.Eventually(t, protocol+" to give its place back", func() bool { return w.poll(t.Context(), time.Millisecond) == nil })
				w.id = agent.hold(&v1.DecideRequest{ToolName: "deploy.by", ArgumentsJson: fmt.Sprintf(`{"protocol":%q}`, protocol)})
				polled := make(chan error, 2)
				for range 2 {
					go func() { polled <- w.poll(t.Context(), time.Minute) }()
				}
				wantShed(t, protocol+", one of two waits for one place", <-polled)
				admin.resolve(w.id, approve, "")
				check(t, <-polled)
			}
		})
	}
}

func TestAKeyThatLeaksStreamsLeavesRoomForOthers(t *testing.T) {
	for name, test := range map[string]struct {
		protocol string
		hasKey   bool
	}{
		"a key":  {"gRPC", true},
		"no key": {"gRPC", false},
		"a connection for each, so that memory runs short first": {"Connect", true},
	} {
		t.Run(name, func(t *testing.T) {
			to := &target{tb: t, Server: capped(t, 2*smallCap, "--allow-anonymous")}
			careless, other := "", to.agentKey()
			if test.hasKey {
				careless = to.agentKey()
			}
			id := to.client(careless).hold(deploy(1))
			leaking := to.waiters(careless, id)[test.protocol]
			// 10,000 of 12,500 is the part that a fleet with one key is promised.
			if opened := leaking.leak(t.Context(), t, 6250); test.protocol == "gRPC" && opened < 5000 {
				t.Errorf("one key got only %d of 6,250 places", opened)
			}

			for key, id := range map[string]string{servertest.AdminKey: id, other: to.client(other).hold(deploy(1))} {
				for protocol, w := range to.waiters(key, id) {
					if err := errors.Join(w.watch(t.Context()), w.poll(t.Context(), time.Millisecond)); err != nil {
						t.Errorf("another key, over %s: %v", protocol, err)
					}
				}
			}
			health, err := healthv1.NewHealthClient(to.dial()).Watch(t.Context(), &healthv1.HealthCheckRequest{})
			check(t, err)
			_, err = health.Recv()
			check(t, err)
		})
	}
}
