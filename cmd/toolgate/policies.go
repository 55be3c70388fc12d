package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

type policyClient = toolgatev1.PolicyServiceClient

// anyVersion is the value of --expected-version when it is not given.
const anyVersion = -1

type policiesOptions struct {
	remote      remote
	asJSON      bool
	expected    int64
	as, comment string
}

func policiesCommand() *cobra.Command {
	var o policiesOptions
	const many = 1 << 30
	apply := o.change("apply FILE|FOLDER...", "Store policies, once all of them load and pass their tests", 1, many, o.apply)
	apply.Example = "  toolgate policies apply policies/\n  toolgate policies apply support.yaml --expected-version 4 --comment 'raise the cap'"
	apply.Flags().StringVarP(&o.comment, "comment", "m", "", "what the change is, as `text` for the history")
	diff := o.command("diff FILE|FOLDER/... | NAME [FROM [TO]]", "Show what applying files would change, or what changed between versions", 1, many, o.diff)
	diff.Example = "  toolgate policies diff support.yaml\n  toolgate policies diff support       # its last change\n  toolgate policies diff support 2 5"
	for _, cmd := range []*cobra.Command{apply, diff} {
		cmd.Flags().StringVar(&o.as, "as", "", "the policy's `name`, in place of the file's")
	}
	cmd := &cobra.Command{
		Use:        "policies",
		SuggestFor: []string{"policy"},
		Short:      "Read and change a server's policies, with the key in " + operatorKeyVariable,
		Args:       onlySubcommands,
		RunE:       func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		o.command("list", "List the policies in force", 0, 0, o.list),
		o.command("get [NAME [VERSION]]", "Print a policy as it was written; with no name, the default one", 0, 2, o.get),
		o.command("history NAME", "List a policy's versions, newest first", 1, 1, o.history),
		apply, diff,
		o.change("shadow NAME on|off", "Switch shadow mode, in which a policy blocks nothing", 2, 2, o.shadow),
		o.change("autonomy NAME tight|balanced|permissive", "Set a policy's autonomy; if there is no such policy, make it", 2, 2, o.autonomy),
		o.change("rollback NAME [VERSION]", "Go back to a version, by default the one before the latest", 1, 2, o.rollback),
		o.change("delete NAME", "Take a policy out of force; a rollback brings it back", 1, 1, o.delete),
	)
	return cmd
}

type policiesRun = func(*cobra.Command, policyClient, []string) error

func (o *policiesOptions) command(use, short string, fewest, most int, run policiesRun) *cobra.Command {
	cmd := operatorCommand(&o.remote, use, short, anyOperands, toolgatev1.NewPolicyServiceClient, run)
	cmd.Args = operandsBetween(fewest, most)
	addJSONFlag(cmd, &o.asJSON)
	return cmd
}

func (o *policiesOptions) change(use, short string, fewest, most int, run policiesRun) *cobra.Command {
	cmd := o.command(use, short, fewest, most, run)
	cmd.Flags().Int64Var(&o.expected, "expected-version", anyVersion, "refuse the change unless the policy is at this `version`; 0 if it must be new")
	cmd.Flags().Lookup("expected-version").DefValue = "0" // Help then shows no default.
	return cmd
}

func (o *policiesOptions) expectedVersion() *int64 {
	if o.expected == anyVersion {
		return nil
	}
	return &o.expected
}

// versionAt reads an operand that may be left out, and is then 0.
func versionAt(args []string, i int) (int64, error) {
	if i >= len(args) {
		return 0, nil
	}
	version, err := strconv.ParseInt(strings.TrimPrefix(strings.ToLower(args[i]), "v"), 10, 64)
	if err != nil || version < 1 {
		return 0, fmt.Errorf("a version is a number from 1, not %q: `toolgate policies history` lists them", args[i])
	}
	return version, nil
}

func (o *policiesOptions) list(cmd *cobra.Command, client policyClient, _ []string) error {
	listed, err := ask(cmd, &o.remote, client.ListPolicies, new(toolgatev1.ListPoliciesRequest))
	if err != nil {
		return err
	}
	if o.asJSON {
		return printMessages(cmd.OutOrStdout(), listed.GetPolicies())
	}
	defer noteMissingDefault(cmd.ErrOrStderr(), listed)
	return printPolicies(cmd.OutOrStdout(), listed.GetPolicies())
}

func (o *policiesOptions) get(cmd *cobra.Command, client policyClient, args []string) (err error) {
	request := new(toolgatev1.GetPolicyRequest)
	if len(args) > 0 {
		request.Name = args[0]
	}
	if request.Version, err = versionAt(args, 1); err != nil {
		return err
	}
	got, err := ask(cmd, &o.remote, client.GetPolicy, request)
	switch policy := got.GetPolicy(); {
	case err != nil:
		return err
	case o.asJSON:
		return printMessage(cmd.OutOrStdout(), policy)
	case policy.GetDeleted():
		return fmt.Errorf("version %d of %q is its deletion, and has no text", policy.GetVersion(), policy.GetName())
	default:
		return printDocument(cmd.OutOrStdout(), policy.GetDocument())
	}
}

func (o *policiesOptions) history(cmd *cobra.Command, client policyClient, args []string) error {
	var versions []*toolgatev1.Policy
	request := &toolgatev1.ListPolicyVersionsRequest{Name: args[0]}
	_, err := askPages(cmd, &o.remote, client.ListPolicyVersions, request, paging{size: &request.PageSize, token: &request.PageToken},
		func(page *toolgatev1.ListPolicyVersionsResponse) (int, error) {
			versions = append(versions, page.GetVersions()...)
			return len(page.GetVersions()), nil
		})
	if err != nil {
		return err
	}
	if o.asJSON {
		return printMessages(cmd.OutOrStdout(), versions)
	}
	return printHistory(cmd.OutOrStdout(), versions)
}

func (o *policiesOptions) shadow(cmd *cobra.Command, client policyClient, args []string) error {
	on, known := map[string]bool{"on": true, "true": true, "off": false, "false": false}[strings.ToLower(args[1])]
	if !known {
		return fmt.Errorf("shadow mode is on or off, not %q", args[1])
	}
	// The server would make a policy of a misspelt name, and leave the one that was meant as it is.
	if _, err := ask(cmd, &o.remote, client.GetPolicy, &toolgatev1.GetPolicyRequest{Name: args[0]}); err != nil {
		return err
	}
	return o.configure(cmd, client, &toolgatev1.ConfigurePolicyRequest{Name: args[0], ShadowMode: &on})
}

func (o *policiesOptions) autonomy(cmd *cobra.Command, client policyClient, args []string) error {
	return o.configure(cmd, client, &toolgatev1.ConfigurePolicyRequest{Name: args[0], Autonomy: args[1]})
}

func (o *policiesOptions) configure(cmd *cobra.Command, client policyClient, request *toolgatev1.ConfigurePolicyRequest) error {
	request.ExpectedVersion = o.expectedVersion()
	return o.store(cmd, client, func() (stored, error) { return ask(cmd, &o.remote, client.ConfigurePolicy, request) })
}

func (o *policiesOptions) rollback(cmd *cobra.Command, client policyClient, args []string) error {
	version, err := versionAt(args, 1)
	if err != nil {
		return err
	}
	request := &toolgatev1.RollbackPolicyRequest{Name: args[0], Version: version, ExpectedVersion: o.expectedVersion()}
	return o.store(cmd, client, func() (stored, error) { return ask(cmd, &o.remote, client.RollbackPolicy, request) })
}

func (o *policiesOptions) delete(cmd *cobra.Command, client policyClient, args []string) error {
	if _, err := ask(cmd, &o.remote, client.DeletePolicy, &toolgatev1.DeletePolicyRequest{Name: args[0], ExpectedVersion: o.expectedVersion()}); err != nil {
		return err
	}
	if o.asJSON {
		return printMessage(cmd.OutOrStdout(), &toolgatev1.Policy{Name: args[0], Deleted: true})
	}
	printLine(cmd.OutOrStdout(), "%s: deleted, so its calls are denied; `toolgate policies rollback` brings it back", args[0])
	return nil
}

// stored is the answer to a change.
type stored interface{ GetPolicy() *toolgatev1.Policy }

// store makes changes in order, up to the first that fails, and says what each has put in force.
func (o *policiesOptions) store(cmd *cobra.Command, client policyClient, changes ...func() (stored, error)) error {
	before, err := ask(cmd, &o.remote, client.ListPolicies, new(toolgatev1.ListPoliciesRequest))
	if err != nil {
		return err
	}
	for _, change := range changes {
		changed, err := change()
		if err != nil {
			return err
		}
		policy := changed.GetPolicy()
		if !o.asJSON {
			printChange(cmd.OutOrStdout(), before.GetPolicies(), policy)
		} else if err := printMessage(cmd.OutOrStdout(), policy); err != nil {
			return err
		}
		warnOfOpenings(cmd.ErrOrStderr(), policy)
		if len(changes) == 1 {
			noteNewName(cmd.ErrOrStderr(), before, policy)
		}
		before.Policies = append(before.Policies, policy)
	}
	noteMissingDefault(cmd.ErrOrStderr(), before)
	return nil
}
