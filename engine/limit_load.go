package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
	"github.com/toolgate/toolgate/internal/duration"
)

const (
	minWindow        = 100 * time.Millisecond
	maxWindow        = 366 * day
	day              = 24 * time.Hour
	maxSteps         = 64 // a Charge has a bit for each
	maxSequenceCalls = 1000
)

var (
	limitFields = []string{"label", "per", "window", "verdict", "notes", "message", "risk_factors", "approval_ttl"}
	budgetShape = shape{
		what:     "a budget",
		fields:   append([]string{"tool_name_glob", "args_match", "sum", "max"}, limitFields...),
		required: []string{"max", "per"},
	}
	sequenceShape = shape{what: "a sequence", fields: append([]string{"steps"}, limitFields...), required: []string{"steps", "per"}}
	stepShape     = shape{what: "a step", fields: []string{"tool_name_glob", "args_match", "min_count", "notes"}}
	perNames      = []string{PerRun, PerAgent, PerKey, PerPolicy}
	limitVerdicts = verdictNames[:PendingApproval+1]
)

func (l *loader) limits(root *node, policy string) (set limits) {
	for _, kind := range []struct {
		name  string
		shape *shape
		read  func(*node, *Limit)
	}{{KindBudget, &budgetShape, l.budget}, {KindSequence, &sequenceShape, l.sequence}} {
		for i, n := range l.list(root.field(kind.name+"s"), `"`+kind.name+`s"`) {
			if !l.object(n, kind.shape) {
				continue
			}
			if len(set.all) == MaxLimits {
				l.fail(n.position, "too_large", "a policy may have 500 budgets and sequences", "split it into several policies")
			}
			limit := l.limit(n, kind.name)
			limit.Label = cmp.Or(limit.Label, kind.name+" "+strconv.Itoa(i+1))
			kind.read(n, limit)
			sum := sha256.Sum256(appendSized(limit.identity, policy))
			limit.ID, limit.identity = [8]byte(sum[:]), nil
			sum = sha256.Sum256(limit.Max.Append(sum[:]))
			limit.mark = string(sum[:markSize])
			set.all = append(set.all, limit)
		}
	}
	if len(set.all) == 0 || len(l.problems) > 0 {
		return set
	}
	var steps []*rule
	for _, limit := range set.all {
		for i, step := range limit.steps {
			steps, set.places = append(steps, step), append(set.places, place{limit, i})
		}
	}
	set.index = newIndex(steps)
	return set
}

// limit reads the fields that budgets and sequences share.
func (l *loader) limit(n *node, kind string) *Limit {
	limit := &Limit{Kind: kind}
	// They mean what they do in a rule, but for the choice of verdicts.
	verdict := 0
	if field := n.field("verdict"); field != nil {
		verdict = l.choice(field, `the "verdict" of a `+kind, limitVerdicts)
	}
	asRule := n.only("label", "notes", "message", "risk_factors", "approval_ttl")
	if verdict >= 0 {
		asRule.items = append(asRule.items, &node{kind: jsondoc.String, text: "verdict"}, &node{kind: jsondoc.String, text: limitVerdicts[verdict]})
	}
	limit.own = l.rule(asRule)
	if limit.Rule = limit.own.Rule; limit.Verdict == PendingApproval {
		sum := sha256.Sum256(n.appendJSON(nil))
		limit.Digest = shortDigest(sum[:])
	}
	if i := l.choice(n.field("per"), `"per"`, perNames); i >= 0 {
		limit.Per = perNames[i]
	}
	if window := n.field("window"); window != nil {
		limit.Window = l.duration(window, `"window"`, minWindow)
	} else if limit.Per != PerRun && limit.Per != "" {
		l.fail(n.position, "missing_field", fmt.Sprintf(`a %s per %s needs "window"`, kind, limit.Per), `add one, such as "window: 24h"; only "per: run" may go without`)
	}
	limit.identity = fmt.Appendf(nil, "%s %s %d ", kind, limit.Per, limit.Window)
	return limit
}

// only returns an object with just the named members.
func (n *node) only(names ...string) *node {
	part := &node{kind: n.kind, position: n.position}
	for key, value := range n.members() {
		if slices.Contains(names, key.text) {
			part.items = append(part.items, key, value)
		}
	}
	return part
}

// step reads which calls a budget or a step is about. Their order and spacing are no part of its identity.
func (l *loader) step(n *node, limit *Limit) {
	step := l.rule(n.only("tool_name_glob", "args_match"))
	parts := slices.Clone(step.globs)
	if match := n.field("args_match"); match != nil && match.field("clauses") != nil {
		for _, clause := range match.field("clauses").items {
			digest, _ := ArgumentsDigest(string(clause.appendJSON(nil)))
			parts = append(parts, "\x00"+string(digest[:]))
		}
	}
	slices.Sort(parts)
	limit.steps, limit.identity = append(limit.steps, step), fmt.Appendf(limit.identity, "%q", slices.Compact(parts))
}

func (l *loader) budget(n *node, limit *Limit) {
	l.step(n, limit)
	switch sum := n.field("sum"); {
	case !l.expect(sum, `"sum"`, jsondoc.String):
	case strings.EqualFold(sum.text, sumCost):
		limit.Sum = sumCost
	default:
		if limit.Sum, limit.path = sum.text, l.path(sum); limit.path != nil {
			limit.items, limit.sumAt = limit.path.Items(), sum.position
		}
	}
	limit.identity = appendSized(limit.identity, limit.Sum)

	field := n.field("max")
	if !l.expect(field, `"max"`, jsondoc.Number) {
		return
	}
	value, _ := number.Parse(field.text)
	var exact bool
	switch limit.Max, exact = value.Amount(); {
	case value.Negative():
		l.fail(field.position, "invalid_value", `"max" is negative`, "write 0 or more")
	case !exact:
		l.fail(field.position, "invalid_value", `"max" may have 36 digits before the point and 18 after it`, "write a shorter number")
	case n.field("sum") == nil && strings.Contains(limit.Max.String(), "."):
		l.fail(field.position, "invalid_value", `with no "sum", "max" is a number of calls`, `write a whole number, or add "sum"`)
	}
}

func (l *loader) sequence(n *node, limit *Limit) {
	field := n.field("steps")
	if !l.expect(field, `"steps"`, jsondoc.Array) {
		return
	}
	l.expectItems(field, `"steps"`)
	for i, step := range field.items {
		if !l.object(step, &stepShape) {
			continue
		}
		l.step(step, limit)
		l.prose(step.field("notes"), `"notes"`)
		count := int64(1)
		if n := step.field("min_count"); n != nil {
			count = l.whole(n, `"min_count"`, 1, maxSequenceCalls)
		}
		limit.identity = strconv.AppendInt(limit.identity, count, 10)
		if len(limit.pattern) <= maxSequenceCalls {
			limit.pattern = append(limit.pattern, slices.Repeat([]uint8{uint8(i)}, int(count))...)
		}
	}
	if len(field.items) > maxSteps || len(limit.pattern) > maxSequenceCalls {
		l.fail(field.position, "too_large", "a sequence may have 64 steps, of 1,000 calls in all", "shorten it, or count the calls with a budget")
	}
}

// whole reads a whole number within bounds. After a mistake it returns the least.
func (l *loader) whole(n *node, what string, least, most int64) int64 {
	if !l.expect(n, what, jsondoc.Number) {
		return least
	}
	parsed, _ := number.Parse(n.text)
	size, _ := parsed.Amount()
	value, err := strconv.ParseInt(size.String(), 10, 64)
	if parsed.Negative() {
		value = -value
	}
	if err != nil || value < least || value > most {
		l.fail(n.position, "invalid_value", fmt.Sprintf("%s must be a whole number from %d to %d", what, least, most), "write a number such as 3")
		return least
	}
	return value
}

// duration reads a time of up to a year, which may start with a number of days.
func (l *loader) duration(n *node, what string, least time.Duration) time.Duration {
	length, ok := duration.Parse(n.text)
	if !ok || length < least || length > maxWindow {
		l.fail(n.position, "invalid_value", fmt.Sprintf("%s must be a duration from %v to 366d", what, least), "write it in s, m, h or d, such as 10m or 7d")
	}
	return (length + time.Millisecond - 1).Truncate(time.Millisecond)
}
