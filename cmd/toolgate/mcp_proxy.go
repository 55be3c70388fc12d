package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/http/httpguts"

	client "github.com/toolgate/toolgate/clients/go"
	"github.com/toolgate/toolgate/clients/mcpproxy"
	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// proxyApprovalWait ends before the 60 s after which MCP clients give up, so that the model learns of the hold.
const proxyApprovalWait = 50 * time.Second

type proxyOptions struct {
	gateOptions
	name, url string
	headers   []string
}

func mcpProxyCommand() *cobra.Command {
	var o proxyOptions
	cmd := &cobra.Command{
		Use:   "mcp-proxy --name NAME [flags] {-- COMMAND… | --url URL}",
		Short: "Guard an MCP server: hide its denied tools and decide each call",
		Example: `  toolgate mcp-proxy --name fs --policy policy.yaml -- npx -y @modelcontextprotocol/server-filesystem .
  toolgate mcp-proxy --name crm --url https://crm.example/mcp --header 'Authorization: Bearer ${CRM_TOKEN}'`,
		RunE: o.run,
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // What follows the command is its own.
	flags.StringVar(&o.name, "name", "", "the server's `name`: the policy sees its tools as NAME.tool")
	flags.StringVar(&o.url, "url", "", "the `URL` of a Streamable HTTP server, in place of a command")
	flags.StringArrayVar(&o.headers, "header", nil, "a header for --url, as `'Name: value'`, where ${VARIABLE} is read from the environment; repeatable")
	flags.StringVar(&o.scope.RunID, "run-id", "", "the run's `id`")
	o.addFlags(cmd, client.DefaultTimeout, proxyApprovalWait)
	return cmd
}

func (o *proxyOptions) run(cmd *cobra.Command, args []string) error {
	if !regexp.MustCompile(`^[\w.-]{1,64}$`).MatchString(o.name) {
		return errors.New("give --name, of up to 64 letters, digits, dots, hyphens and underscores: the policy sees each tool as NAME.tool")
	}
	upstream, err := o.server(cmd, args)
	if err != nil {
		return err
	}
	if err := o.settle(cmd); err != nil {
		return err
	}
	logger := mcpproxy.NewLogger(cmd.ErrOrStderr(), engine.MaskText)
	g, err := o.open(logger)
	if err != nil {
		return err
	}
	defer g.close()

	// With SIGPIPE caught, a client that has gone shows as a failed write, and the server is ended in good order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, restore := signal.NotifyContext(cmd.Context(), endSignals...)
	defer restore()
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if g.files != nil {
		watching.Go(func() { g.files.Watch(ctx) })
	} else {
		g.conn.Connect()
		g.Decisions = mcpproxy.Streamed(toolgatev1.NewDecisionServiceClient(g.conn))
	}
	config := mcpproxy.Config{Name: o.name, Gate: &g.Gate, Scope: o.scope, Server: upstream, Logger: logger}
	input, restoreInput := pollable(cmd.InOrStdin())
	defer restoreInput()
	return mcpproxy.Run(ctx, config, input, cmd.OutOrStdout())
}

func (o *proxyOptions) server(cmd *cobra.Command, args []string) (mcpproxy.Server, error) {
	switch flags := cmd.Flags(); {
	case len(args) > 0 && (flags.Changed("url") || flags.Changed("header")):
		return nil, errors.New("give either a command after --, or --url with its --header, not both")
	case len(args) > 0:
		return mcpproxy.Command{Args: args, Stderr: cmd.ErrOrStderr()}, nil
	case o.url == "":
		return nil, errors.New("give the MCP server's command after --, or its --url")
	}
	header := http.Header{}
	for i, line := range o.headers {
		name, value, err := readHeader(line)
		if err != nil {
			return nil, fmt.Errorf("--header number %d: %w", i+1, err)
		}
		header.Add(name, value)
	}
	return mcpproxy.Remote{URL: o.url, Header: header}, nil
}

// readHeader quotes nothing of a bad line, which may hold a secret.
func readHeader(line string) (name, value string, err error) {
	name, value, hasColon := strings.Cut(line, ":")
	value = regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(value, func(reference string) string {
		variable := reference[2 : len(reference)-1]
		if os.Getenv(variable) == "" {
			err = fmt.Errorf("the variable %s is not set", variable)
		}
		return os.Getenv(variable)
	})
	name, value = strings.TrimSpace(name), strings.TrimSpace(value)
	if !hasColon || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
		return "", "", errors.New("write it as 'Name: value', on one line")
	}
	return name, value, err
}
