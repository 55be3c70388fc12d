package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/policies"
)

// localPolicy is a file that loads, under the name that it would be stored by.
type localPolicy struct {
	path, name, document string
	policy               *engine.Policy
}

// readLocal loads the files that the paths name. Its error joins those of all files.
func (o *policiesOptions) readLocal(paths []string) (found []localPolicy, _ error) {
	var failures []error
	holders := map[string]string{}
	for _, path := range paths {
		members, err := policyFilesIn(path)
		failures = append(failures, err)
		for _, member := range members {
			local, err := o.readOne(member)
			if first, taken := holders[local.name]; err == nil && taken {
				err = &policies.NameClashError{Name: local.name, First: first, Second: member}
			} else if err == nil {
				holders[local.name], found = member, append(found, local)
			}
			failures = append(failures, err)
		}
		if (len(paths) > 1 || len(members) > 1) && (o.as != "" || o.expectedVersion() != nil) {
			return nil, errors.New("--as and --expected-version are about one policy: name one file")
		}
	}
	return found, errors.Join(failures...)
}

// readOne reads the file once, as it may be a pipe.
func (o *policiesOptions) readOne(path string) (localPolicy, error) {
	text, err := policies.ReadFile(path)
	if err != nil {
		return localPolicy{}, err
	}
	policy, err := engine.Load(path, text)
	if err == nil && o.as != "" {
		policy, err = engine.LoadNamed(o.as, text)
	}
	if err != nil {
		return localPolicy{}, err
	}
	return localPolicy{path: path, name: cmp.Or(o.as, policy.Name()), document: policies.Document(text), policy: policy}, nil
}

func (o *policiesOptions) apply(cmd *cobra.Command, client policyClient, paths []string) error {
	found, err := o.readLocal(paths)
	var changes []func() (stored, error)
	for _, local := range found {
		if problems, _ := policies.Verify(local.path, local.name, local.policy); len(problems) > 0 {
			err = errors.Join(err, problems)
		}
		request := &toolgatev1.PutPolicyRequest{Name: local.name, Document: local.document, Comment: o.comment, ExpectedVersion: o.expectedVersion()}
		changes = append(changes, func() (stored, error) { return ask(cmd, &o.remote, client.PutPolicy, request) })
	}
	if err != nil {
		return errors.Join(err, errors.New("nothing was applied"))
	}
	return o.store(cmd, client, changes...)
}

// isPath tells a file or folder from a policy's name.
func isPath(operand string) bool {
	return operand == "." || filepath.Base(operand) != operand || policies.HasExtension(operand)
}

func (o *policiesOptions) diff(cmd *cobra.Command, client policyClient, args []string) error {
	requests, err := o.diffRequests(args)
	if err != nil {
		return err
	}
	for _, request := range requests {
		compared, err := ask(cmd, &o.remote, client.DiffPolicy, request)
		switch {
		case err != nil:
		case o.asJSON:
			err = printJSON(cmd.OutOrStdout(), map[string]string{"name": request.GetName(), "diff": compared.GetDiff()})
		case compared.GetDiff() == "":
			printLine(cmd.ErrOrStderr(), "%s: no difference", request.GetName())
		default:
			for line := range strings.Lines(compared.GetDiff()) {
				printLine(cmd.OutOrStdout(), "%s", strings.TrimSuffix(line, "\n"))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *policiesOptions) diffRequests(args []string) (requests []*toolgatev1.DiffPolicyRequest, _ error) {
	if isPath(args[0]) || o.as != "" {
		found, err := o.readLocal(args)
		for _, local := range found {
			requests = append(requests, &toolgatev1.DiffPolicyRequest{Name: local.name, Document: local.document})
		}
		return requests, err
	}
	if len(args) > 3 {
		return nil, fmt.Errorf("a policy's name takes two versions at most; if %q is a folder, end it with a slash", args[0])
	}
	from, fromErr := versionAt(args, 1)
	to, toErr := versionAt(args, 2)
	return []*toolgatev1.DiffPolicyRequest{{Name: args[0], FromVersion: from, ToVersion: to}}, cmp.Or(fromErr, toErr)
}
