package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

type auditOptions struct {
	remote remote
	limit  int
	asJSON bool
}

func auditCommand() *cobra.Command {
	var o auditOptions
	cmd := operatorCommand(&o.remote, "audit", "List who changed policies and keys and resolved holds, newest first", 0, toolgatev1.NewAuditServiceClient, o.list)
	cmd.Flags().IntVar(&o.limit, "limit", 50, "the most entries to list; 0 lists all")
	addJSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *auditOptions) list(cmd *cobra.Command, client toolgatev1.AuditServiceClient, _ []string) error {
	if o.limit < 0 {
		return errors.New("--limit is negative")
	}
	const largestPage = 1000
	var entries []*toolgatev1.AuditEntry
	for request := (&toolgatev1.ListAuditEntriesRequest{PageSize: largestPage}); ; {
		if o.limit > 0 {
			request.PageSize = int32(min(o.limit-len(entries), largestPage))
		}
		page, err := ask(cmd, &o.remote, client.ListAuditEntries, request)
		if err != nil {
			return err
		}
		entries = append(entries, page.GetEntries()...)
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			break
		}
		if len(entries) == o.limit {
			defer printLine(cmd.ErrOrStderr(), "There are older entries; --limit 0 lists all.")
			break
		}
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
