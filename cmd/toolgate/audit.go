package main

import (
	"cmp"

	"github.com/spf13/cobra"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

type auditOptions struct {
	remote remote
	limit  uint
	asJSON bool
}

func auditCommand() *cobra.Command {
	var o auditOptions
	cmd := operatorCommand(&o.remote, "audit", "List who changed policies and keys and resolved holds, newest first", 0, toolgatev1.NewAuditServiceClient, o.list)
	cmd.Flags().UintVar(&o.limit, "limit", 50, "stop after this `number`; 0 is no limit")
	addJSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *auditOptions) list(cmd *cobra.Command, client toolgatev1.AuditServiceClient, _ []string) error {
	var entries []*toolgatev1.AuditEntry
	request := new(toolgatev1.ListAuditEntriesRequest)
	_, err := askPages(cmd, &o.remote, client.ListAuditEntries, request, paging{&request.PageSize, &request.PageToken, o.limit},
		func(page *toolgatev1.ListAuditEntriesResponse) (int, error) {
			entries = append(entries, page.GetEntries()...)
			return len(page.GetEntries()), nil
		})
	if err != nil {
		return err
	}
	if request.GetPageToken() != "" {
		defer printLine(cmd.ErrOrStderr(), "There are older entries; --limit 0 lists all.")
	}
	if o.asJSON {
		return printMessages(cmd.OutOrStdout(), entries)
	}
	rows := [][]string{{"TIME", "ACTION", "SUBJECT", "BY", "KEY", "DETAIL"}}
	for _, e := range entries {
		rows = append(rows, []string{timeText(e.GetTime()), e.GetAction(), e.GetSubject(), cmp.Or(e.GetActor(), "the server"), e.GetActorKeyId(), e.GetDetail()})
	}
	return printTable(cmd.OutOrStdout(), rows)
}
