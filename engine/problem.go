package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Problem is one mistake in a policy, or one finding about it.
type Problem struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Code names the kind of problem, such as "unknown_field".
	Code    string `json:"code"`
	Message string `json:"message"`
	// Fix is the likely remedy, if there is one.
	Fix string `json:"fix,omitempty"`
}

// String returns "file:line:column: message (fix)". Text from the policy is quoted.
func (p Problem) String() string {
	file := p.File
	if strings.ContainsFunc(file, func(r rune) bool { return !strconv.IsPrint(r) }) {
		file = strconv.Quote(file)
	}
	text := fmt.Sprintf("%s:%d:%d: %s", file, p.Line, p.Column, p.Message)
	if p.Fix != "" {
		text += " (" + p.Fix + ")"
	}
	return text
}

// Problems is every mistake in a policy, in the file's order.
type Problems []Problem

// Error lists the problems, one a line.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// inOrder sorts the problems and drops the repeats that YAML aliases cause.
func (ps Problems) inOrder() Problems {
	slices.SortFunc(ps, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(ps)
}

// quote shows text from a policy in a message, safely and briefly.
func quote(text string) string {
	if short := fmt.Sprintf("%.80s", text); short != text {
		return strconv.Quote(short) + "…"
	}
	return strconv.Quote(text)
}

// synonyms are words that people bring from other tools, and ours for them.
var synonyms = map[string][]string{
	"block": {"deny"}, "reject": {"deny"}, "forbid": {"deny"}, "permit": {"allow"}, "log": {"audit"},
	"hold": {"pending_approval"}, "ask": {"pending_approval"}, "approve": {"pending_approval"},
	"redact": {"sanitize"}, "action": {"verdict"}, "effect": {"verdict"}, "verdict": {"expect", "default_verdict"},
	"name": {"label"}, "description": {"notes"}, "reason": {"message"}, "surface": {"stage"}, "operator": {"op"},
	"args": {"arguments", "args_match"}, "clauses": {"args_match"}, "when": {"args_match"}, "conditions": {"args_match", "clauses"},
	"equals": {"eq"}, "==": {"eq"}, "=": {"eq"}, ">": {"gt"}, "<": {"lt"}, ">=": {"gte"}, "<=": {"lte"},
	"ge": {"gte"}, "le": {"lte"}, "matches": {"regex"}, "match": {"regex"},
}

// nearest returns the choice that word most likely stands for, or "".
func nearest(word string, choices []string) string {
	const longestTypo = 64
	word = strings.ToLower(strings.TrimSpace(word))
	if len(word) > longestTypo {
		return ""
	}
	for _, ours := range synonyms[word] {
		if slices.Contains(choices, ours) {
			return ours
		}
	}
	best, limit := "", max(1, (len(word)+2)/3)
	for _, choice := range choices {
		if distance := levenshtein.ComputeDistance(word, choice); distance <= limit && distance < len(choice)-1 {
			best, limit = choice, distance-1
		}
	}
	for _, choice := range choices {
		if best == "" && len(word) > 3 && strings.Contains(choice, word) {
			best = choice
		}
	}
	return best
}

// suggest words the fix for a word that is not among the choices.
func suggest(word string, choices []string) string {
	if choice := nearest(word, choices); choice != "" {
		return fmt.Sprintf("did you mean %q?", choice)
	}
	return "use one of " + strings.Join(choices, ", ")
}
