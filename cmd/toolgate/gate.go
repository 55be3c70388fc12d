package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"

	client "github.com/toolgate/toolgate/clients/go"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
)

// gateOptions is where the MCP proxy and the hook get their decisions.
type gateOptions struct {
	policies     []string
	remote       remote
	scope        client.Scope
	approvalWait time.Duration
}

func (o *gateOptions) addFlags(cmd *cobra.Command, timeout, approvalWait time.Duration) {
	flags := cmd.Flags()
	flags.StringArrayVar(&o.policies, "policy", nil, "decide with this policy `file` or folder, and no server; repeatable")
	flags.StringVar(&o.scope.Policy, "policy-name", "", "the `name` of the policy to ask for, in place of the default one")
	flags.StringVar(&o.scope.AgentID, "agent-id", "", "the agent's `id`")
	flags.DurationVar(&o.approvalWait, "approval-wait", approvalWait, "how long a held call waits for a reviewer")
	o.remote.addFlags(cmd)
	o.remote.timeout, flags.Lookup("timeout").DefValue = timeout, timeout.String()
}

// settle leaves either policies or an address: a flag outranks a variable, and of two variables the server's wins.
func (o *gateOptions) settle(cmd *cobra.Command) error {
	flags := cmd.Flags()
	switch {
	case o.remote.timeout <= 0 || o.approvalWait < 0 || max(o.remote.timeout, o.approvalWait) > 24*time.Hour:
		return errors.New("--timeout must be above 0, --approval-wait 0 or more, and both at most 24h")
	case flags.Changed("policy") && flags.Changed("server"):
		return errors.New("--policy is a file to decide with in place of a server: with --server, choose a policy with --policy-name")
	case flags.Changed("policy") || len(o.policies) > 0 && o.remote.address == "":
		o.remote.address = ""
	default:
		o.policies, o.remote.address = nil, cmp.Or(o.remote.address, defaultAddress)
	}
	return nil
}

// gate is a client's Gate, with what it stands on.
type gate struct {
	client.Gate
	// files is nil with a server, and conn is nil without one.
	files *policies.Set
	conn  *grpc.ClientConn
}

// open makes no call to the server.
func (o *gateOptions) open(logger *slog.Logger) (_ *gate, err error) {
	g := &gate{Gate: client.Gate{Timeout: o.remote.timeout, ApprovalWait: cmp.Or(o.approvalWait, client.NoWait)}}
	if o.remote.address != "" {
		if g.conn, err = o.remote.dialAgent(); err != nil {
			return nil, err
		}
		g.Decisions, g.Approvals = toolgatev1.NewDecisionServiceClient(g.conn), toolgatev1.NewApprovalServiceClient(g.conn)
		return g, nil
	}
	if g.files, err = policies.Load(policies.Config{Paths: o.policies, Logger: logger}); err != nil {
		return nil, err
	}
	if g.files.Find(o.scope.Policy) == nil {
		return nil, errors.New("--policy has no policy of the name asked for: --policy-name chooses one, and for a folder it is \"default\" otherwise")
	}
	g.Decisions = inProcess{pipeline.New(pipeline.Config{Policies: g.files, Logger: logger})}
	return g, nil
}

func (g *gate) close() {
	if g.conn != nil {
		_ = g.conn.Close()
	}
}

// inProcess decides as a server would, but has nowhere to keep a hold.
type inProcess struct{ pipeline *pipeline.Pipeline }

func (d inProcess) Decide(ctx context.Context, call *toolgatev1.DecideRequest, _ ...grpc.CallOption) (*toolgatev1.DecideResponse, error) {
	request := pipeline.Request{Policy: call.GetPolicy(), AgentID: call.GetAgentId(), RunID: call.GetRunId()}
	request.Tool, request.Arguments = call.GetToolName(), call.GetArgumentsJson()
	if call.GetSurface() == toolgatev1.Surface_SURFACE_INBOUND {
		request.Surface = engine.Inbound
	}
	response := d.pipeline.Decide(ctx, keys.Anonymous(), &request)
	if response.GetVerdict() == toolgatev1.Verdict_VERDICT_PENDING_APPROVAL {
		response.Verdict = toolgatev1.Verdict_VERDICT_DENY
		response.Error.Message = "Blocked by policy: " + response.GetReason() + ", which asks for a person's approval, and approval needs a server. " +
			"Do not retry this call or work around the block. Tell the user that Toolgate runs with --policy, and needs --server to hold calls."
	}
	return response, nil
}
