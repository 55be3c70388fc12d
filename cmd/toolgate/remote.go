package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	client "github.com/toolgate/toolgate/clients/go"
	"github.com/toolgate/toolgate/server/keys"
)

// Keys come from the environment alone, since other users can read a command line.
const (
	agentKeyVariable    = "TOOLGATE_KEY"
	operatorKeyVariable = "TOOLGATE_OPERATOR_KEY"
)

const defaultAddress = client.DefaultServer

// remote is how a command reaches a server.
type remote struct {
	address       string
	ca, cert, key string
	timeout       time.Duration
	// keyVariable is the variable whose key was sent.
	keyVariable string
}

func (r *remote) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.address, "server", "", "the server's `address`: host:port, or https://host:port for TLS")
	flags.StringVar(&r.ca, "server-ca", "", "trust the authorities in this PEM `file`, in place of the system's; implies TLS")
	flags.StringVar(&r.cert, "client-cert", "", "the PEM `file` of a client certificate, for mutual TLS")
	flags.StringVar(&r.key, "client-key", "", "the PEM `file` of its private key")
	flags.DurationVar(&r.timeout, "timeout", 30*time.Second, "how long to wait for each answer of the server")
}

// dialAgent connects for a command that decides, which may have no key.
func (r *remote) dialAgent() (*grpc.ClientConn, error) { return r.dial(agentKeyVariable) }

// dialOperator connects for a command that reviews or manages.
func (r *remote) dialOperator() (*grpc.ClientConn, error) {
	if os.Getenv(operatorKeyVariable) == "" {
		return nil, fmt.Errorf("this command needs a key in %s, such as the admin key that the server printed at its first start", operatorKeyVariable)
	}
	r.address = cmp.Or(r.address, defaultAddress)
	return r.dial(operatorKeyVariable)
}

const anyOperands = -1

// operatorCommand is a command that reviews or manages through one service of the API.
func operatorCommand[Client any](
	r *remote, use, short string, operands int, newClient func(grpc.ClientConnInterface) Client, run func(*cobra.Command, Client, []string) error,
) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) != operands && operands != anyOperands {
			return usageError(cmd)
		}
		conn, err := r.dialOperator()
		if err != nil {
			return err
		}
		defer conn.Close()
		return run(cmd, newClient(conn), args)
	}}
	r.addFlags(cmd)
	return cmd
}

func (r *remote) dial(keyVariable string) (*grpc.ClientConn, error) {
	r.keyVariable = keyVariable
	secret, err := keys.Clean(os.Getenv(keyVariable))
	if err != nil {
		return nil, fmt.Errorf("%s %w", keyVariable, err)
	}
	return client.Endpoint{Server: r.address, Key: secret, ServerCA: r.ca, ClientCert: r.cert, ClientKey: r.key}.Dial()
}

// failure words an RPC's error for a person.
func (r *remote) failure(err error) error {
	failed := status.Convert(err)
	message := failed.Message()
	if failed.Code() == codes.Unauthenticated || failed.Code() == codes.PermissionDenied {
		message += "; this command takes its key from " + r.keyVariable
	} else if strings.Contains(message, "server preface: http2: frame too large") { // It answered in HTTP/1.
		message += "; if the server speaks TLS, start its address with https://"
	} else if strings.Contains(message, "does not look like a TLS handshake") {
		message = "the server does not speak TLS; leave out https:// and the flags for certificates"
	} else if _, cause, found := strings.Cut(message, "transport: Error while dialing: "); found {
		message = strings.TrimSuffix(cause, `"`) + "; start `toolgate serve`, or give its address with --server or TOOLGATE_SERVER"
	}
	return fmt.Errorf("the call to %s failed (%s): %s", r.address, failed.Code(), message)
}
