package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/store/boltstore"
)

func backupCommand() *cobra.Command {
	var r remote
	short := "Copy a running server's embedded store to a file, with the admin key in " + operatorKeyVariable
	return operatorCommand(&r, "backup FILE", short, 1, toolgatev1.NewBackupServiceClient,
		func(cmd *cobra.Command, client toolgatev1.BackupServiceClient, args []string) error {
			// An interruption leaves no part of a file behind.
			ctx, unhook := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer unhook()
			if err := boltstore.SaveBackup(args[0], func(out io.Writer) error { return r.download(ctx, client, out) }); err != nil {
				return err
			}
			printLine(cmd.OutOrStdout(), "Wrote %s. It has the arguments of pending holds: keep it private.", args[0])
			return nil
		})
}

func (r *remote) download(ctx context.Context, client toolgatev1.BackupServiceClient, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(r.timeout, cancel)
	stream, err := client.Backup(ctx, &toolgatev1.BackupRequest{})
	for err == nil {
		var part *toolgatev1.BackupResponse
		part, err = stream.Recv()
		if !silence.Stop() {
			return fmt.Errorf("%s sent nothing for %s: see --timeout", r.address, r.timeout)
		} else if _, err := out.Write(part.GetData()); err != nil {
			return err
		}
		silence.Reset(r.timeout)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return r.failure(err)
}

func restoreCommand() *cobra.Command {
	var dataDir string
	var replace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Restore the embedded store from a backup, while its server is stopped",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usageError(cmd)
			}
			folder, err := dataFolder(dataDir)
			if err != nil {
				return err
			}
			kept, err := boltstore.Restore(args[0], folder, replace)
			if kept != "" {
				printLine(cmd.OutOrStdout(), "The data that was there is now %s.", kept)
			}
			switch {
			case errors.Is(err, boltstore.ErrLocked):
				return fmt.Errorf("a server is using the data folder %s: stop it first", folder)
			case errors.Is(err, boltstore.ErrOccupied):
				return fmt.Errorf("%w; --replace sets that aside and restores", err)
			case err != nil:
				return err
			}
			printLine(cmd.OutOrStdout(), "Restored into %s. Approved holds return to pending. Keys revoked since the backup work again: revoke them again.", folder)
			return nil
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", "", "the `folder` of the embedded store (default: toolgate in the user's data folder)")
	cmd.Flags().BoolVar(&replace, "replace", false, "if the folder has data, keep that under another name and go on")
	return cmd
}
