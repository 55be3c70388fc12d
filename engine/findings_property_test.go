package engine_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

// topic is tests and arguments that are close enough to overlap in every way.
type topic struct{ tests, values []string }

var topics = []topic{
	{
		[]string{"gt, value: 5", "gte, value: 5", "gt, value: 7", "lt, value: 5", "lte, value: 7", "eq, value: 5", "in, value: [5, 7]", "in, value: [5, '7', null]", "eq, value: '5'", "eq, value: false", "exists"},
		[]string{`4`, `5`, `5.0`, `"5"`, `"5.0"`, `6`, `7`, `"7"`, `8`, `"x"`, `false`, `true`},
	},
	{
		[]string{
			"eq, value: ab", "eq, value: ab, ignore_case: true", "in, value: [ab, abc]", "contains, value: ab", "contains, value: abc", "contains, value: B, ignore_case: true",
			"regex, value: '^ab'", "regex, value: '^abc.*'", "regex, value: 'b$'", "regex, value: 'x*'", "regex, value: 'a(b|c)', ignore_case: true", `regex, value: '\bab\b'`, "exists",
		},
		[]string{`"ab"`, `"AB"`, `"abc"`, `"xab"`, `"xabcx"`, `"ac"`, `""`, `"b"`, `5`},
	},
	{
		[]string{
			"cidr_match, value: 10.0.0.0/8", "cidr_match, value: 10.1.0.0/16", "cidr_match, value: [127.0.0.0/8, 'fc00::/7']", "host_match, value: localhost",
			"host_match, value: '*.a.example'", "host_match, value: [b.a.example, 10.1.0.1]", "host_match, value: '*.example'", "eq, value: 10.1.0.1",
		},
		[]string{`"10.1.0.1"`, `"http://10.2.0.1/"`, `"localhost"`, `"http://b.a.example"`, `"c.example"`, `"[64:ff9b::a01:1]"`, `"http://10.1.0.1\\@c.example"`, `"0xa010001"`, `"fc00::1"`},
	},
	{
		[]string{"path_under, value: /a", "path_under, value: /a/b", "path_under, value: [/a/b, src]", "path_under, value: .", "path_under, value: /", "eq, value: /a/b", "contains, value: .env"},
		[]string{`"/a"`, `"/a/b"`, `"/a/b/.env"`, `"/A/b"`, `"/a/b/../c"`, `"/a/b/%2e%2e/%2e%2e"`, `"src/x"`, `"../x"`, `"~"`, `"/c"`},
	},
	{
		[]string{
			"shell, value: {program: git}", "shell, value: {program: git, subcommand: push}", "shell, value: {program: git, subcommand: push, flags: [-f]}",
			"shell, value: [{program: git}, {program: rm}]", "shell, value: {program: rm, flags: [-r, -f]}", "shell, value: {program: rm, flags: [-r], operands: [a]}",
			"contains, value: rm -rf", "regex, value: '^git push'", "eq, value: git push",
		},
		[]string{`"git push"`, `"git push -f"`, `"git -C x push"`, `"/bin/git push -f"`, `"git push; ls"`, `"rm -rf a"`, `"rm -r a b"`, `"$x"`, `["git","push"]`, `"ls"`, `""`},
	},
	{
		[]string{"detect, value: [email]", "detect, value: [email, credit_card]", "detect, value: [pii]", "contains, value: '@'", "exists"},
		[]string{`"a@b.example"`, `"4111 1111 1111 1111"`, `"x"`, `{"k":"a@b.example"}`},
	},
}

func (g generator) topicClause(about topic) string {
	fields := []string{fmt.Sprintf(`{path: "%s", op: %s`, pick(g, "$.command", "$.command", "$.command", "$['command']", "$.l[*]", "$.l[*]", "$..command", "$.o.command"), pick(g, about.tests...))}
	for _, option := range []string{"not: true", pick(g, "match: any", "match: all"), pick(g, "required: true", "required: false")} {
		if g.oneIn(4) {
			fields = append(fields, option)
		}
	}
	return strings.Join(fields, ", ") + "}"
}

func (g generator) topicRule(about topic) string {
	line := pick(g, "allow", "audit", "sanitize", "deny", "deny", "pending_approval") + " " + pick(g, "a.b", "a.b", "a.*", "a.*", "*", "*.b", "a__b", "mcp__a__*", "a.b,c.b", "*__b")
	switch g.IntN(12) {
	case 0:
		return line + pick(g, "", " stage: inbound", " stage: response")
	case 1, 2:
		return line + " " + g.topicClause(about) + "," + g.topicClause(about)
	default:
		return line + " " + g.topicClause(about)
	}
}

func (g generator) topicCall(about topic) engine.Call {
	values := append([]string{"null"}, about.values...)
	value := func() string { return pick(g, values...) }
	var members []string
	for _, member := range []string{
		`"command":` + value(), `"l":[` + value() + pick(g, "", ","+value()) + `]`, pick(g, `"o":{"command":`+value()+`}`, `"p":1`), pick(g, `"Command":`+value(), `"q":1`, `"r":1`, `"s":1`),
	} {
		if !g.oneIn(5) {
			members = append(members, member)
		}
	}
	return engine.Call{Tool: pick(g, "a.b", "a.b", "a.c", "c.b", "a__b", "mcp__a__b", "mcp__b", "a___b"), Arguments: "{" + strings.Join(members, ",") + "}"}
}

// ruleAt returns the policy with only the rule on a line, which briefPolicy counts from 2.
func ruleAt(t *testing.T, lines []string, line int) *engine.Policy {
	return load(t, briefPolicy(lines[line-2]))
}

func matches(p *engine.Policy, call engine.Call) bool {
	_, steps := p.Explain(call)
	return steps[0].Outcome == engine.OutcomeMatched
}

func TestFindingsAreTrue(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(6, 1))}
	seen := map[string]int{}
	for i := range 3000 {
		about := pick(g, topics...)
		lines := []string{g.topicRule(about), g.topicRule(about), g.topicRule(about), "default_verdict: " + pick(g, "deny", "audit")}
		if i%3 == 0 { // Rules on one tool and one argument share out its values.
			for n := range 3 {
				lines[n] = pick(g, "allow", "deny", "pending_approval") + ` a.b {path: "$.command", op: ` + pick(g, about.tests...) + pick(g, "", "", ", not: true", ", required: true") + "}"
			}
		}
		text := briefPolicy(lines...)
		p := load(t, text)
		for _, f := range p.Findings() {
			seen[f.Code]++
			d, alone := p.Decide(f.Call), ruleAt(t, lines, f.Line)
			earlier, runs := d.Rule != nil && d.Rule.Line < f.Line, d.Verdict > engine.PendingApproval
			shows := map[string]bool{
				"never_matches":         earlier && matches(alone, f.Call),
				"hidden_rule":           earlier && runs && matches(alone, f.Call),
				"missing_argument":      !earlier && runs && !matches(alone, f.Call),
				"contradictory_clauses": !matches(alone, f.Call),
				"shell_respelling":      !earlier && runs,
				"shell_chaining":        !earlier && runs,
			}[f.Code]
			if !shows || d.Verdict != f.Decision.Verdict || d.Rule != f.Decision.Rule {
				t.Fatalf("%s\n%v: %v gets %s", text, f.Problem, f.Call, d.Reason)
			}
			if f.Code == "missing_argument" {
				mended := strings.NewReplacer(", required: false", "", ", op:", ", required: true, op:").Replace(strings.ReplaceAll(lines[f.Line-2], ", required: true", ""))
				if d := load(t, briefPolicy(mended)).Decide(f.Call); d.Verdict > engine.PendingApproval {
					t.Fatalf("%s\n%v: the fix does not stop %v", text, f.Problem, f.Call)
				}
			}
			if contradicts := f.Code == "contradictory_clauses"; contradicts || strings.Contains(f.Message, "never matches") {
				for range 150 {
					if call := g.topicCall(about); contradicts && matches(alone, call) || !contradicts && decidesDespite(p, f, call) {
						t.Fatalf("%s\n%v: but it decides %v", text, f.Problem, call)
					}
				}
			}
		}
	}
	for _, code := range []string{"never_matches", "hidden_rule", "contradictory_clauses", "missing_argument", "shell_respelling", "shell_chaining"} {
		if seen[code] == 0 {
			t.Errorf("no policy had %s: %v", code, seen)
		}
	}
}

// decidesDespite reports whether the rule of a finding decides a call, beyond what the message grants it.
func decidesDespite(p *engine.Policy, f engine.Finding, call engine.Call) bool {
	decides := func(d engine.Decision) bool { return d.Rule != nil && d.Rule.Line == f.Line }
	if decides(p.Decide(engine.Call{Tool: call.Tool, Surface: engine.Inbound})) && !strings.Contains(f.Message, "advertised") {
		return true
	}
	if !decides(p.Decide(call)) {
		return false
	}
	_, steps := p.Explain(call)
	return !strings.Contains(f.Message, "undecidable") || !slices.ContainsFunc(steps, func(s engine.Step) bool { return s.Outcome == engine.OutcomeUndecidable })
}

// A rule is planted under a wider one. It must be found whenever some call can match it.
func TestPlantedMistakesAreFound(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(6, 2))}
	for range 1500 {
		about := pick(g, topics...)
		clauses := g.topicClause(about)
		lines := []string{"allow a.*", "deny a.b " + clauses}
		switch g.IntN(3) {
		case 0:
			lines[0] = "pending_approval a.* " + clauses
		case 1:
			lines[1] += `, {path: "$.x.y[1]", op: gt, value: 1}, {path: "$.x.y[1]", op: lt, value: 2}`
		}
		alone, matchable := ruleAt(t, lines, 3), false
		for range 50 {
			call := g.topicCall(about)
			call.Tool, call.Arguments = "a.b", strings.Replace(`{"x":{"y":[0,1.5]},`+call.Arguments[1:], ",}", "}", 1)
			if matchable = matches(alone, call); matchable {
				break
			}
		}
		found := load(t, briefPolicy(lines...)).Findings()
		if matchable && !slices.ContainsFunc(found, func(f engine.Finding) bool { return f.Line == 3 && strings.Contains(f.Message, "never matches") }) {
			t.Fatalf("%s\ngot %v", briefPolicy(lines...), found)
		}
	}
}

func TestEveryDetectorHasAnExample(t *testing.T) {
	for name := range strings.FieldsSeq("aws_access_key aws_secret_key openai_key anthropic_key github_token slack_token private_key jwt bearer_token url_password secrets email ssn_us credit_card pii") {
		if found := load(t, briefPolicy("allow a", "deny a "+clauseOn("$", "detect", name))).Findings(); len(found) != 1 {
			t.Errorf("%s: got %v", name, found)
		}
	}
}
