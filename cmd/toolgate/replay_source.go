package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/replay"
	"github.com/toolgate/toolgate/server/wire"
)

// pastCalls is where replay and init --from-events find their calls: in a file, or on a server.
type pastCalls struct {
	replay.Source
	remote      remote
	file, since string
	badLines    int
}

func (p *pastCalls) addFlags(cmd *cobra.Command, policyUsage string) {
	flags := cmd.Flags()
	flags.StringVar(&p.file, "calls", "", "read this `file` of calls, decision log or export in place of a server's events; - is standard input")
	flags.StringVar(&p.since, "since", "", "only calls from this `time` on: a date, an RFC 3339 time, or an age such as 2h or 7d")
	flags.StringVar(&p.Policy, "policy-name", "", policyUsage)
	p.remote.addFlags(cmd)
}

func (p *pastCalls) validate(cmd *cobra.Command) (err error) {
	if cmd.Flags().Changed("calls") && cmd.Flags().Changed("server") {
		return errors.New("give either --calls FILE or --server ADDRESS")
	}
	if cmd.Flags().Changed("server") {
		p.file = "" // A flag outranks a variable.
	}
	if p.since != "" {
		p.Since, err = parseMoment("--since", p.since)
	}
	return err
}

func (p *pastCalls) wireSince() *timestamppb.Timestamp {
	if p.Since.IsZero() {
		return nil
	}
	return timestamppb.New(p.Since)
}

// pastLine is a call, a mark of lost decisions, or a fault.
type pastLine struct {
	replay.Call
	lost  int64
	fault error
}

// readFile hands add each call of the file that passes the filters. A bad line is reported, and the rest go on.
func (p *pastCalls) readFile(cmd *cobra.Command, add func(*replay.Call)) error {
	const maxReported = 20
	file, err := openCalls(cmd, p.file)
	if err != nil {
		return err
	}
	progress := newProgress(cmd.ErrOrStderr())
	parse := func(number int, text []byte, line *pastLine) { line.Line, line.fault = number, line.read(text) }
	err = readLines(cmd.Context(), file, parse, func(lines []pastLine) error {
		for i := range lines {
			switch line := &lines[i]; {
			case line.fault != nil:
				if p.badLines++; p.badLines <= maxReported {
					printLine(cmd.ErrOrStderr(), "toolgate: %s:%d: %v", file.name, line.Line, line.fault)
				}
			case line.lost > 0:
				if line.Time.IsZero() || !line.Time.Before(p.Since) {
					p.Lost += line.lost
				}
			case line.Time.IsZero() && !p.Since.IsZero():
				return fmt.Errorf("%s:%d: --since needs a time on each line, and this one has none", file.name, line.Line)
			case p.Admits(&line.Call):
				add(&line.Call)
			}
		}
		progress.show(p.Read)
		return nil
	})
	if p.badLines > 0 {
		printLine(cmd.ErrOrStderr(), "toolgate: left out %s", count(p.badLines, "bad line"))
	}
	return err
}

func (l *pastLine) read(text []byte) error {
	var request pipeline.Request
	var record wire.Record
	err := readCall(text, &request, &record)
	if errors.Is(err, errNoToolName) && strings.EqualFold(record.Type, "loss") {
		if l.lost, err = strconv.ParseInt(record.Lost, 10, 48); err != nil || l.lost <= 0 {
			err = errors.New("a line of type loss needs a whole number above 0 in lost")
		}
	}
	if err != nil {
		return err
	}
	l.Call.Call, l.Policy, l.AgentID, l.RunID, l.CostCents = request.Call, request.Policy, request.AgentID, request.RunID, request.CostCents
	l.KeyID, l.DecisionID, l.ReasonCode, l.RuleLabel, l.ApprovalID = record.KeyID, record.DecisionID, record.ReasonCode, record.RuleLabel, record.ApprovalID
	if l.Hidden.Masked, err = readFlag("arguments_masked", record.Masked); err != nil {
		return err
	}
	if l.Hidden.Cut, err = readFlag("arguments_truncated", record.Cut); err != nil {
		return err
	}
	if l.Time, err = readTime(record.Time); err != nil {
		return err
	}
	for _, name := range [...]string{record.Verdict, record.ShadowVerdict} {
		if name == "" || name == toolgatev1.Verdict_VERDICT_UNSPECIFIED.String() {
			continue
		}
		if l.Verdict, l.Answered = readVerdict(name); !l.Answered {
			return fmt.Errorf("%q is no verdict: write allow, audit, deny, sanitize or pending_approval", pipeline.Clip(name))
		}
	}
	return nil
}

// parseStamp reads RFC 3339, also as databases and log tools write it: with a space for the T, or a short offset.
func parseStamp(text string) (at time.Time, err error) {
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07"} {
		if at, err = time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			break
		}
	}
	return at, err
}

func readFlag(name, text string) (bool, error) {
	if text != "" && text != "true" && text != "false" {
		return false, errors.New(name + " must be true or false")
	}
	return text == "true", nil
}

// readVerdict takes the spelling of a policy or of the API.
func readVerdict(name string) (_ engine.Verdict, known bool) {
	name = strings.TrimPrefix(strings.ToLower(name), "verdict_")
	for verdict := range engine.Allow + 1 {
		if name == verdict.String() {
			return verdict, true
		}
	}
	return engine.Deny, false
}

// readServer is readFile for the events that a server has stored.
func (p *pastCalls) readServer(cmd *cobra.Command, add func(*replay.Call)) error {
	conn, err := p.remote.dialOperator()
	if err != nil {
		return err
	}
	defer conn.Close()
	stored, progress := eventsOptions{remote: p.remote, asJSON: true}, newProgress(cmd.ErrOrStderr())
	stored.filter.Since = p.wireSince()
	return stored.eachPastPage(cmd, toolgatev1.NewEventServiceClient(conn), func(page []*toolgatev1.Event) error {
		var call replay.Call
		for _, message := range page {
			if call.SetEvent(new(events.FromMessage(message))); p.Admits(&call) {
				add(&call)
			}
		}
		progress.show(p.Read)
		return nil
	})
}

// nothingFound explains why no call was found, given the events that each policy has.
func (p *pastCalls) nothingFound(byPolicy map[string]int64) error {
	where, when := cmp.Or(p.file, p.remote.address), ""
	if where == "-" {
		where = "standard input"
	}
	advice := "send it some calls first, or give --calls FILE"
	if !p.Since.IsZero() {
		when, advice = " since "+p.Since.Format(time.RFC3339), "try an earlier --since"
	}
	switch {
	case p.Policy != "" && len(byPolicy) > 0:
		return fmt.Errorf("%s has no events of the policy %q%s, but has some of %s: choose one with --policy-name", where, p.Policy, when, listPolicies(byPolicy))
	case p.file == "" && p.Policy != "": // It may have some that were denied for want of a policy.
		return fmt.Errorf("%s has no events of the policy %q%s: %s", where, p.Policy, when, advice)
	case p.file == "":
		return fmt.Errorf("%s has no events%s: %s", where, when, advice)
	case p.Policy != "":
		return fmt.Errorf("%s has no calls that name the policy %q%s", where, p.Policy, when)
	case p.badLines > 0:
		return fmt.Errorf("%s has no calls%s that can be read: see the faults above", where, when)
	default:
		return fmt.Errorf("%s has no calls%s", where, when)
	}
}

func listPolicies(byPolicy map[string]int64) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(byPolicy)) {
		parts = append(parts, fmt.Sprintf("%q (%d)", name, byPolicy[name]))
	}
	return strings.Join(parts, ", ")
}

// progress tells of a long run, a line at a time.
type progress struct {
	out  io.Writer
	last time.Time
}

func newProgress(out io.Writer) *progress { return &progress{out, time.Now()} }

func (p *progress) show(done int64) {
	if time.Since(p.last) >= time.Second {
		printLine(p.out, "%s read so far", count(int(done), "call"))
		p.last = time.Now()
	}
}
