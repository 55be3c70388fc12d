package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/server/replay"
)

// draftPolicy is init --from-events.
func draftPolicy(cmd *cobra.Command, past *pastCalls, output string) error {
	if err := errors.Join(past.validate(cmd), checkOutput(output)); err != nil {
		return err
	}
	survey, read := replay.NewSurvey(), past.readServer
	if past.file != "" {
		read = past.readFile
	}
	if err := read(cmd, survey.Add); err != nil {
		return err
	}
	byPolicy := past.ByPolicy()
	if survey.Tools() == 0 {
		return past.nothingFound(byPolicy)
	}
	// Named after the policy that it would replace, the draft replays and applies with no flags.
	name := past.Policy
	if name == "" && len(byPolicy) > 1 {
		return errors.New("the calls are of several policies, " + listPolicies(byPolicy) + ": choose one with --policy-name")
	} else if name == "" && len(byPolicy) == 1 {
		name = slices.Collect(maps.Keys(byPolicy))[0]
	}
	draft, out := survey.Draft(name), cmd.OutOrStdout()
	if output == "-" {
		out = cmd.ErrOrStderr()
		if _, err := cmd.OutOrStdout().Write([]byte(draft.Text)); err != nil {
			return err
		}
	} else {
		if err := writeStarter(output, draft.Text); err != nil {
			return err
		}
		printLine(out, "Wrote an allow-list for %s to %s. Read it, then see what it changes with toolgate replay.", count(survey.Tools(), "tool"), output)
	}
	for _, note := range draft.Review {
		printLine(out, "  review: %s", note)
	}
	if past.badLines > 0 {
		return exitFailed
	}
	return nil
}
