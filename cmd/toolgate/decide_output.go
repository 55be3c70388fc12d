package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// decisionPrinter prints decisions and keeps their tally.
type decisionPrinter struct {
	out             *bufio.Writer
	asJSON, explain bool

	verdicts                 map[toolgatev1.Verdict]int
	calls, stopped, badLines int
	line                     []byte
}

// verdictName spells a verdict as a policy does.
func verdictName(verdict toolgatev1.Verdict) string {
	return strings.ToLower(strings.TrimPrefix(verdict.String(), "VERDICT_"))
}

func (p *decisionPrinter) print(calls []call) error {
	if p.verdicts == nil {
		p.verdicts = map[toolgatev1.Verdict]int{}
	}
	for i := range calls {
		c := &calls[i]
		p.calls++
		p.verdicts[c.response.GetVerdict()]++
		if !c.response.GetAllowed() {
			p.stopped++
		}
		if !p.asJSON {
			p.printText(c)
		} else if err := p.printJSON(c); err != nil {
			return err
		}
	}
	return p.out.Flush()
}

func (p *decisionPrinter) printText(c *call) {
	response, tool := c.response, pipeline.Clip(c.request.Tool)
	if c.line > 0 {
		printLine(p.out, "%d: %s %s: %s", c.line, verdictName(response.GetVerdict()), tool, response.GetReason())
	} else {
		printLine(p.out, "%s %s: %s", verdictName(response.GetVerdict()), tool, response.GetReason())
		for _, detail := range [][2]string{
			{"reason code", response.GetReasonCode()},
			{"rule", response.GetRuleLabel()},
			{"risk factors", strings.Join(response.GetRiskFactors(), ", ")},
			{"policy", strings.TrimSpace(response.GetPolicy() + " " + response.GetPolicyVersion())},
			{"arguments", response.GetSanitizedArgumentsJson()},
			{"approval id", response.GetApprovalId()},
			{"tool error", response.GetError().GetMessage()},
		} {
			if detail[1] != "" {
				printLine(p.out, "  %-13s %s", detail[0], detail[1])
			}
		}
	}
	for _, step := range c.steps {
		if step.Kind == "" {
			printLine(p.out, "  rule %q (priority %d, %s): %s", step.Rule.Label, step.Rule.Priority, step.Rule.Verdict, outcome(step.Outcome, step.Detail))
		} else {
			printLine(p.out, "  %s %q (%s): %s", step.Kind, step.Rule.Label, step.Rule.Verdict, outcome(step.Outcome, step.Detail))
		}
		for _, clause := range step.Clauses {
			printLine(p.out, "    %s: %s", clause.Clause, outcome(clause.Outcome, clause.Detail))
		}
	}
}

func outcome(word, detail string) string {
	if word = strings.ReplaceAll(word, "_", " "); detail == "" {
		return word
	}
	return word + " (" + detail + ")"
}

// printJSON prints the API's own JSON, with the command's fields added at its end.
func (p *decisionPrinter) printJSON(c *call) error {
	line := wire.AppendResponse(p.line[:0], c.response)
	line = line[:len(line)-len("}")]
	line, _ = jsontext.AppendQuote(append(line, `,"toolName":`...), pipeline.Clip(c.request.Tool))
	if c.line > 0 {
		line = strconv.AppendInt(append(line, `,"line":`...), int64(c.line), 10)
	}
	if p.explain {
		steps, err := json.Marshal(append([]engine.Step{}, c.steps...))
		if err != nil {
			return err
		}
		line = append(append(line, `,"steps":`...), steps...)
	}
	line = append(line, "}\n"...)
	p.line = line
	_, err := p.out.Write(p.line)
	return err
}

// printBadLine keeps JSON output at one object for each line of input.
func (p *decisionPrinter) printBadLine(number int, fault error) error {
	if p.badLines++; !p.asJSON {
		return nil
	}
	if err := printJSON(p.out, map[string]any{"allowed": false, "line": number, "badLine": fault.Error()}); err != nil {
		return err
	}
	return p.out.Flush()
}

func (p *decisionPrinter) printSummary(out io.Writer) {
	if p.asJSON {
		return
	}
	parts := []string{count(p.calls, "call")}
	for _, verdict := range slices.Sorted(maps.Keys(p.verdicts)) {
		parts = append(parts, fmt.Sprintf("%d %s", p.verdicts[verdict], verdictName(verdict)))
	}
	if p.badLines > 0 {
		parts = append(parts, count(p.badLines, "bad line"))
	}
	printLine(out, "%s", strings.Join(parts, ", "))
}

// status is 0 only if every call may run exactly as it was given.
func (p *decisionPrinter) status() exitStatus {
	switch {
	case p.badLines > 0:
		return exitFailed
	case p.stopped > 0:
		return exitRefused
	default:
		return 0
	}
}
