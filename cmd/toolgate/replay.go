package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/replay"
)

type replayOptions struct {
	past                pastCalls
	candidate, baseline string
	allPolicies, asJSON bool
}

func replayCommand() *cobra.Command {
	var o replayOptions
	cmd := &cobra.Command{
		Use:   "replay --policy FILE",
		Short: "Show what a candidate policy would change, on stored events or a file of calls",
		Long:  "Decide past calls again under a candidate policy, and show which change verdict.\nShadow mode is left aside on both sides. Nothing is stored, held or counted.",
		Example: `  toolgate replay --policy support.yaml --since 24h
  toolgate replay --policy new.yaml --baseline old.yaml --calls calls.jsonl`,
		Args: operandsBetween(0, 0),
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&o.candidate, "policy", "", "the candidate policy's `file`")
	flags.StringVar(&o.baseline, "baseline", "", "compare the lines of --calls that have no verdict with the policy in this `file`")
	flags.BoolVar(&o.allPolicies, "all-policies", false, "replay the server's events of every policy")
	addJSONFlag(cmd, &o.asJSON)
	o.past.addFlags(cmd, "only the events of the policy of this `name`; on a server, the default is the candidate's name")
	return cmd
}

func (o *replayOptions) run(cmd *cobra.Command, _ []string) error {
	switch err := o.past.validate(cmd); {
	case err != nil:
		return err
	case o.candidate == "":
		return errors.New("give the candidate policy with --policy FILE")
	case o.baseline != "" && o.past.file == "":
		return errors.New("--baseline goes with --calls FILE: a server's events have verdicts of their own")
	case o.allPolicies && o.past.Policy != "":
		return errors.New("give either --policy-name or --all-policies")
	}
	text, err := policies.ReadFile(o.candidate)
	if err != nil {
		return err
	}
	candidate, err := engine.Load(o.candidate, text)
	if err != nil {
		return err
	}
	var report *toolgatev1.ReplayReport
	if o.past.file != "" {
		report, err = o.overFile(cmd, candidate)
	} else {
		if o.past.Policy == "" && !o.allPolicies {
			o.past.Policy = candidate.Name()
		}
		report, err = o.onServer(cmd, policies.Document(text))
	}
	switch {
	case err != nil:
		return err
	case report.GetCalls() == 0:
		return o.past.nothingFound(report.GetEventsByPolicy())
	case o.asJSON:
		err = printMessage(cmd.OutOrStdout(), report)
	default:
		printReplay(cmd.OutOrStdout(), report, o.past.Policy)
	}
	if err == nil && o.past.badLines > 0 {
		return exitFailed
	}
	return err
}

func (o *replayOptions) overFile(cmd *cobra.Command, candidate *engine.Policy) (_ *toolgatev1.ReplayReport, err error) {
	var baseline *engine.Policy
	if o.baseline != "" {
		if baseline, err = policies.LoadFile(o.baseline); err != nil {
			return nil, err
		}
	}
	run := replay.New(candidate, baseline)
	err = o.past.readFile(cmd, run.Add)
	return run.Report(&o.past.Source), err
}

func (o *replayOptions) onServer(cmd *cobra.Command, document string) (*toolgatev1.ReplayReport, error) {
	remote := &o.past.remote
	conn, err := remote.dialOperator()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	silence := time.AfterFunc(remote.timeout, cancel)
	defer silence.Stop()
	stream, err := toolgatev1.NewPolicyServiceClient(conn).Replay(ctx, &toolgatev1.ReplayRequest{Document: document, Policy: o.past.Policy, Since: o.past.wireSince()})
	progress := newProgress(cmd.ErrOrStderr())
	for err == nil {
		var answer *toolgatev1.ReplayResponse
		if answer, err = stream.Recv(); answer.GetReport() != nil {
			return answer.GetReport(), nil
		} else if err == nil {
			silence.Reset(remote.timeout)
			progress.show(answer.GetDone())
		}
	}
	if !silence.Stop() {
		return nil, fmt.Errorf("%s has not answered for %v: --timeout sets how long to wait", remote.address, remote.timeout)
	}
	return nil, remote.failure(err)
}
