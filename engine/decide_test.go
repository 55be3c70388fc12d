package engine_test

import (
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
)

func nested(levels int) string {
	return `{"a":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
}

func padded(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }

func TestBadCallsAreDeniedWithTheCause(t *testing.T) {
	p := load(t, "default_verdict: allow")
	for _, c := range []struct{ tool, arguments, code, cause string }{
		{"t", " \n", engine.CodeDefaultVerdict, ""},
		{"t", " null ", engine.CodeDefaultVerdict, ""},
		{"t", nested(128), engine.CodeDefaultVerdict, ""},
		{"t", padded(engine.MaxArgumentsBytes), engine.CodeDefaultVerdict, ""},
		{strings.Repeat("é", 128), "", engine.CodeDefaultVerdict, ""},
		{"a b", "", engine.CodeDefaultVerdict, ""},
		{"t", nested(129), engine.CodeTooLarge, "128 levels"},
		{"t", nested(50_000), engine.CodeTooLarge, "128 levels"},
		{"t", padded(engine.MaxArgumentsBytes + 1), engine.CodeTooLarge, "4 MiB"},
		{"t", `{"a":[{"SECRET":1,"\u0053ECRET":2}]}`, engine.CodeInvalidArguments, "duplicate key at byte 18"},
		{"t", `{"a":"SECRET`, engine.CodeInvalidArguments, "ends early"},
		{"t", `{"a":SECRET}`, engine.CodeInvalidArguments, "syntax error at byte 5"},
		{"t", `{"a":NaN}`, engine.CodeInvalidArguments, "syntax error"},
		{"t", "{\"a\":\"SECRET\xff\"}", engine.CodeInvalidArguments, "invalid Unicode"},
		{"t", `{"a":"SECRET\ud800 and more"}`, engine.CodeInvalidArguments, "invalid Unicode"},
		{"t", `{}{"a":"SECRET"}`, engine.CodeInvalidArguments, "more text follows"},
		{"t", `"{\"a\":\"SECRET\"}"`, engine.CodeInvalidArguments, "a string, not a JSON object"},
		{"", "", engine.CodeInvalidToolName, "empty"},
		{strings.Repeat("a", 257), "", engine.CodeInvalidToolName, "256 bytes"},
		{"a\x00b", "", engine.CodeInvalidToolName, "control character"},
		{"a\u0085b", "", engine.CodeInvalidToolName, "control character"},
		{"a\u00a0", "", engine.CodeInvalidToolName, "white space"},
		{"a\xff", "", engine.CodeInvalidToolName, "UTF-8"},
	} {
		d := p.Decide(engine.Call{Tool: c.tool, Arguments: c.arguments})
		if d.ReasonCode != c.code || (d.Verdict == engine.Deny) != (c.cause != "") || !strings.Contains(d.Message, c.cause) {
			t.Errorf("%.40q %.60q: got %+v", c.tool, c.arguments, d)
		}
		if strings.Contains(fmt.Sprint(d), "SECRET") {
			t.Errorf("the decision quotes an argument: %+v", d)
		}
	}
}

const payments = `
rules:
  - label: cap
    tool_name_glob: pay.*
    args_match: {clauses: [{path: $.cents, op: gt, value: 100}, {path: "$.to[0].name", op: regex, value: ^b}]}
    verdict: deny
    message: Ask finance.
    risk_factors: [money]
  - {label: other, tool_name_glob: crm.*, verdict: allow}
  - {label: hold, tool_name_glob: pay.*, verdict: pending_approval, approval_ttl: 5m}
  - {label: rest, verdict: deny}
`

func TestDecisionsExplainThemselves(t *testing.T) {
	p := load(t, payments)
	for _, c := range []struct{ tool, arguments, reason, message, factors string }{
		{"pay.out", `{"cents":101,"to":[{"name":"bo"}]}`, `rule "cap" matched on $.cents and $.to[0].name`, "Ask finance.", "money argument:$.cents argument:$.to[0].name"},
		{"pay.out", `{"cents":"1,000","to":[{"name":"bo"}]}`, `rule "cap" may match, since $.cents is undecidable: it is a string where the rule expects a number`,
			"send that argument plainly", "money undecidable_argument argument:$.cents"},
		{"pay.out", `{}`, `rule "hold" matched`, "awaits approval", "restricted_tool"},
		{"x", `{}`, `rule "rest" matched`, "Do not retry", "not_allowlisted"},
	} {
		call := engine.Call{Tool: c.tool, Arguments: c.arguments}
		d := p.Decide(call)
		if d.Reason != c.reason || !strings.Contains(d.Message, c.message) || strings.Join(d.RiskFactors, " ") != c.factors {
			t.Errorf("%s: got %+v", c.arguments, d)
		}
		shadow := load(t, "shadow_mode: true"+payments).Decide(call)
		if shadow.Verdict != engine.Audit || shadow.ShadowVerdict != d.Verdict || shadow.Message != "" ||
			shadow.Reason != fmt.Sprintf("[shadow] would %v: %s", d.Verdict, d.Reason) {
			t.Errorf("%s in shadow mode: got %+v", c.arguments, shadow)
		}
	}
}

func TestExplain(t *testing.T) {
	p := load(t, payments)
	_, got := p.Explain(engine.Call{Tool: "mcp__pay__out", Arguments: `{"Cents":5}`})
	rules := p.Rules()
	want := []engine.Step{
		{Rule: rules[0], Outcome: engine.OutcomeNotMatched, Clauses: []engine.ClauseStep{
			{Clause: "$.cents gt 100", Outcome: engine.OutcomeUndecidable, Detail: "a key on the path is present in another letter case"},
			{Clause: `$.to[0].name regex "^b"`, Outcome: engine.OutcomeNotMatched, Detail: "the path selects nothing"},
		}},
		{Rule: rules[1], Outcome: engine.OutcomeOtherTool},
		{Rule: rules[2], Outcome: engine.OutcomeMatched},
		{Rule: rules[3], Outcome: engine.OutcomeNotReached},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestCheckNamesEachDifference(t *testing.T) {
	test := engine.Test{
		Call: engine.Call{Tool: "x", Arguments: `{"a":1}`}, Expect: engine.Allow,
		ExpectRule: "other", ExpectReasonCode: "default_verdict", ExpectArguments: `{"a":2}`,
	}
	const want = `expected allow, got deny; expected rule "other", got "rest"; expected reason code "default_verdict", got "rule_matched"; ` +
		`expected arguments {"a":2}, got {"a":1}: rule "rest" matched`
	if err := test.Check(load(t, payments).Decide(test.Call)); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestArgumentsDigestIsByValue(t *testing.T) {
	seen := map[[32]byte]int{}
	for group, spellings := range [][]string{
		{`{"a":1000,"b":["x",null]}`, ` { "b" : [ "\u0078", null ], "\u0061" : 1.0e3 } `},
		{`{"a":1000,"b":[null,"x"]}`}, {`{"a":"1000","b":["x",null]}`}, {"", "null", "{}"},
		{`{"a":9007199254740992}`}, {`{"a":9007199254740993}`}, {`{"a":{}}`}, {`{"a":[]}`}, {`{"a":[[],1]}`}, {`{"a":[[1]]}`},
		{`{"a":1e99999999999999999998}`}, {`{"a":1e99999999999999999999}`}, {`{"a":true}`}, {`{"a":false}`}, {`{"A":true}`},
	} {
		for i, text := range spellings {
			digest, ok := engine.ArgumentsDigest(text)
			if other, known := seen[digest]; !ok || known != (i > 0) || (known && other != group) {
				t.Errorf("%s: ok %v, known %v", text, ok, known)
			}
			seen[digest] = group
		}
	}
	if _, ok := engine.ArgumentsDigest(`{"a":1,"a":2}`); ok {
		t.Error("digested a duplicate key")
	}
	// Stored holds are bound to this encoding.
	if digest, _ := engine.ArgumentsDigest(`{"a":1000,"b":["x",null]}`); hex.EncodeToString(digest[:8]) != "3c4eca7a39c9c69b" {
		t.Errorf("the encoding changed: %x", digest[:8])
	}
}

func TestRuleThatMayMatchStillGivesItsMessage(t *testing.T) {
	for _, verdict := range []string{"deny", "pending_approval"} {
		p := load(t, `{verdict: `+verdict+`, message: Ask finance., args_match: {clauses: [{path: $.n, op: gt, value: 1}]}}`)
		d := p.Decide(engine.Call{Tool: "t", Arguments: `{"n":"1,000"}`})
		if d.ReasonCode != engine.CodeUndecidableArgument || !strings.HasSuffix(d.Message, "Ask finance.") {
			t.Errorf("%s: %s: %s", verdict, d.ReasonCode, d.Message)
		}
	}
}
