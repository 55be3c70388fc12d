package engine

import (
	"strings"

	"github.com/toolgate/toolgate/engine/internal/glob"
)

// ToolGlob matches tool names as a rule's tool_name_glob does. One goroutine may use it.
type ToolGlob struct {
	glob glob.Glob
	ev   evaluation
}

// NewToolGlob compiles a pattern.
func NewToolGlob(pattern string) *ToolGlob { return &ToolGlob{glob: glob.Compile(pattern)} }

// Match reports whether either spelling of a name matches.
func (g *ToolGlob) Match(tool string) bool {
	return g.glob.Match(tool) || strings.Contains(tool, "__") && g.glob.Match(g.ev.dotted(tool))
}

// RuleFor returns the first rule that is written for a tool, or nil. A rule for every tool does not count.
func (p *Policy) RuleFor(tool string) *Rule {
	ev := acquireEvaluation()
	defer ev.release()
	ev.findBuckets(&p.index, tool)
	ev.queue = ev.queue[:0]
	for _, b := range ev.buckets[len(p.index.always):] {
		ev.queue.add(b.all)
	}
	if first := ev.queue.after(-1); first >= 0 {
		return &p.rules[first].Rule
	}
	return nil
}
