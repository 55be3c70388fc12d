package engine_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/engine"
)

func problems(t *testing.T, file, text string) engine.Problems {
	t.Helper()
	p, err := engine.Load(file, []byte(text))
	list, ok := errors.AsType[engine.Problems](err)
	if p != nil || !ok {
		t.Fatalf("loaded %.200q", text)
	}
	return list
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	got := problems(t, "p.yaml", `default_verdict: block
rules:
  - tool_name_globb: crm.*
    verdict: alow
  - verdict: deny
    verdict: allow
    priority: 1.5
    args_match:
      clauses:
        - {path: amount, op: gt, value: "100"}
        - {path: $.x-y, op: equals, value: 1}
        - {path: $.a, op: regex, value: '(?=x)'}
        - {path: $.a, op: in, value: prod}
  - label: no verdict
`).Error()
	want := `p.yaml:1:18: "default_verdict" cannot be "block" (did you mean "deny"?)
p.yaml:3:5: unknown field "tool_name_globb" in a rule (did you mean "tool_name_glob"?)
p.yaml:4:14: "verdict" cannot be "alow" (did you mean "allow"?)
p.yaml:6:5: the field "verdict" is repeated (keep one, or start a new list item with "-")
p.yaml:7:15: "priority" must be a whole number between -2 and 2 billion (write a number such as 10)
p.yaml:10:18: "amount" is not a JSONPath: unexpected identifier at position 1 (did you mean "$.amount"?)
p.yaml:10:41: the value of gt must be a number, not a string (write digits, without quotes or separators)
p.yaml:11:18: "$.x-y" is not a JSONPath: invalid number literal at position 4 (did you mean "$['x-y']"?)
p.yaml:11:29: "op" cannot be "equals" (did you mean "eq"?)
p.yaml:12:41: invalid regex: invalid or unsupported Perl syntax: "(?=" (RE2 has no look-around or back-references; "not: true" inverts a clause)
p.yaml:13:38: the value of in must be a list, not a string (put it in [ ])
p.yaml:14:5: a rule needs "verdict" (add it)`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func withClause(clause string) string {
	return "verdict: deny\nargs_match:\n  clauses:\n  - " + clause
}

func TestMistakes(t *testing.T) {
	var aliases strings.Builder
	for i := range 30 {
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n" + aliases.String()
	for _, c := range []struct{ file, text, want string }{
		{"p.yaml", "", "1:1: the policy is empty"},
		{"p.yaml", "# nothing yet\n---\n", "the policy is empty"},
		{"p.json", " \n", "the policy is empty"},
		{"p.json", "[]", "the policy is empty"},
		{"p.json", "{\n  \"rules\": [\n    {\"verdict\": \"deny\"},\n  ]\n}", "3:24: invalid JSON"},
		{"p.json", `{"verdict": "deny"} {}`, "1:21: invalid JSON: more text"},
		{"p.json", `{"label": "é", "verdict": "deny", "verdict": "allow"}`, `1:35: the field "verdict" is repeated`},
		{"p.json", `{"rules": [`, "invalid JSON"},
		{"p.yaml", "verdict: deny\nlabel: caf\xe9\n", "2:11: the file is not UTF-8"},
		{"p.yaml", "verdict: deny\ntool_name_glob: *.read\n", `in quotes, as in "*.read"`},
		{"p.yaml", "verdict: deny\ntool_name_glob: *\n", `in quotes, as in "*.read"`},
		{"p.yaml", "verdict: deny\ntool_name_glob: !admin x\n", "as a tag"},
		{"p.yaml", "verdict: deny\n---\nverdict: allow\n", "3:1: a second YAML document"},
		{"p.yaml", "rules:\n\t- verdict: deny\n", "2:1: invalid YAML"},
		{"p.yaml", "rules:\n", `"rules" must be a list, not null`},
		{"p.yaml", "just words", "a policy must be an object, not a string"},
		{"p.yaml", "Verdict: deny\nlabel: x", `did you mean "verdict"?`},
		{"p.yaml", "verdict: allow\nargs_match:\n", `"args_match" must be an object, not null`},
		{"p.yaml", "verdict: allow\ntool_name_glob: ''\n", "the glob is empty"},
		{"p.yaml", "verdict: allow\ntool_name_glob: []\n", "an empty list"},
		{"p.yaml", "verdict: deny\napproval_ttl: 1h\n", "applies only to a pending_approval rule"},
		{"p.yaml", "verdict: pending_approval\napproval_ttl: 30\n", "such as 15m"},
		{"p.yaml", "default_verdict: pending_approval", "use one of allow, audit, deny"},
		{"p.yaml", "shadow_mode: 'false'", "write true or false"},
		{"p.yaml", "presets: [block_ssrf]", `did you mean "block_ssrf_egress"?`},
		{"p.yaml", "tests: [{tool_name: a, expect: deny, arguments: {a: {b: 1, b: 2}}}]", "is repeated"},
		{"p.yaml", withClause("{path: $.a, op: eq}"), `eq needs a "value"`},
		{"p.yaml", withClause("{path: $.a, op: eq, value: [1]}"), `use "in"`},
		{"p.yaml", withClause("{path: $.a, op: eq, value: 02134}"), "could be text"},
		{"p.yaml", withClause("{path: $.a, op: gt, value: .inf}"), "could be text"},
		{"p.yaml", withClause("{path: $.a, op: gt, value: 1, ignore_case: true}"), "does not apply to gt"},
		{"p.yaml", withClause("{path: $.a, op: exists, value: false}"), `"not: true"`},
		{"p.yaml", withClause(`{path: $.a, op: regex, value: "\bdrop\b"}`), "word boundary"},
		{"p.yaml", withClause(`{path: $.a, op: regex, value: "\d+"}`), "single quotes"},
		{"p.yaml", bomb, "aliases expand"},
		{"p.yaml", "rules: &r [*r]", "aliases expand"},
		{"p.yaml", strings.Repeat(" ", engine.MaxPolicyBytes+1), "over 32 MiB"},
	} {
		if got := problems(t, c.file, c.text).Error(); !strings.Contains(got, c.want) {
			t.Errorf("%.80q:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestFileForms(t *testing.T) {
	const clean = "rules:\n  - tool_name_glob: pay\n    args_match:\n      clauses: [{path: $.n, op: gt, value: 1000}]\n    verdict: deny\n"
	const rule = `{"tool_name_glob": "p\u0061y", "args_match": {"clauses": [{"path": "$.n", "op": "gt", "value": 1e3}]}, "verdict": "deny"}`
	utf16, err := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	sameText := []string{clean, "\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16}
	for i, text := range append(sameText,
		rule, "[\n\t"+rule+"\n]", "\ufeff{\"rules\": ["+rule+"]}", "- "+rule, "\n---\n"+clean+"\n\n---\n",
		strings.NewReplacer("deny", "DENY", "gt", "Gt", "1000", "+1_000.").Replace(clean),
		"- &base {tool_name_glob: other, verdict: deny, args_match: {clauses: [{path: $.n, op: gt, value: 1000}]}}\n- {<<: *base, tool_name_glob: [a, pay]}",
	) {
		p := load(t, text)
		over, at := p.Decide(engine.Call{Tool: "pay", Arguments: `{"n":1000.5}`}), p.Decide(engine.Call{Tool: "pay", Arguments: `{"n":1000}`})
		if over.Verdict != engine.Deny || at.Verdict != engine.Audit || p.Name() != "policy" {
			t.Errorf("%q: got %v and %v from %q", text, over.Verdict, at.Verdict, p.Name())
		}
		if same := p.Version() == load(t, clean).Version(); same != (i < len(sameText)) {
			t.Errorf("%q: same version as the clean file = %v", text, same)
		}
	}
}

func TestYAMLScalarsKeepTheirMeaning(t *testing.T) {
	for value, argument := range map[string]string{
		"123456789012345678901234567890": "123456789012345678901234567890", "1e400": "10e399", "-.5": "-0.5",
		"2024-05-20": `"2024-05-20"`, "no": `"no"`, "True": "true", "~": "null", "'5'": `"5"`, "1.2.3": `"1.2.3"`,
	} {
		p := load(t, withClause("{path: $.a, op: eq, value: "+value+"}"))
		if d := p.Decide(engine.Call{Tool: "t", Arguments: `{"a":` + argument + "}"}); d.ReasonCode != engine.CodeRuleMatched {
			t.Errorf("%s does not equal %s: %s", value, argument, d.Reason)
		}
	}
}

func TestPassesUnmatched(t *testing.T) {
	for text, want := range map[string]bool{
		"{tool_name_glob: a, verdict: deny}": true, "default_verdict: deny": false, "verdict: deny": false,
		"{verdict: deny, stage: inbound}": true, withClause("{path: $.a, op: exists}"): true,
		"{default_verdict: deny, rules: [{tool_name_glob: '*', verdict: allow}]}": true,
	} {
		if got := load(t, text).PassesUnmatched(); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestStoppingRuleWithFilterIsPointedOut(t *testing.T) {
	text := withClause(`{path: "$.items[?@.n > 5]", op: exists}`)
	if found := load(t, text).Findings(); len(found) != 1 || found[0].Line != 4 || found[0].Code != "filter_in_stopping_rule" {
		t.Errorf("got %v", found)
	}
	if found := load(t, strings.Replace(text, "deny", "allow", 1)).Findings(); len(found) != 0 {
		t.Errorf("an allow rule got %v", found)
	}
}

func FuzzLoad(f *testing.F) {
	for _, file := range policyFiles(f) {
		text, err := os.ReadFile(file)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text[:min(len(text), 3000)], strings.HasSuffix(file, ".json"))
	}
	f.Add([]byte("- &a {verdict: deny, args_match: {clauses: [{path: '$..a[?@.b>1]', op: in, value: [1, a, ~]}]}}\n- {<<: *a}"), false)
	f.Fuzz(func(t *testing.T, text []byte, asJSON bool) {
		p, err := engine.Load(map[bool]string{true: "p.json", false: "p.yaml"}[asJSON], text)
		if err != nil {
			list, _ := errors.AsType[engine.Problems](err)
			for _, problem := range list {
				if problem.Line < 1 || problem.Column < 1 || strings.ContainsFunc(problem.String(), unicode.IsControl) {
					t.Fatalf("a problem has no position, or is unsafe to print: %q", problem)
				}
			}
			return
		}
		for _, test := range append(p.Tests(), engine.Test{Call: engine.Call{Tool: "a", Arguments: `{"a":[{"b":2}]}`}}) {
			if d, _ := p.Explain(test.Call); d.Reason == "" || d.ReasonCode == "" {
				t.Fatalf("%+v got a decision with no reason: %+v", test.Call, d)
			}
		}
	})
}
