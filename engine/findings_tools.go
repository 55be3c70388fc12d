package engine

import (
	"iter"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/example"
	"github.com/toolgate/toolgate/engine/internal/glob"
)

// toolSet is one glob, and the rules that have it, in the order of evaluation.
type toolSet struct {
	text  string
	rules []*analysed
	// letting are the rules that let calls run, and plain those with no clauses.
	letting, plain []*analysed
	// byEntry files rules under each entry of their clauses, which finds a repeat among thousands.
	byEntry map[entryKey][]*analysed
	// wider are the globs that match all this one does, itself included, and narrower the reverse, without it.
	wider, narrower []*toolSet
	// passed are the calls to these tools that the policy's tests expect to run.
	passed []Call
}

type entryKey struct{ target, json string }

// toolSets relates the globs of a policy to one another.
type toolSets struct {
	index    index
	byBucket map[*bucket]*toolSet
	byText   map[string]*toolSet
	// Of the globs of letting rules, wild have a '*', and open have text after one.
	wild, open []*toolSet
	// servers are those that name all tools of an MCP server, as mcp__crm__* does.
	servers []*toolSet
}

func newToolSets(rules []*analysed) *toolSets {
	t := &toolSets{index: index{exact: map[string]*bucket{}}, byBucket: map[*bucket]*toolSet{}, byText: map[string]*toolSet{}}
	var all []*toolSet
	for _, r := range rules {
		for _, text := range r.globs {
			set := t.byText[text]
			if set == nil {
				b := &bucket{glob: glob.Compile(text)}
				set = &toolSet{text: text}
				t.index.file(b)
				t.byBucket[b], t.byText[text], all = set, set, append(all, set)
			}
			set.add(r)
		}
	}
	for _, set := range all {
		set.wider = t.covering(set.text)
		if len(set.letting) == 0 {
			continue
		}
		for _, wider := range set.wider {
			if wider != set {
				wider.narrower = append(wider.narrower, set)
			}
		}
		if set.isWild() {
			t.wild = append(t.wild, set)
		}
		if set.isOpen() {
			t.open = append(t.open, set)
		} else if strings.HasSuffix(set.text, "__*") {
			t.servers = append(t.servers, set)
		}
	}
	return t
}

func (s *toolSet) isWild() bool { return strings.Contains(s.text, "*") }
func (s *toolSet) isOpen() bool { return strings.Contains(strings.TrimRight(s.text, "*"), "*") }

func (s *toolSet) add(r *analysed) {
	r.tools, s.rules = append(r.tools, s), append(s.rules, r)
	if r.lets() && !r.skips[Response] {
		s.letting = append(s.letting, r)
	}
	if len(r.conditions) == 0 {
		s.plain = append(s.plain, r)
	} else if s.byEntry == nil {
		s.byEntry = map[entryKey][]*analysed{}
	}
	for _, k := range r.conditions {
		for _, entry := range k.entries[:min(len(k.entries), maxSampled)] {
			key := entryKey{k.target, entry.Raw()}
			s.byEntry[key] = append(s.byEntry[key], r)
		}
	}
}

// covering returns the globs that match every name which the given glob or name does.
// One glob includes another exactly if it matches the other's text, stars and all.
func (t *toolSets) covering(text string) (sets []*toolSet) {
	buckets := t.index.find(slices.Clone(t.index.always), text)
	// What follows a star may pair its underscores otherwise, so only the text before it is respelled.
	if head, _, wild := strings.Cut(text, "*"); strings.Contains(head, "__") {
		dotted := withDots(head)
		if wild {
			dotted = strings.TrimSuffix(dotted, "_") + "*"
		}
		buckets = t.index.find(buckets, dotted)
	}
	for _, b := range buckets {
		if set := t.byBucket[b]; !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	return sets
}

func withDots(name string) string {
	return strings.ReplaceAll(strings.TrimPrefix(name, "mcp__"), "__", ".")
}

// dottedShare returns a glob for the tools of a server that a glob with dots covers too.
func dottedShare(server, dotted string) (shared string, ok bool) {
	head := strings.TrimSuffix(server, "*")
	if crossing, ok := example.Crossing(withDots(server), dotted); ok {
		dotted = crossing
	}
	tail, ok := strings.CutPrefix(dotted, withDots(head))
	return head + tail, ok && tail != "*"
}

// names returns names that the glob matches, and every glob of also.
func (t *toolSets) names(text string, also ...*toolSet) []string {
	return slices.DeleteFunc(example.Names(text), func(name string) bool {
		return nameFault(name) != "" || slices.ContainsFunc(also, func(set *toolSet) bool { return !slices.Contains(t.covering(name), set) })
	})
}

// overlapping yields globs of letting rules that share tools with set, each with a glob for those tools.
func (t *toolSets) overlapping(set *toolSet, limit int) iter.Seq2[*toolSet, string] {
	return func(yield func(*toolSet, string) bool) {
		for _, other := range set.wider {
			if !yield(other, set.text) {
				return
			}
		}
		for _, other := range set.narrower[:min(limit, len(set.narrower))] {
			if !yield(other, other.text) {
				return
			}
		}
		for _, other := range t.servers[:min(limit, len(t.servers))] {
			if shared, ok := dottedShare(other.text, set.text); ok && strings.Contains(set.text, ".") && !yield(other, shared) {
				return
			}
		}
		var crossing []*toolSet
		if set.isOpen() {
			crossing = t.wild
		} else if set.isWild() {
			crossing = t.open
		}
		for _, other := range crossing[:min(limit, len(crossing))] {
			shared, ok := example.Crossing(set.text, other.text)
			if !ok {
				shared, ok = example.Crossing(other.text, set.text)
			}
			if ok && !slices.Contains(set.wider, other) && !slices.Contains(other.wider, set) && !yield(other, shared) {
				return
			}
		}
	}
}

// before and after split rules, which are in order, at r.
func before(rules []*analysed, r *analysed) []*analysed {
	i, _ := slices.BinarySearchFunc(rules, r.order, func(x *analysed, order int) int { return x.order - order })
	return rules[:i]
}

func after(rules []*analysed, r *analysed) []*analysed {
	return rules[len(before(rules, &analysed{order: r.order + 1})):]
}

// ends returns the rules, or of more than limit the first and the last ones.
func ends(rules []*analysed, limit int) []*analysed {
	if len(rules) <= limit {
		return rules
	}
	return slices.Concat(rules[:limit/2], rules[len(rules)-limit/2:])
}

// rivals returns the rules of the set that come before r and might take its calls.
func (s *toolSet) rivals(r *analysed, among []*analysed, limit int) []*analysed {
	earlier := before(among, r)
	if len(earlier) <= limit {
		return earlier
	}
	rivals := slices.Clone(ends(before(s.plain, r), limit))
	for _, k := range r.conditions {
		if len(k.entries) > 0 {
			rivals = append(rivals, ends(before(s.byEntry[entryKey{k.target, k.entries[0].Raw()}], r), limit/4)...)
		}
	}
	return append(rivals, ends(earlier, limit)...)
}
