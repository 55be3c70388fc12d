package main

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
)

type eventsOptions struct {
	remote                remote
	filter                toolgatev1.ListEventsRequest
	verdict, since, until string
	limit                 uint
	asJSON                bool
}

func eventsCommand() *cobra.Command {
	var o eventsOptions
	command := func(use, short string, run func(*cobra.Command, toolgatev1.EventServiceClient, []string) error) *cobra.Command {
		cmd := operatorCommand(&o.remote, use, short, 0, toolgatev1.NewEventServiceClient, run)
		addJSONFlag(cmd, &o.asJSON)
		return cmd
	}
	list := command("list", "List decisions, newest first", o.list)
	tail := command("tail", "Print decisions as they are stored", o.tail)
	export := command("export", "Print decisions as the decision log has them, oldest first", o.export)
	runs := command("runs", "List runs, the one with the latest call first", o.runs)
	tools := command("tools", "List the tools seen, and the rule that covers each", o.tools)
	for _, cmd := range []*cobra.Command{list, tail, export} {
		flags := cmd.Flags()
		flags.StringVar(&o.filter.RunId, "run-id", "", "only the run with this `id`")
		flags.StringVar(&o.filter.AgentId, "agent-id", "", "only the agent with this `id`")
		flags.StringVar(&o.filter.ToolNameGlob, "tool", "", "only the tools that this `glob` matches")
		flags.StringVar(&o.verdict, "verdict", "", "only this `verdict`, in shadow mode too: allow, audit, deny, sanitize or pending_approval")
		flags.BoolVar(&o.filter.ShadowOnly, "shadow-only", false, "only what shadow mode let through")
	}
	for _, cmd := range []*cobra.Command{list, tail, export, tools} {
		cmd.Flags().StringVar(&o.filter.Policy, "policy-name", "", "only the policy with this `name`")
	}
	for _, cmd := range []*cobra.Command{list, export} {
		cmd.Flags().StringVar(&o.since, "since", "", "only from this `time` on: a date, an RFC 3339 time, or an age such as 2h or 7d")
		cmd.Flags().StringVar(&o.until, "until", "", "only before this `time`")
	}
	for _, cmd := range []*cobra.Command{list, runs} {
		cmd.Flags().UintVar(&o.limit, "limit", 50, "stop after this `number`; 0 is no limit")
	}
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Read past decisions, with a reviewer's or the admin key in " + operatorKeyVariable,
		Args:  onlySubcommands,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(list, tail, export, runs, tools)
	return cmd
}

// readFilter completes o.filter.
func (o *eventsOptions) readFilter() (err error) {
	if o.verdict != "" {
		verdict, known := readVerdict(o.verdict)
		if !known {
			return fmt.Errorf("--verdict is allow, audit, deny, sanitize or pending_approval, not %q", o.verdict)
		}
		o.filter.Verdict = events.WireVerdicts[verdict]
	}
	if o.filter.Since, err = parseTimeFlag("--since", o.since); err == nil {
		o.filter.Until, err = parseTimeFlag("--until", o.until)
	}
	if err == nil && o.until != "" && !o.filter.Until.AsTime().After(o.filter.Since.AsTime()) {
		return fmt.Errorf("--until must be later than --since, and %s is not later than %s", timeText(o.filter.Until), timeText(cmp.Or(o.filter.Since, new(timestamppb.Timestamp))))
	}
	return err
}

// parseTimeFlag gives nil for no text.
func parseTimeFlag(flag, text string) (stamp *timestamppb.Timestamp, err error) {
	if text != "" {
		var at time.Time
		at, err = parseMoment(flag, text)
		stamp = timestamppb.New(at)
	}
	return stamp, err
}

func (o *eventsOptions) eachPage(cmd *cobra.Command, client toolgatev1.EventServiceClient, take func([]*toolgatev1.Event) error) error {
	listed, err := askPages(cmd, &o.remote, client.ListEvents, &o.filter, paging{&o.filter.PageSize, &o.filter.PageToken, o.limit},
		func(page *toolgatev1.ListEventsResponse) (int, error) {
			err := take(page.GetEvents())
			for _, loss := range page.GetLosses() {
				printLoss(cmd.ErrOrStderr(), loss)
			}
			return len(page.GetEvents()), err
		})
	if err != nil {
		return err
	}
	if listed == 0 && !o.asJSON {
		printLine(cmd.ErrOrStderr(), "No events match.")
	} else if o.filter.PageToken != "" && !o.asJSON {
		printLine(cmd.ErrOrStderr(), "There are more: raise --limit, or narrow the filters.")
	}
	return nil
}

// eachPastPage is eachPage for all that is stored now, oldest first.
func (o *eventsOptions) eachPastPage(cmd *cobra.Command, client toolgatev1.EventServiceClient, take func([]*toolgatev1.Event) error) error {
	if o.limit, o.filter.OldestFirst = 0, true; o.filter.Until == nil {
		// The newest event is the end, by the server's clock, or a busy server would keep this going for ever.
		newest, err := ask(cmd, &o.remote, client.ListEvents, &toolgatev1.ListEventsRequest{PageSize: 1})
		if err != nil {
			return err
		}
		for _, e := range newest.GetEvents() {
			o.filter.Until = timestamppb.New(e.GetTime().AsTime().Add(time.Nanosecond))
			for _, loss := range newest.GetLosses() {
				if loss.GetTime().AsTime().After(e.GetTime().AsTime()) {
					printLoss(cmd.ErrOrStderr(), loss)
				}
			}
		}
	}
	return o.eachPage(cmd, client, take)
}

func (o *eventsOptions) list(cmd *cobra.Command, client toolgatev1.EventServiceClient, _ []string) error {
	if err := o.readFilter(); err != nil {
		return err
	}
	table := o.newTable(cmd, eventColumns)
	return o.eachPage(cmd, client, func(page []*toolgatev1.Event) error { return printRows(table, page, eventCells) })
}

func (o *eventsOptions) export(cmd *cobra.Command, client toolgatev1.EventServiceClient, _ []string) error {
	if err := o.readFilter(); err != nil {
		return err
	}
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	return o.eachPastPage(cmd, client, func(page []*toolgatev1.Event) error {
		for _, message := range page {
			e := events.FromMessage(message)
			_, _ = out.Write(e.AppendLine(out.AvailableBuffer())) // Flush has the error.
		}
		return out.Flush()
	})
}

// tail outlasts a restart of the server, once it has reached it.
func (o *eventsOptions) tail(cmd *cobra.Command, client toolgatev1.EventServiceClient, _ []string) error {
	if err := o.readFilter(); err != nil {
		return err
	}
	for reached := false; cmd.Context().Err() == nil; {
		began, err := o.follow(cmd, client)
		reached = reached || began
		switch code := status.Code(err); {
		case cmd.Context().Err() != nil:
		case reached && (code == codes.Unavailable || code == codes.ResourceExhausted):
			if began {
				printLine(cmd.ErrOrStderr(), "toolgate: decisions are left out from here until the watch goes on: %s", status.Convert(err).Message())
			}
			time.Sleep(reconnectPause)
		default:
			return o.remote.failure(err)
		}
	}
	return nil
}

// follow prints one stream. It reports whether the server took the watch.
func (o *eventsOptions) follow(cmd *cobra.Command, client toolgatev1.EventServiceClient) (began bool, _ error) {
	f := &o.filter
	request := &toolgatev1.WatchEventsRequest{
		RunId: f.RunId, AgentId: f.AgentId, ToolNameGlob: f.ToolNameGlob, Verdict: f.Verdict, ShadowOnly: f.ShadowOnly, Policy: f.Policy,
	}
	return followStream(cmd.Context(), o.remote.timeout, request, client.WatchEvents, func(update *toolgatev1.WatchEventsResponse) error {
		switch {
		case update.GetLoss() != nil:
			printLoss(cmd.ErrOrStderr(), update.GetLoss())
		case o.asJSON:
			return printMessage(cmd.OutOrStdout(), update.GetEvent())
		default:
			printLine(cmd.OutOrStdout(), "%s", strings.Join(eventCells(update.GetEvent()), "  "))
		}
		return nil
	})
}

func (o *eventsOptions) runs(cmd *cobra.Command, client toolgatev1.EventServiceClient, _ []string) error {
	table, request := o.newTable(cmd, runColumns), new(toolgatev1.ListRunsRequest)
	listed, err := askPages(cmd, &o.remote, client.ListRuns, request, paging{&request.PageSize, &request.PageToken, o.limit},
		func(page *toolgatev1.ListRunsResponse) (int, error) {
			return len(page.GetRuns()), printRows(table, page.GetRuns(), runCells)
		})
	if err == nil && listed == 0 && !o.asJSON {
		printLine(cmd.ErrOrStderr(), "No runs. Calls that share a run_id make one.")
	}
	return err
}

func (o *eventsOptions) tools(cmd *cobra.Command, client toolgatev1.EventServiceClient, _ []string) error {
	seen, err := ask(cmd, &o.remote, client.ListTools, &toolgatev1.ListToolsRequest{Policy: o.filter.Policy})
	if err != nil {
		return err
	}
	err = printRows(o.newTable(cmd, toolColumns), seen.GetTools(), toolCells)
	if seen.GetTruncated() {
		printLine(cmd.ErrOrStderr(), "toolgate: more names were seen than this list holds")
	} else if len(seen.GetTools()) == 0 && !o.asJSON {
		printLine(cmd.ErrOrStderr(), "No tools have been seen.")
	}
	return err
}
