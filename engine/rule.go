package engine

import (
	"crypto/sha256"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/engine/internal/detect"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/internal/duration"
)

// Limits on how long a hold waits.
const (
	defaultApprovalTTL = time.Hour
	minApprovalTTL     = time.Second
	maxApprovalTTL     = 30 * 24 * time.Hour
)

var (
	ruleShape = shape{
		what: "a rule",
		fields: []string{
			"priority", "label", "tool_name_glob", "args_match", "verdict",
			"notes", "message", "risk_factors", "stage", "sanitize", "approval_ttl",
		},
		required: []string{"verdict"},
	}
	argsMatchShape = shape{what: `"args_match"`, fields: []string{"clauses"}, required: []string{"clauses"}}
	stageNames     = []string{"response", "inbound", "both"}
)

// rule is a compiled rule.
type rule struct {
	clauses []clause
	// skips marks the surface, if any, that the rule's stage leaves out.
	skips [2]bool
	Rule
	// matched is the decision when the rule surely matches a call.
	matched Decision
	// named holds its variants, if the rule looks under several names.
	named map[string]*Decision
	// finder is what a sanitize rule redacts, and clean its decision when there is none of that.
	finder *detect.Finder
	clean  *Decision

	globs       []string
	message     string
	riskFactors []string
	column      int
}

// stops reports whether the rule keeps a call from running as sent.
func (r *rule) stops() bool { return !r.Verdict.Passes() }

// catchesAll reports whether the rule matches every call.
func (r *rule) catchesAll() bool {
	return len(r.clauses) == 0 && !r.skips[Response] &&
		slices.ContainsFunc(r.globs, func(glob string) bool { return strings.Trim(glob, "*") == "" })
}

func (l *loader) rules(nodes []*node) []*rule {
	rules := make([]*rule, 0, len(nodes))
	priority := 0
	for i, n := range nodes {
		if !l.object(n, &ruleShape) {
			continue
		}
		priority = l.priority(n.field("priority"), priority)
		r := l.rule(n)
		r.Priority = priority
		if r.Label == "" {
			r.Label = "rule " + strconv.Itoa(i+1)
		}
		rules = append(rules, r)
	}
	return rules
}

func (l *loader) priority(n *node, inherited int) int {
	if !l.expect(n, `"priority"`, jsondoc.Number) {
		return inherited
	}
	priority, _ := strconv.ParseFloat(n.text, 64)
	if float64(int32(priority)) != priority {
		l.fail(n.position, "invalid_value", `"priority" must be a whole number between -2 and 2 billion`, "write a number such as 10")
	}
	return int(priority)
}

func (l *loader) rule(n *node) *rule {
	r := &rule{globs: l.globs(n.field("tool_name_glob")), message: l.prose(n.field("message"), `"message"`)}
	r.Label, r.Line, r.column = l.prose(n.field("label"), `"label"`), n.line, n.column
	l.prose(n.field("notes"), `"notes"`)
	verdict := l.choice(n.field("verdict"), `"verdict"`, verdictNames)
	r.Verdict = Verdict(max(verdict, 0))
	for _, factor := range l.list(n.field("risk_factors"), `"risk_factors"`) {
		if l.expect(factor, "a risk factor", jsondoc.String) {
			r.riskFactors = append(r.riskFactors, factor.text)
		}
	}
	stage := l.choice(n.field("stage"), `"stage"`, stageNames)
	r.skips[Response], r.skips[Inbound] = stage == int(Inbound), stage == int(Response)

	if match := n.field("args_match"); l.object(match, &argsMatchShape) {
		for _, item := range l.list(match.field("clauses"), `"clauses"`) {
			r.clauses = append(r.clauses, l.clause(item, r.Verdict))
		}
	}

	if r.Verdict == PendingApproval {
		sum := sha256.Sum256(n.appendJSON(nil))
		r.ApprovalTTL, r.Digest = l.approvalTTL(n.field("approval_ttl")), shortDigest(sum[:])
	} else if verdict >= 0 {
		l.onlyWith(n, "approval_ttl", PendingApproval)
	}
	if r.Verdict == Sanitize {
		r.finder = l.sanitizer(n)
	} else if verdict >= 0 {
		l.onlyWith(n, "sanitize", Sanitize)
	}
	return r
}

// onlyWith refuses a field that belongs to rules of another verdict.
func (l *loader) onlyWith(n *node, field string, verdict Verdict) {
	if value := n.field(field); value != nil {
		l.fail(value.position, "invalid_value", strconv.Quote(field)+" applies only to a "+verdict.String()+" rule", "remove it, or change the verdict")
	}
}

var everyTool = []string{"*"}

func (l *loader) globs(n *node) (globs []string) {
	if n == nil {
		return everyTool
	}
	for _, glob := range l.texts(n, `"tool_name_glob"`) {
		if fault := nameFault(glob.text); fault != "" {
			l.fail(glob.position, "invalid_value", "the glob "+fault+", so no tool can match it", `write a name or a pattern; "*" is every tool`)
		}
		globs = append(globs, glob.text)
	}
	return globs
}

func (l *loader) approvalTTL(n *node) time.Duration {
	if n == nil {
		return defaultApprovalTTL
	}
	ttl, ok := duration.Parse(n.text)
	if !ok || ttl < minApprovalTTL || ttl > maxApprovalTTL {
		l.fail(n.position, "invalid_value", `"approval_ttl" must be a duration from 1s to 30d`, "write it in s, m, h or d, such as 15m or 2d")
	}
	return ttl
}
