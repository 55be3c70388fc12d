package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/server"
	"github.com/toolgate/toolgate/server/budgets"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/tracing"
)

type serveOptions struct {
	server.Config
	redis, dataDir      string
	decisionLog         string
	logFormat, logLevel string
}

func serveCommand() *cobra.Command {
	var o serveOptions
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Serve the API and the console",
		Long:    "Serve the API and the console.\n\n" + keys.AdminVariable + " sets an admin key of 16 characters or more. Without it, the first start makes one and prints it.",
		Example: "  toolgate serve --policy policy.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("serve takes only flags, and %q is none: give each policy file its own --policy", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return o.serve(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Listen, "listen", defaultAddress, "the `address` for gRPC and HTTP; port 0 picks a free port")
	flags.StringVar(&o.PublicURL, "public-url", "", "the `URL` at which people reach this server, for links to the console (default: the --listen address)")
	flags.BoolVar(&o.AllowAnonymous, "allow-anonymous", false, "let callers with no key decide, on any address and whatever keys exist")
	flags.StringArrayVar(&o.Policies, "policy", nil, "a policy `file` or folder, reloaded as it changes; repeatable")
	flags.StringVar(&o.DefaultPolicy, "default-policy", "", "the `name` of the policy for calls that name none (default: the first --policy file's)")
	flags.StringVar(&o.dataDir, "data-dir", "", "the `folder` of the embedded store (default: toolgate in the user's data folder)")
	flags.StringVar(&o.redis, "redis", "", "keep the state in the Redis at this `URL`, which replicas share; needs TOOLGATE_ADMIN_KEY")
	flags.Uint32Var(&o.BudgetMiB, "budget-mib", budgets.DefaultKeyBytes>>20, "the room in the store, in `MiB`, for the runs and agents of each key under budgets and sequences")
	flags.StringArrayVar(&o.Webhooks.URLs, "webhook-url", nil, "post news of holds to this `URL`, signed with TOOLGATE_WEBHOOK_SECRET; repeatable")
	flags.StringVar(&o.TLS.Cert, "tls-cert", "", "the PEM `file` of the server's certificate chain")
	flags.StringVar(&o.TLS.Key, "tls-key", "", "the PEM `file` of its private key")
	flags.StringVar(&o.TLS.ClientCA, "tls-client-ca", "", "require client certificates from an authority in this PEM `file`")
	flags.StringVar(&o.decisionLog, "decision-log", "", "append each decision to this `file` as a line of JSON; - is standard output")
	addEventLimitFlags(cmd, &o.Events)
	flags.DurationVar(&o.StopTimeout, "stop-timeout", 10*time.Second, "how long a stop waits for calls in flight")
	flags.StringVar(&o.logFormat, "log-format", "text", "the `format` of the log on standard error: text or json")
	flags.StringVar(&o.logLevel, "log-level", "info", "the lowest `level` to log: debug, info, warn or error")
	return cmd
}

func (o *serveOptions) serve(cmd *cobra.Command) (err error) {
	// A reader of the logs that goes away must not end the server.
	signal.Ignore(syscall.SIGPIPE)
	ctx, unhook := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer unhook()
	context.AfterFunc(ctx, unhook) // A second signal ends the process at once.

	if o.Logger, err = newLogger(cmd.ErrOrStderr(), o.logFormat, o.logLevel); err != nil {
		return err
	}
	o.MemoryLimit = limitMemory(o.Logger)
	defer runtime.KeepAlive(heapFloor(o.MemoryLimit))
	o.Webhooks.Secret, o.Webhooks.CallbackSecret = os.Getenv("TOOLGATE_WEBHOOK_SECRET"), os.Getenv("TOOLGATE_CALLBACK_SECRET")
	if o.decisionLog == "-" {
		o.DecisionLog = cmd.OutOrStdout()
	} else if o.decisionLog != "" {
		file, openErr := events.OpenFile(o.decisionLog)
		if openErr != nil {
			return fmt.Errorf("--decision-log: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		o.DecisionLog = file
	}
	if o.AdminKey = os.Getenv(keys.AdminVariable); o.AdminKey == "" && o.redis != "" {
		return fmt.Errorf("--redis needs %s, the same on every replica; `openssl rand -hex 20` makes a good one", keys.AdminVariable)
	}
	if o.Traces, err = tracing.FromEnvironment(ctx, o.Logger); err != nil {
		return err
	}
	defer o.Traces.Close()
	if o.Store, err = o.openStore(cmd); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, o.Store.Close()) }()
	s, err := server.Listen(o.Config)
	if err != nil {
		return err
	}
	if secret := s.FirstAdminKey(); secret != "" {
		// It goes past the logger, so that no format or level files it away or drops it.
		fmt.Fprintf(cmd.ErrOrStderr(), firstAdminKeyNotice, operatorKeyVariable, secret, keys.AdminVariable)
	}
	return s.Serve(ctx)
}

const firstAdminKeyNotice = `
This is the admin key, for the console and for reviewing and managing. It is shown only this once.

    export %s=%s

Keep it where no agent can read it. If it is lost, restart with %s set to a new one.

`

func newLogger(out io.Writer, format, levelName string) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(levelName)); err != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", levelName)
	}
	options := &slog.HandlerOptions{Level: level}
	switch strings.ToLower(format) {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	default:
		return nil, fmt.Errorf("--log-format is text or json, not %q", format)
	}
}
