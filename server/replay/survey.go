package replay

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

const (
	// maxTools bounds a draft. The calls of further tools are only counted.
	maxTools = 5000
	// sampleSearch is how many calls of a tool are looked at for one that can be a test.
	sampleSearch   = 200
	maxSampleBytes = 300
)

// Survey gathers what a draft policy needs to know of past calls.
type Survey struct {
	tools map[string]*tool
	// calls leaves out advertised tools. leftOut is the calls and advertisements of the tools past maxTools.
	calls, leftOut int64
	holds          holds
	// unfit stops a call that must not go into a test: the presets would deny it, or it has personal data.
	unfit *engine.Policy
}

// tool is what was seen of one tool.
type tool struct {
	name string
	// verdicts counts its calls by the policy's verdict. One with none counts as allowed.
	verdicts [engine.Allow + 1]int64
	calls    int64
	// advertised counts the times that it was offered to a model and not denied.
	advertised int64
	// sample is the arguments of a call that passed, if any is fit to be a test.
	sample string
	// takesScripts is set if a call had what looks like a command line.
	takesScripts bool
}

// NewSurvey returns an empty Survey.
func NewSurvey() *Survey {
	return &Survey{tools: map[string]*tool{}, unfit: builtIn(`{"autonomy": "tight", "rules": [
		{"args_match": {"clauses": [{"path": "$", "op": "detect", "value": "pii"}]}, "verdict": "deny"}]}`)}
}

func builtIn(text string) *engine.Policy {
	policy, err := engine.Load("built-in", []byte(text))
	if err != nil {
		panic(err)
	}
	return policy
}

// Tools is the number of tools seen.
func (s *Survey) Tools() int { return len(s.tools) }

// Add takes the next call. Bad calls and the retries of a hold say nothing of a tool.
func (s *Survey) Add(c *Call) {
	verdict, standing := c.before()
	if _, repeats := s.holds.firstOf(c); repeats || standing == refused {
		return
	}
	s.holds.noteFirst(c, outcome{})
	switch {
	case !c.Answered:
		verdict = engine.Allow
	case standing == unknown && c.RuleLabel != "": // A rule or a budget needed the store.
		verdict = engine.PendingApproval
	case standing == unknown && c.ReasonCode == pipeline.CodeUnknownPolicy: // Nobody has judged it.
		verdict = engine.Allow
	}
	if c.Surface == engine.Inbound && !verdict.Passes() {
		return
	}
	t := s.tool(c.Tool)
	switch {
	case t == nil:
	case c.Surface == engine.Inbound:
		t.advertised++
	default:
		s.calls++
		t.calls++
		if t.verdicts[verdict]++; t.calls <= sampleSearch {
			s.study(t, c, verdict)
		}
	}
}

func (s *Survey) tool(name string) *tool {
	t := s.tools[name]
	switch {
	case t != nil:
	case s.unfit.Decide(engine.Call{Tool: name}).ReasonCode == engine.CodeInvalidToolName:
	case len(s.tools) == maxTools:
		s.leftOut++
	default:
		t = &tool{name: strings.Clone(name)}
		s.tools[t.name] = t
	}
	return t
}

func (s *Survey) study(t *tool, c *Call, verdict engine.Verdict) {
	t.takesScripts = t.takesScripts || commandLine().MatchString(c.Arguments)
	if t.sample != "" || !verdict.Passes() || c.Hidden != (engine.Hidden{}) || len(c.Arguments) > maxSampleBytes {
		return
	}
	var arguments map[string]any
	if json.Unmarshal([]byte(c.Arguments), &arguments) != nil || len(arguments) == 0 || mayBePersonal(arguments) {
		return
	}
	if d := s.unfit.Decide(c.Call); d.Verdict.Passes() && engine.Mask(c.Call) == c.Arguments {
		t.sample = strings.Clone(c.Arguments)
	}
}

// The detectors know only formats. These also go by what a key is called, and by the look of a phone number or of prose.
var (
	personalKey = lazyRegexp(`(?i)name|user|customer|patient|person|passenger|owner|author|login|mail|phone|mobile|addr|street|city|zip|postal|` +
		`birth|dob|passport|licen[cs]e|iban|account|card|payment|salary|recipient|^(to|cc|bcc|from|ip|lat|lon|lng)$|` +
		`body|text|message|content|subject|summary|thought|note|comment|description|reason|prompt|query`)
	personalValue = lazyRegexp(`\[redacted:|@|[0-9]([ ().-]{0,2}[0-9]){8}|\p{Lu}\p{Ll}+ \p{Lu}\p{Ll}|(?i:[/\\](home|users)[/\\])`)
	commandLine   = lazyRegexp(`(?i)"(command|cmd|script)"\s*:\s*(\[|"[^" ]+ )`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func mayBePersonal(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if personalKey().MatchString(key) || mayBePersonal(key) || mayBePersonal(member) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, mayBePersonal)
	case string:
		return personalValue().MatchString(value)
	case float64:
		return value >= 1e8 // It may be a phone or an account number.
	}
	return false
}
