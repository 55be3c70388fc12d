package events

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/toolgate/toolgate/engine"
)

// Filter selects events. The zero Filter selects all.
type Filter struct {
	RunID, AgentID, Policy string
	// ToolGlob matches as it would in a rule.
	ToolGlob string
	// Verdict, if not nil, is the verdict or the shadow verdict.
	Verdict    *engine.Verdict
	ShadowOnly bool
	// Since is the first time that is let in, and Until the first that is not.
	Since, Until time.Time
	// Losses also selects the marks of losses in that time, whatever the rest says.
	Losses bool
}

// sieve is a Filter made ready. One goroutine may use it.
type sieve struct {
	run, agent, policy string
	tool               *engine.ToolGlob // nil for any
	classes            [classes]bool
	within             span
	losses             bool
	// barren are the digests of tools of which none passes.
	barren map[uint64]bool
}

var allTime = span{math.MinInt64 + 1, math.MaxInt64}

func nanoseconds(t time.Time) int64 { return int64(max(t.Sub(time.Unix(0, 0)), 0)) } // Sub stops at the highest.

func (f *Filter) sieve() *sieve {
	// A name is looked for as it was stored.
	s := &sieve{run: MaskName(f.RunID), agent: MaskName(f.AgentID), policy: f.Policy, within: allTime, losses: f.Losses}
	s.barren = map[uint64]bool{}
	if f.ToolGlob != "" {
		s.tool = engine.NewToolGlob(f.ToolGlob)
	}
	for c := range classes {
		var e Event
		e.setClass(c)
		s.classes[c] = (e.Shadowed || !f.ShadowOnly) && (f.Verdict == nil || e.Verdict == *f.Verdict || e.Shadowed && e.ShadowVerdict == *f.Verdict)
	}
	if !f.Since.IsZero() {
		s.within.first = nanoseconds(f.Since)
	}
	if !f.Until.IsZero() {
		s.within.last = nanoseconds(f.Until) - 1
	}
	return s
}

func (s *sieve) passes(u *unpacked, r *row) bool {
	if r.time < s.within.first || r.time > s.within.last {
		return false
	}
	if r.isLoss() {
		return s.losses
	}
	return s.classes[r.class()] && (s.run == "" || s.run == u.dictionary[r.run]) && (s.agent == "" || s.agent == u.dictionary[r.agent]) &&
		(s.policy == "" || s.policy == u.policy(r)) && (s.tool == nil || s.tool.Match(u.dictionary[r.tool]))
}

// takesAny reports whether only time limits what passes.
func (s *sieve) takesAny() bool {
	return s.run == "" && s.agent == "" && s.policy == "" && s.tool == nil && !slices.Contains(s.classes[:], false)
}

// candidates lists the blocks of some segments that their summaries do not rule out.
func (s *sieve) candidates(ctx context.Context, v view, segments []segment) (refs []blockRef, _ error) {
	overviews, err := readParts[*overview](ctx, v, overviewRecord, segments)
	if err != nil {
		return nil, err
	}
	sets := make([]blockSet, len(segments))
	for i := range sets {
		sets[i] = everyBlock
	}
	for record, name := range map[string]string{runsRecord: s.run, agentsRecord: s.agent} {
		if name == "" {
			continue
		}
		tables, err := readParts[*nameTable](ctx, v, record, segments)
		if err != nil {
			return nil, err
		}
		for i, table := range tables {
			sets[i] = sets[i].and(s.blocksWithName(table, name))
		}
	}
	for i, o := range overviews {
		set := s.narrow(sets[i], o)
		if s.losses {
			set = set.or(o.lossy)
		}
		for place := 0; set != (blockSet{}) && place < len(o.blocks); place++ {
			if set.has(place) && o.blocks[place].overlaps(s.within) {
				refs = append(refs, o.blocks[place])
			}
		}
	}
	return refs, nil
}

func (s *sieve) blocksWithName(table *nameTable, name string) blockSet {
	var r nameRow
	if table.find(hashName(name), &r) {
		for c, n := range r.counts {
			if n > 0 && s.classes[c] {
				return r.blocks
			}
		}
	}
	return blockSet{}
}

// narrow keeps the blocks that have the verdict, the policy and the tool in one event.
func (s *sieve) narrow(set blockSet, o *overview) blockSet {
	var withClass, withAll blockSet
	for c, blocks := range o.byClass {
		if s.classes[c] {
			withClass = withClass.or(blocks)
		}
	}
	if set = set.and(withClass); set == (blockSet{}) || s.tool == nil && s.policy == "" {
		return set
	}
	if s.barren[o.toolsDigest()] {
		return withAll
	}
	for i := range o.tools {
		t := &o.tools[i]
		if s.classes[t.class()] && (s.policy == "" || s.policy == t.policy) && (s.tool == nil || t.kind >= unnamed || s.tool.Match(t.name)) {
			withAll = withAll.or(t.blocks)
		}
	}
	s.barren[o.toolsDigest()] = withAll == blockSet{}
	return set.and(withAll)
}
