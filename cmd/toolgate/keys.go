package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/terminal"
)

type keysOptions struct {
	remote       remote
	role, policy string
	asJSON       bool
}

// keyClient can also look for the policy that a key is bound to.
type keyClient struct {
	toolgatev1.KeyServiceClient
	policies policyClient
}

func newKeyClient(conn grpc.ClientConnInterface) keyClient {
	return keyClient{toolgatev1.NewKeyServiceClient(conn), toolgatev1.NewPolicyServiceClient(conn)}
}

func keysCommand() *cobra.Command {
	var o keysOptions
	create := o.command("create NAME", "Make a key and print it, this once", 1, o.create)
	create.Example = "  export TOOLGATE_KEY=$(toolgate keys create support-bot --policy-name support)\n  toolgate keys create dana --role reviewer"
	create.Flags().StringVar(&o.role, "role", "agent", "the key's `role`: agent, reviewer or admin")
	create.Flags().StringVar(&o.policy, "policy-name", "", "bind an agent key to the policy with this `name`")
	// --policy is another spelling, which unlike a flag of that name does not read serve's TOOLGATE_POLICY.
	create.Flags().SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "policy" {
			return "policy-name"
		}
		return pflag.NormalizedName(name)
	})

	cmd := &cobra.Command{
		Use:   "keys",
		Short: "Make, list and revoke keys, with the admin key in " + operatorKeyVariable,
		Args:  onlySubcommands,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		create,
		o.command("list", "List the keys, oldest first", 0, o.list),
		o.command("revoke ID", "End a key on every replica", 1, o.revoke),
	)
	return cmd
}

func (o *keysOptions) command(use, short string, operands int, run func(*cobra.Command, keyClient, []string) error) *cobra.Command {
	cmd := operatorCommand(&o.remote, use, short, operands, newKeyClient, run)
	addJSONFlag(cmd, &o.asJSON)
	return cmd
}

// create prints the secret alone on standard output, for a script to take.
func (o *keysOptions) create(cmd *cobra.Command, client keyClient, args []string) error {
	role := toolgatev1.Role(toolgatev1.Role_value["ROLE_"+strings.TrimPrefix(strings.ToUpper(o.role), "ROLE_")])
	if role == toolgatev1.Role_ROLE_UNSPECIFIED {
		return fmt.Errorf("--role is agent, reviewer or admin, not %q", o.role)
	}
	made, err := ask(cmd, &o.remote, client.CreateKey, &toolgatev1.CreateKeyRequest{Name: args[0], Role: role, Policy: o.policy})
	if err != nil {
		return err
	}
	// The secret cannot be had again, so no other call comes before it is printed.
	defer o.warnOfMissingPolicy(cmd, client.policies, made.GetKey().GetPolicy())
	if o.asJSON {
		return printMessage(cmd.OutOrStdout(), made)
	}
	printLine(cmd.ErrOrStderr(), "Made the %s key %s. Its secret is shown only this once.", roleName(role), made.GetKey().GetKeyId())
	_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Safe(made.GetSecret()))
	return err
}

func (o *keysOptions) warnOfMissingPolicy(cmd *cobra.Command, client policyClient, name string) {
	if name == "" {
		return
	}
	if listed, err := ask(cmd, &o.remote, client.ListPolicies, new(toolgatev1.ListPoliciesRequest)); err == nil && !hasPolicy(listed, name) {
		printLine(cmd.ErrOrStderr(), "warning: there is no policy named %q, so this key's calls are denied until there is", name)
	}
}

func (o *keysOptions) list(cmd *cobra.Command, client keyClient, _ []string) error {
	var all []*toolgatev1.Key
	request := new(toolgatev1.ListKeysRequest)
	_, err := askPages(cmd, &o.remote, client.ListKeys, request, paging{size: &request.PageSize, token: &request.PageToken},
		func(page *toolgatev1.ListKeysResponse) (int, error) {
			all = append(all, page.GetKeys()...)
			return len(page.GetKeys()), nil
		})
	if err != nil {
		return err
	}
	return o.print(cmd.OutOrStdout(), all...)
}

func (o *keysOptions) revoke(cmd *cobra.Command, client keyClient, args []string) error {
	revoked, err := ask(cmd, &o.remote, client.RevokeKey, &toolgatev1.RevokeKeyRequest{KeyId: args[0]})
	if err != nil {
		return err
	}
	return o.print(cmd.OutOrStdout(), revoked.GetKey())
}

func (o *keysOptions) print(out io.Writer, keys ...*toolgatev1.Key) error {
	if o.asJSON {
		return printMessages(out, keys)
	}
	rows := [][]string{{"ID", "NAME", "ROLE", "POLICY", "CREATED", "REVOKED"}}
	for _, key := range keys {
		rows = append(rows, []string{key.GetKeyId(), key.GetName(), roleName(key.GetRole()), key.GetPolicy(), timeText(key.GetCreatedAt()), timeText(key.GetRevokedAt())})
	}
	return printTable(out, rows)
}

func roleName(role toolgatev1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}
