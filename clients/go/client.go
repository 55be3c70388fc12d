package toolgate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// DefaultServer is where `toolgate serve` listens unless it is told otherwise.
const DefaultServer = "127.0.0.1:7411"

// Config sets up a [Client]. The zero value works.
type Config struct {
	// An empty field of Endpoint is read from TOOLGATE_SERVER (else it is
	// [DefaultServer]), TOOLGATE_KEY, TOOLGATE_SERVER_CA, TOOLGATE_CLIENT_CERT
	// or TOOLGATE_CLIENT_KEY.
	Endpoint
	// Scope goes with every call, except where [WithScope] says otherwise.
	Scope
	// Timeout and ApprovalWait are those of [Gate].
	Timeout, ApprovalWait time.Duration
	// OnWait, if set, follows every call that waits for a reviewer.
	OnWait func(Progress)
}

// Scope is what the server is told of a call besides the tool and its arguments.
type Scope struct {
	// Policy is the policy's name. Empty asks for the key's, else the server's default.
	Policy string
	// AgentID and RunID are the caller's names for the agent and the conversation.
	AgentID, RunID string
	// CostCents is what the call costs, for budgets.
	CostCents *int64
}

// over fills the empty fields of s from base.
func (s Scope) over(base Scope) Scope {
	return Scope{
		Policy:    cmp.Or(s.Policy, base.Policy),
		AgentID:   cmp.Or(s.AgentID, base.AgentID),
		RunID:     cmp.Or(s.RunID, base.RunID),
		CostCents: cmp.Or(s.CostCents, base.CostCents),
	}
}

type scopeKey struct{}

// WithScope returns a context whose calls use the fields that scope sets.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope.over(scopeOf(ctx)))
}

func scopeOf(ctx context.Context) Scope {
	scope, _ := ctx.Value(scopeKey{}).(Scope)
	return scope
}

// Client is a connection to a server. It is safe for concurrent use.
type Client struct {
	// Gate sends requests as they are, without the scope.
	Gate   Gate
	conn   *grpc.ClientConn
	scope  Scope
	onWait func(Progress)
}

// New returns a client, which connects at its first call.
func New(config Config) (*Client, error) {
	if config.Timeout < 0 {
		return nil, errors.New("the timeout is negative")
	}
	conn, err := Endpoint{
		Server:     cmp.Or(config.Server, os.Getenv("TOOLGATE_SERVER"), DefaultServer),
		Key:        cmp.Or(config.Key, os.Getenv("TOOLGATE_KEY")),
		ServerCA:   cmp.Or(config.ServerCA, os.Getenv("TOOLGATE_SERVER_CA")),
		ClientCert: cmp.Or(config.ClientCert, os.Getenv("TOOLGATE_CLIENT_CERT")),
		ClientKey:  cmp.Or(config.ClientKey, os.Getenv("TOOLGATE_CLIENT_KEY")),
	}.Dial()
	if err != nil {
		return nil, err
	}
	gate := Gate{
		Decisions:    toolgatev1.NewDecisionServiceClient(conn),
		Approvals:    toolgatev1.NewApprovalServiceClient(conn),
		Timeout:      config.Timeout,
		ApprovalWait: config.ApprovalWait,
	}
	return &Client{Gate: gate, conn: conn, scope: config.Scope, onWait: config.OnWait}, nil
}

// Authorize is [Gate.Authorize] on this client's server. The scope fills the
// fields that the request leaves empty, and a nil onWait is the Config's.
func (c *Client) Authorize(ctx context.Context, request *toolgatev1.DecideRequest, onWait func(Progress)) (Permit, error) {
	if onWait == nil {
		onWait = c.onWait
	}
	scoped := c.request(ctx)
	proto.Merge(scoped, request)
	return c.Gate.Authorize(ctx, scoped, onWait)
}

// request starts a request with the scope in force.
func (c *Client) request(ctx context.Context) *toolgatev1.DecideRequest {
	scope := scopeOf(ctx).over(c.scope)
	return &toolgatev1.DecideRequest{Policy: scope.Policy, AgentId: scope.AgentID, RunId: scope.RunID, CostCents: scope.CostCents}
}

// Conn is the connection, for the generated clients. It sends the key, and sets no deadline.
func (c *Client) Conn() grpc.ClientConnInterface { return c.conn }

// Close ends the connection. Calls in flight and later ones stop as [ErrUnavailable].
func (c *Client) Close() error { return c.conn.Close() }
