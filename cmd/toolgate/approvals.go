package main

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// reconnectPause is the time between a watch's attempts to reach the server again.
const reconnectPause = 500 * time.Millisecond

type approvalsOptions struct {
	remote                 remote
	state, comment, cursor string
	limit                  uint
	asJSON                 bool
}

type approvalsRun func(*cobra.Command, toolgatev1.ApprovalServiceClient, []string) error

func approvalsCommand() *cobra.Command {
	var o approvalsOptions
	command := func(use, short string, operands int, run approvalsRun) *cobra.Command {
		cmd := operatorCommand(&o.remote, use, short, operands, toolgatev1.NewApprovalServiceClient, run)
		addJSONFlag(cmd, &o.asJSON)
		return cmd
	}
	list := command("list", "List holds, newest first", 0, o.list)
	list.Flags().StringVar(&o.state, "state", "pending", "the `state` to list: pending, approved, rejected, expired, used or all")
	list.Flags().UintVar(&o.limit, "limit", 0, "stop after this `number` of holds (default: no limit)")
	watch := command("watch [ID...]", "Print the open holds, or the named ones, and then every change", anyOperands, o.watch)
	watch.Flags().StringVar(&o.cursor, "cursor", "", "go on from this `cursor`, which --json prints")
	approve := command("approve ID", "Let a held call run once", 1, o.resolve(toolgatev1.Resolution_RESOLUTION_APPROVE))
	approve.Flags().StringVar(&o.comment, "comment", "", "`text` to keep with the approval")
	reject := command("reject ID", "Deny a held call", 1, o.resolve(toolgatev1.Resolution_RESOLUTION_REJECT))
	reject.Flags().StringVar(&o.comment, "comment", "", "`text` that tells the model why")

	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "Review held calls, with a reviewer's or the admin key in " + operatorKeyVariable,
		Args:  onlySubcommands,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(list, command("show ID", "Show the whole of a held call", 1, o.show), watch, approve, reject)
	return cmd
}

func (o *approvalsOptions) list(cmd *cobra.Command, client toolgatev1.ApprovalServiceClient, _ []string) error {
	name := strings.TrimPrefix(strings.ToUpper(o.state), statePrefix)
	request := &toolgatev1.ListApprovalsRequest{State: toolgatev1.ApprovalState(toolgatev1.ApprovalState_value[statePrefix+name])}
	if request.State == toolgatev1.ApprovalState_APPROVAL_STATE_UNSPECIFIED && name != "ALL" {
		return fmt.Errorf("--state is pending, approved, rejected, expired, used or all, not %q", o.state)
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	first := true
	listed, err := askPages(cmd, &o.remote, client.ListApprovals, request, paging{&request.PageSize, &request.PageToken, o.limit},
		func(page *toolgatev1.ListApprovalsResponse) (int, error) {
			holds := page.GetApprovals()
			if o.asJSON {
				return len(holds), printMessages(cmd.OutOrStdout(), holds)
			}
			for _, approval := range holds {
				printApprovalRow(table, approval, first)
				first = false
			}
			return len(holds), table.Flush()
		})
	if err == nil && listed == 0 && !o.asJSON {
		printLine(cmd.ErrOrStderr(), "No holds (--state %s).", o.state)
	}
	return err
}

func (o *approvalsOptions) show(cmd *cobra.Command, client toolgatev1.ApprovalServiceClient, args []string) error {
	found, err := ask(cmd, &o.remote, client.GetApproval, &toolgatev1.GetApprovalRequest{ApprovalId: args[0]})
	return o.print(cmd, found.GetApproval(), err)
}

func (o *approvalsOptions) resolve(resolution toolgatev1.Resolution) approvalsRun {
	return func(cmd *cobra.Command, client toolgatev1.ApprovalServiceClient, args []string) error {
		resolved, err := ask(cmd, &o.remote, client.ResolveApproval, &toolgatev1.ResolveApprovalRequest{ApprovalId: args[0], Resolution: resolution, Comment: o.comment})
		return o.print(cmd, resolved.GetApproval(), err)
	}
}

// print reports the outcome of a call about one hold.
func (o *approvalsOptions) print(cmd *cobra.Command, approval *toolgatev1.Approval, err error) error {
	if err != nil {
		return err
	}
	if o.asJSON {
		return printMessage(cmd.OutOrStdout(), approval)
	}
	printApproval(cmd.OutOrStdout(), approval)
	return nil
}

// watch outlasts a restart of the server, once it has reached it.
func (o *approvalsOptions) watch(cmd *cobra.Command, client toolgatev1.ApprovalServiceClient, ids []string) error {
	request := &toolgatev1.WatchApprovalsRequest{ApprovalIds: ids, Cursor: o.cursor}
	for reached := false; cmd.Context().Err() == nil; {
		began, err := o.follow(cmd, client, request)
		reached = reached || began
		switch code := status.Code(err); {
		case cmd.Context().Err() != nil:
		case reached && code == codes.OutOfRange:
			printLine(cmd.ErrOrStderr(), "toolgate: changes may have been missed, so the watch starts over")
			request.Cursor = ""
		case reached && (code == codes.Unavailable || code == codes.ResourceExhausted):
			if began {
				printLine(cmd.ErrOrStderr(), "toolgate: the watch broke off, and will go on when it can: %s", status.Convert(err).Message())
			}
			time.Sleep(reconnectPause)
		default:
			return o.remote.failure(err)
		}
	}
	return nil
}

// follow prints one stream, and keeps its cursor in request. It reports whether the server took the watch.
func (o *approvalsOptions) follow(cmd *cobra.Command, client toolgatev1.ApprovalServiceClient, request *toolgatev1.WatchApprovalsRequest) (began bool, _ error) {
	return followStream(cmd.Context(), o.remote.timeout, request, client.WatchApprovals, func(update *toolgatev1.WatchApprovalsResponse) error {
		if request.Cursor = update.GetCursor(); o.asJSON {
			return printMessage(cmd.OutOrStdout(), update)
		}
		printApprovalChange(cmd.OutOrStdout(), update.GetApproval())
		return nil
	})
}
