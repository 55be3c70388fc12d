package conformance

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// refusingAddress has a port that is reserved for the test, with nothing listening.
func refusingAddress(t *testing.T) string {
	socket := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	t.Cleanup(func() { _ = syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", must(syscall.Getsockname(socket)).(*syscall.SockaddrInet4).Port)
}

// relay passes TCP on, so that a server keeps its address over a restart.
type relay struct {
	address string

	mu     sync.Mutex
	target string
	open   []net.Conn
}

func startRelay(t *testing.T, target string) *relay {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{address: listener.Addr().String(), target: target}
	t.Cleanup(func() { _ = listener.Close(); r.switchTo("") })
	go func() {
		for {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			r.connect(front)
		}
	}()
	return r
}

func (r *relay) connect(front net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	back, err := net.Dial("tcp", r.target)
	if err != nil {
		_ = front.Close()
		return
	}
	r.open = append(r.open, front, back)
	pass := func(to, from net.Conn) { _, _ = io.Copy(to, from); _ = to.Close() }
	go pass(front, back)
	go pass(back, front)
}

// switchTo cuts every connection. New ones go to target, or are cut too if that is empty.
func (r *relay) switchTo(target string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.open {
		_ = conn.Close()
	}
	r.target, r.open = target, nil
}

// meddler stands before a real server, and brings about what that cannot be made to do on cue.
type meddler struct {
	toolgatev1.UnimplementedDecisionServiceServer
	toolgatev1.UnimplementedApprovalServiceServer
	server grpc.ClientConnInterface

	// answer, if set, takes the place of every decision.
	answer *toolgatev1.DecideResponse
	// spendsToken redeems an approval before the agent hears of it.
	spendsToken bool
	// losesRedemption cuts the connection once the server has granted a redemption.
	losesRedemption bool

	cut         func()
	last        atomic.Pointer[toolgatev1.DecideRequest]
	redemptions atomic.Int32
}

func (m *meddler) start(t *testing.T) (address string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	front := startRelay(t, listener.Addr().String())
	m.cut = func() { front.switchTo(listener.Addr().String()) }
	server := grpc.NewServer()
	toolgatev1.RegisterDecisionServiceServer(server, m)
	toolgatev1.RegisterApprovalServiceServer(server, m)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return front.address
}

func (m *meddler) Decide(ctx context.Context, request *toolgatev1.DecideRequest) (*toolgatev1.DecideResponse, error) {
	m.last.Store(request)
	if m.answer != nil {
		return m.answer, nil
	}
	response, err := toolgatev1.NewDecisionServiceClient(m.server).Decide(ctx, request)
	if request.GetApprovalToken() != "" {
		m.redemptions.Add(1)
		if m.losesRedemption && response.GetAllowed() {
			m.cut()
		}
	}
	return response, err
}

func (m *meddler) GetApproval(ctx context.Context, request *toolgatev1.GetApprovalRequest) (*toolgatev1.GetApprovalResponse, error) {
	response, err := toolgatev1.NewApprovalServiceClient(m.server).GetApproval(ctx, request)
	if !m.spendsToken || response.GetApprovalToken() == "" {
		return response, err
	}
	twin := m.last.Load()
	twin.ApprovalToken = response.GetApprovalToken()
	if _, err := m.Decide(ctx, twin); err != nil {
		return nil, err
	}
	return m.GetApproval(ctx, request)
}
