package engine

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
)

var (
	clauseShape = shape{
		what:     "a clause",
		fields:   []string{"path", "op", "value", "not", "match", "ignore_case", "required", "keys"},
		required: []string{"path", "op"},
	}
	matchNames = []string{"any", "all"}
)

// clause is one compiled test of the arguments.
type clause struct {
	path     *selector.Path
	operator operator
	negated  bool
	all      bool // every selected value must pass, not just one
	required bool
	seesNull bool    // null is a value here, not an absence
	verdict  Verdict // of the clause's rule
	// ignoreCase is compiled into the operator. It is kept, like position, for findings.
	ignoreCase bool
	position   position
	// subject, op and value are as written, for explanations.
	subject, op, value string
}

// truth is three-valued: an argument that a tool might read otherwise than the
// rule does is undecidable.
type truth uint8

const (
	isFalse truth = iota
	isUndecidable
	isTrue
)

// tally gathers the results of a clause's test on each selected value.
type tally struct {
	clause         *clause
	passed, failed bool
	doubt          string
}

// add records the test's result on one value, before any `not`.
func (t *tally) add(result bool) { t.record(result != t.clause.negated) }

// countAgainst records a value that fires a rule which stops calls, and never
// satisfies one that passes them, with or without `not`.
func (t *tally) countAgainst() { t.record(!t.clause.verdict.Passes()) }

func (t *tally) record(passed bool) {
	t.passed, t.failed = t.passed || passed, t.failed || !passed
}

// undecidable records a value that cannot be judged. The cause must not quote it.
func (t *tally) undecidable(cause string) { t.doubt = cmp.Or(t.doubt, cause) }

// dispute records a result that some tools would not share. It stands where it
// blocks the call as it is, and is undecidable where it would help the call.
func (t *tally) dispute(result bool, cause string) {
	if result != t.clause.negated && t.clause.verdict <= PendingApproval {
		t.record(true)
	} else {
		t.undecidable(cause)
	}
}

// wrongType records a value whose type does not fit the operator.
func (t *tally) wrongType(v jsondoc.Value, wanted string) {
	if t.doubt == "" {
		t.doubt = "it is " + v.Kind().String() + " where the rule expects " + wanted
	}
}

// settled reports whether further values cannot change the clause's truth.
func (t *tally) settled() bool {
	return (t.clause.all && t.failed) || (!t.clause.all && t.passed)
}

// test evaluates the clause. A cause comes with isUndecidable.
func (c *clause) test(ev *evaluation) (result truth, cause string) {
	selection := ev.selected(c.path)
	t := &ev.tally
	*t = tally{clause: c, doubt: selection.Doubt}
	present := false
	for _, v := range selection.Values {
		if !c.seesNull && v.Kind() == jsondoc.Null {
			continue
		}
		present = true
		if c.operator.test(ev, v, t); t.settled() {
			return truthOf(!c.all), ""
		}
	}
	switch {
	case t.doubt != "":
		return isUndecidable, t.doubt
	case present:
		return truthOf(t.passed), ""
	case c.required:
		return isUndecidable, "it is missing, and the rule requires it"
	default:
		return truthOf(c.negated && c.operator == exists{}), ""
	}
}

func truthOf(holds bool) truth {
	if holds {
		return isTrue
	}
	return isFalse
}

// String returns the clause in brief, as in `$.amount gt 100`.
func (c *clause) String() string {
	op := c.op
	if c.negated {
		op = "not " + op
	}
	return strings.TrimSpace(c.subject + " " + op + " " + c.value)
}

func (l *loader) clause(n *node, verdict Verdict) clause {
	c := clause{verdict: verdict, all: verdict.Passes(), position: n.position}
	if !l.object(n, &clauseShape) {
		return c
	}
	if c.path = l.path(n.field("path")); c.path != nil {
		c.subject = c.path.String()
	}
	c.negated, c.required = l.flag(n.field("not"), `"not"`), l.flag(n.field("required"), `"required"`)
	if i := l.choice(n.field("match"), `"match"`, matchNames); i >= 0 {
		c.all = matchNames[i] == "all"
	}
	l.operator(n, &c)
	l.searchKeys(n, &c)
	return c
}

func (l *loader) path(n *node) *selector.Path {
	if !l.expect(n, `"path"`, jsondoc.String) {
		return nil
	}
	if path, ok := l.paths[n.text]; ok {
		return path
	}
	const maxPathBytes = 1024
	if len(n.text) > maxPathBytes {
		l.fail(n.position, "invalid_path", "the path is over 1,024 bytes", "split it over several clauses")
		return nil
	}
	path, err := selector.Compile(n.text)
	if err != nil {
		cause := strconv.Quote(strings.TrimPrefix(err.Error(), "jsonpath: "))
		l.fail(n.position, "invalid_path", fmt.Sprintf("%s is not a JSONPath: %s", quote(n.text), cause[1:len(cause)-1]), pathFix(n.text))
		return nil
	}
	l.paths[n.text] = path
	return path
}

func pathFix(text string) string {
	text = strings.TrimSpace(text)
	bare := strings.TrimLeft(text, "$.")
	guesses := []string{text, "$." + bare}
	if bare != "" && !strings.ContainsAny(bare, "[]()") {
		guesses = append(guesses, "$['"+strings.ReplaceAll(bare, ".", "']['")+"']")
	}
	for _, guess := range guesses {
		if _, err := selector.Compile(guess); err == nil {
			return "did you mean " + quote(guess) + "?"
		}
	}
	return "paths look like $.amount, $.items[*].price or $['odd key']"
}
