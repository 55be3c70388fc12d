package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/wire"
)

type decideOptions struct {
	policies []string
	remote   remote
	// base holds what flags say of every call. A line of --calls may say otherwise.
	base            pipeline.Request
	surface, calls  string
	costCents       int64
	explain, asJSON bool
}

func decideCommand() *cobra.Command {
	var o decideOptions
	cmd := &cobra.Command{
		Use:   "decide [TOOL [JSON]]",
		Short: "Decide a call, or a file of calls, offline or on a server",
		Example: `  toolgate decide --policy policy.yaml shell.exec '{"command": "ls"}'
  toolgate decide --server 127.0.0.1:7411 --calls calls.jsonl --json`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.policies, "policy", nil, "decide offline, with this policy `file` or folder; repeatable")
	flags.StringVar(&o.base.Policy, "policy-name", "", "the `name` of the policy to ask for, in place of the default one")
	flags.StringVar(&o.surface, "surface", "response", "the `surface`: response, or inbound for a tool that is only advertised")
	flags.StringVar(&o.base.AgentID, "agent-id", "", "the agent's `id`")
	flags.StringVar(&o.base.RunID, "run-id", "", "the run's `id`")
	flags.Int64Var(&o.costCents, "cost-cents", 0, "what the call costs, in `cents`, for budgets")
	flags.StringVar(&o.base.ApprovalToken, "approval-token", "", "the `token` of an approved hold on this call")
	flags.StringVar(&o.calls, "calls", "", "decide each line of JSON in this `file`; - is standard input")
	flags.BoolVar(&o.explain, "explain", false, "show the part of each rule, budget and sequence in the decision (offline only)")
	addJSONFlag(cmd, &o.asJSON)
	o.remote.addFlags(cmd)
	return cmd
}

// call is a request on its way through the command.
type call struct {
	// line is the call's place in --calls, or 0.
	line    int
	request pipeline.Request
	// keyID is the key that a line of a decision log names. Offline, it has buckets of its own.
	keyID string
	// fault is why the line is no call.
	fault error

	response *toolgatev1.DecideResponse
	steps    []engine.Step
}

// decider fills in the answers of calls.
type decider func(context.Context, []call) error

func (o *decideOptions) run(cmd *cobra.Command, args []string) error {
	if err := o.validate(cmd, args); err != nil {
		return err
	}
	decide, release, err := o.decider()
	if err != nil {
		return err
	}
	defer release()

	printer := &decisionPrinter{out: bufio.NewWriter(cmd.OutOrStdout()), asJSON: o.asJSON, explain: o.explain}
	answer := func(calls []call) error {
		if err := decide(cmd.Context(), calls); err != nil {
			return err
		}
		return printer.print(calls)
	}
	if len(args) > 0 {
		request := o.base
		if request.Tool = args[0]; len(args) > 1 {
			request.Arguments = args[1]
		}
		err = answer([]call{{request: request}})
	} else {
		err = o.decideFile(cmd, answer, printer)
	}
	if err != nil {
		return err
	}
	return printer.status().orNil()
}

// validate also settles whether the command is offline: a flag outranks a variable, and of two variables the server's wins.
func (o *decideOptions) validate(cmd *cobra.Command, args []string) error {
	flags := cmd.Flags()
	if flags.Changed("policy") && !flags.Changed("server") {
		o.remote.address = ""
	}
	if flags.Changed("cost-cents") {
		o.base.CostCents = &o.costCents
	}
	switch strings.TrimPrefix(strings.ToLower(o.surface), "surface_") {
	case engine.Response.String():
	case engine.Inbound.String():
		o.base.Surface = engine.Inbound
	default:
		return fmt.Errorf("--surface is response or inbound, not %q", o.surface)
	}
	switch {
	case len(args) > 2:
		return errors.New("too many arguments: put the JSON in single quotes, so that the shell passes it as one")
	case len(args) == 0 && o.calls == "", len(args) > 0 && flags.Changed("calls"):
		return errors.New("give either a tool's name with its arguments as JSON, or --calls FILE")
	case o.remote.address == "" && len(o.policies) == 0:
		return errors.New("give --policy FILE to decide offline, or --server ADDRESS")
	case o.remote.address != "" && flags.Changed("policy"):
		return errors.New("--policy is a file to decide with offline: with --server, choose a policy with --policy-name")
	case o.remote.address == "" && flags.Changed("approval-token"):
		return errors.New("--approval-token needs the server that holds the call: give --server ADDRESS")
	case o.remote.address != "" && o.explain:
		return errors.New("--explain works offline only: give --policy FILE in place of a server")
	}
	return nil
}

func (o *decideOptions) decider() (_ decider, release func(), err error) {
	if o.remote.address == "" {
		decide, err := o.offline()
		return decide, func() {}, err
	}
	conn, err := o.remote.dialAgent()
	if err != nil {
		return nil, nil, err
	}
	return o.online(toolgatev1.NewDecisionServiceClient(conn)), func() { _ = conn.Close() }, nil
}

func (o *decideOptions) offline() (decider, error) {
	quiet := slog.New(slog.DiscardHandler)
	set, err := policies.Load(policies.Config{Paths: o.policies, Logger: quiet})
	if err != nil {
		return nil, err
	}
	decisions := pipeline.New(pipeline.Config{Policies: set, Ledger: budgets.Offline{}, Logger: quiet})
	return func(ctx context.Context, calls []call) error {
		for i := range calls {
			c := &calls[i]
			caller := &keys.Caller{ID: cmp.Or(c.keyID, keys.AnonymousID), Role: keys.Agent}
			if o.explain {
				_, c.steps = decisions.DryRun(ctx, set.Find(c.request.Policy), caller, &c.request)
			}
			c.response = decisions.Decide(ctx, caller, &c.request)
		}
		return nil
	}, nil
}

func (o *decideOptions) online(client toolgatev1.DecisionServiceClient) decider {
	return func(ctx context.Context, calls []call) error {
		batch := new(toolgatev1.DecideBatchRequest)
		for i := range calls {
			batch.Requests = append(batch.Requests, wire.Message(&calls[i].request))
		}
		ctx, cancel := context.WithTimeout(ctx, o.remote.timeout)
		defer cancel()
		answer, err := client.DecideBatch(ctx, batch)
		if err != nil {
			return o.remote.failure(err)
		}
		if len(answer.GetResponses()) != len(calls) {
			return fmt.Errorf("%s gave %s to %s", o.remote.address, count(len(answer.GetResponses()), "answer"), count(len(calls), "call"))
		}
		for i, response := range answer.GetResponses() {
			calls[i].response = response
		}
		return nil
	}
}
