package replay

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/pipeline"
)

const (
	// minSpanForRate is the least time from which a day's holds are worked out.
	minSpanForRate = time.Hour

	maxExamples     = 3
	maxExampleBytes = 4 << 10
	// maxGroupsWithExamples keeps a report within one message, however many rules there are.
	maxGroupsWithExamples = 200
	// exampleSearch is how many calls of a group are looked at for examples that differ.
	exampleSearch = 1000
)

// tally is the report so far.
type tally struct {
	policy                                          *engine.Policy
	calls, unchanged, retries, holds, holdsNotExact int64
	first, last                                     time.Time
	groups                                          map[groupKey]*group
}

type groupKey struct {
	label, code        string
	before, after      engine.Verdict
	surface            engine.Surface
	compared, notExact bool
}

type group struct {
	calls        int64
	keepExamples bool
	examples     []*toolgatev1.ReplayExample
}

func (t *tally) see(c *Call) {
	if t.calls++; c.Time.IsZero() {
		return
	}
	if c.Time.After(t.last) {
		t.last = c.Time
	}
	if t.first.IsZero() || c.Time.Before(t.first) {
		t.first = c.Time
	}
}

func (t *tally) count(c *Call, before engine.Verdict, compared bool, after outcome) {
	if compared && before == after.verdict && after.doubter == "" {
		t.unchanged++
		return
	}
	key := groupKey{after.label, after.code, before, after.verdict, c.Surface, compared, after.doubter != ""}
	if key.notExact {
		key.label, key.code = after.doubter, ""
	}
	g := t.groups[key]
	if g == nil {
		g = &group{keepExamples: len(t.groups) < maxGroupsWithExamples}
		t.groups[key] = g
	}
	if g.calls++; g.keepExamples && len(g.examples) < maxExamples && g.calls <= exampleSearch {
		g.addExample(c, t.policy)
	}
}

func (g *group) addExample(c *Call, policy *engine.Policy) {
	arguments := c.Arguments
	if c.Surface == engine.Inbound {
		arguments = ""
	} else if c.Hidden == (engine.Hidden{}) || len(arguments) > maxExampleBytes { // A calls file is not masked.
		arguments, _ = policy.MaskCut(c.Call, maxExampleBytes)
	}
	tool := events.MaskName(c.Tool)
	if !slices.ContainsFunc(g.examples, func(e *toolgatev1.ReplayExample) bool {
		return e.GetToolName() == tool && e.GetArgumentsJson() == arguments
	}) {
		g.examples = append(g.examples, &toolgatev1.ReplayExample{
			DecisionId: keep(pipeline.Clip(c.DecisionID)), RunId: keep(events.MaskName(c.RunID)), Line: int64(c.Line),
			ToolName: keep(tool), ArgumentsJson: keep(arguments),
		})
	}
}

// keep copies a string of a call into a form that a message can carry.
func keep(text string) string { return strings.Clone(strings.ToValidUTF8(text, "\uFFFD")) }

// Report sums up the calls so far, which came from source.
func (r *Replay) Report(source *Source) *toolgatev1.ReplayReport {
	t := &r.tally
	report := &toolgatev1.ReplayReport{
		Calls: t.calls, Unchanged: t.unchanged, Retries: t.retries, Holds: t.holds, HoldsNotExact: t.holdsNotExact,
		Lost: source.Lost, EventsByPolicy: source.ByPolicy(),
	}
	if !t.first.IsZero() {
		report.FirstTime, report.LastTime = timestamppb.New(t.first), timestamppb.New(t.last)
	}
	if span := t.last.Sub(t.first); span >= minSpanForRate {
		report.HoldsPerDay = new(float64(t.holds) * 24 / span.Hours())
	}
	for key, g := range t.groups {
		message := &toolgatev1.ReplayGroup{
			RuleLabel: key.label, ReasonCode: key.code, After: events.WireVerdicts[key.after], Surface: toolgatev1.Surface_SURFACE_RESPONSE,
			Calls: g.calls, NotExact: key.notExact, Examples: g.examples,
		}
		if key.surface == engine.Inbound {
			message.Surface = toolgatev1.Surface_SURFACE_INBOUND
		}
		if key.compared {
			message.Before = events.WireVerdicts[key.before]
		}
		switch {
		case key.notExact:
			report.NotExact += g.calls
		case key.compared:
			report.Changed += g.calls
		default:
			report.NotCompared += g.calls
		}
		report.Groups = append(report.Groups, message)
	}
	slices.SortFunc(report.Groups, func(a, b *toolgatev1.ReplayGroup) int {
		return cmp.Or(cmp.Compare(b.GetCalls(), a.GetCalls()), cmp.Compare(a.GetRuleLabel(), b.GetRuleLabel()),
			cmp.Compare(a.GetBefore(), b.GetBefore()), cmp.Compare(a.GetAfter(), b.GetAfter()),
			cmp.Compare(a.GetReasonCode(), b.GetReasonCode()), cmp.Compare(a.GetSurface(), b.GetSurface()))
	})
	return report
}
