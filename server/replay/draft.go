package replay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine"
)

// Draft is an allow-list made from past calls.
type Draft struct {
	// Text is the policy, in YAML.
	Text string
	// Review says, for each tool that needs a person's look, why. The text says it too.
	Review []string
}

// shellName finds the words by which tools that run commands are commonly named.
var shellName = lazyRegexp(`(?i)(^|[^a-z])(shell|bash|zsh|sh|terminal|exec|ssh|subprocess|(run|exec|execute)[._-]?(command|cmd|script)s?)($|[^a-z])`)

// drafter writes one draft.
type drafter struct {
	rules, tests       strings.Builder
	review             []string
	shellPreset        *engine.Policy
	sawShell, hasRules bool
}

// Draft writes a policy that allows what was seen to pass, and denies the rest. The name may be empty.
func (s *Survey) Draft(name string) Draft {
	d := drafter{shellPreset: builtIn(`{"presets": ["block_destructive_shell"]}`)}
	// A rule for a.b also matches a__b, so that one's own rule must come first.
	underscored := func(t *tool) int { return min(1, strings.Count(t.name, "__")) }
	for _, t := range slices.SortedFunc(maps.Values(s.tools), func(a, b *tool) int {
		return cmp.Or(underscored(b)-underscored(a), cmp.Compare(a.name, b.name))
	}) {
		d.add(t)
	}
	if s.leftOut > 0 {
		d.review = append(d.review, fmt.Sprintf("%d calls were to tools past the first %d, which stay denied", s.leftOut, maxTools))
	}

	var text strings.Builder
	fmt.Fprintf(&text, "# An allow-list drafted from %s. What was seen is not therefore safe: read each rule.\n\n", counted(s.calls, "call"))
	if name != "" {
		fmt.Fprintf(&text, "name: %s\n\n", yamlText(name))
	}
	text.WriteString("# A call that no rule matches is denied, so a new tool is off until you add it.\ndefault_verdict: deny\n\n" +
		"# Set this to true to see what would be stopped, without stopping it.\nshadow_mode: false\n\n")
	if d.sawShell {
		text.WriteString("# A shell tool was seen, so all the built-in rules run first: `toolgate presets` lists them.\nautonomy: tight\n\n")
	} else {
		text.WriteString("# Set this to tight to run the built-in rules first: `toolgate presets` lists them.\nautonomy: permissive\n\n")
	}
	unseen := "never.seen"
	for s.tools[unseen] != nil {
		unseen += "_before"
	}
	d.test(unseen, "", engine.Deny)
	if text.WriteString("rules:"); !d.hasRules {
		text.WriteString(" []")
	}
	text.WriteString(d.rules.String() + "\ntests:\n" + d.tests.String())
	return Draft{text.String(), d.review}
}

func (d *drafter) add(t *tool) {
	fmt.Fprintf(&d.rules, "\n  # %s: %s.\n", strconv.Quote(t.name), t.history())
	denies := func(arguments string) bool {
		return d.shellPreset.Decide(engine.Call{Tool: t.name, Arguments: arguments}).Verdict == engine.Deny
	}
	guarded := denies(`{"command": "rm -r x"}`)
	passed := t.verdicts[engine.Allow] + t.verdicts[engine.Audit]
	verdict := engine.Allow
	switch {
	case strings.Contains(t.name, "*"):
		d.flag(t, "has no rule and stays denied, since a glob would read the * in its name as any text")
		return
	case t.calls == 0:
		d.advertise(t)
		return
	case denies("{}"):
		d.sawShell = true
		d.flag(t, "has no rule: the presets deny it, since they cannot read its scripts")
		return
	case t.verdicts[engine.Deny] == t.calls:
		verdict = engine.Deny
		d.flag(t, "stays denied, as each of its calls was")
	case passed+t.verdicts[engine.Sanitize] == 0:
		verdict = engine.PendingApproval
		d.flag(t, "is held for approval, since its calls were all held or denied")
	case !guarded && (t.takesScripts || shellName().MatchString(t.name)):
		verdict = engine.PendingApproval
		d.flag(t, "is held for approval: it seems to run commands, and the shell preset does not know its name")
	case passed == 0:
		verdict = engine.Sanitize
		d.flag(t, "is sanitized, as each of its calls that ran was: check what to redact")
	case passed < t.calls:
		d.flag(t, "is allowed with any arguments, though some of its calls were stopped or sanitized: put rules for those above")
	}
	d.sawShell = d.sawShell || guarded
	d.rule(t.name, t.name, verdict)
	if verdict == engine.Sanitize {
		d.rules.WriteString("    sanitize: {presets: [secrets, pii]}\n")
		verdict = engine.Allow // The test has nothing to redact.
	}
	if verdict == engine.Deny && t.advertised > 0 {
		d.rules.WriteString("    stage: response\n")
		d.advertise(t)
	}
	if d.test(t.name, t.sample, verdict); guarded {
		d.test(t.name, `{"command": "rm -rf /"}`, engine.Deny)
	}
}

// advertise lets a tool be offered to a model, since one denied tool fails a whole request to it.
func (d *drafter) advertise(t *tool) {
	d.rules.WriteString("  # It may be offered to the model, and its calls are denied.\n")
	d.rule(t.name+" is advertised", t.name, engine.Allow)
	d.rules.WriteString("    stage: inbound\n")
	fmt.Fprintf(&d.tests, "  - {tool_name: %s, surface: inbound, expect: allow}\n", yamlText(t.name))
}

func (d *drafter) rule(label, name string, verdict engine.Verdict) {
	d.hasRules = true
	fmt.Fprintf(&d.rules, "  - label: %s\n    tool_name_glob: %s\n    verdict: %s\n", yamlText(label), yamlText(name), verdict)
}

func (d *drafter) test(name, arguments string, expect engine.Verdict) {
	if arguments != "" {
		arguments = ", arguments_json: " + yamlText(arguments)
	}
	fmt.Fprintf(&d.tests, "  - {tool_name: %s%s, expect: %s}\n", yamlText(name), arguments, expect)
}

func (d *drafter) flag(t *tool, why string) {
	fmt.Fprintf(&d.rules, "  # REVIEW: it %s.\n", why)
	d.review = append(d.review, strconv.Quote(t.name)+" "+why)
}

// history says how often the tool was seen, as in "12 calls, 2 denied".
func (t *tool) history() string {
	parts := []string{counted(t.calls, "call")}
	for verdict, word := range []string{engine.Deny: "denied", engine.PendingApproval: "held", engine.Sanitize: "sanitized"} {
		if n := t.verdicts[verdict]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, word))
		}
	}
	if t.advertised > 0 {
		parts = append(parts, "advertised "+counted(t.advertised, "time"))
	}
	return strings.Join(parts, ", ")
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// yamlText quotes valid UTF-8 as a YAML string on one line. Go's escapes are all YAML's too.
func yamlText(text string) string {
	if strings.Contains(text, `"`) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
