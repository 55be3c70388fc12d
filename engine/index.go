package engine

import (
	"slices"

	"github.com/toolgate/toolgate/engine/internal/glob"
)

// index finds the rules whose globs match a tool name, without trying them all.
// Rules are named by their place in the order of evaluation.
type index struct {
	exact map[string]*bucket
	// A pattern is filed under its longest literal part.
	prefixes, suffixes, infixes affixes
	always                      []*bucket
}

// bucket holds the rules that share one glob.
type bucket struct {
	all []int32
	// unkeyed are the rules that no table in keyed accounts for.
	unkeyed []int32
	keyed   []*valueIndex
	glob    glob.Glob
	// browses is set if a rule's path goes inside the arguments.
	browses bool
	// sanitizes is set if one of the rules does.
	sanitizes bool
}

// affixes files buckets under a text that a name must contain.
type affixes struct {
	buckets map[string][]*bucket
	lengths []affixLength // ascending
}

// affixLength notes which bytes begin and end the affixes of one length, which
// spares most look-ups.
type affixLength struct {
	length      int
	first, last uint64
}

func byteBit(b byte) uint64 { return 1 << (b % 64) }

func newIndex(rules []*rule) index {
	x := index{exact: make(map[string]*bucket, len(rules))}
	byGlob := make(map[string]*bucket, len(rules))
	for i, r := range rules {
		browses := slices.ContainsFunc(r.clauses, func(c clause) bool { return c.path.String() != "$" })
		for _, pattern := range r.globs {
			b := byGlob[pattern]
			if b == nil {
				b = &bucket{glob: glob.Compile(pattern)}
				byGlob[pattern] = b
				x.file(b)
			}
			b.all, b.browses = append(b.all, int32(i)), b.browses || browses
			b.sanitizes = b.sanitizes || r.finder != nil
		}
	}
	for _, b := range byGlob {
		b.keyed, b.unkeyed = indexByValue(rules, b.all)
	}
	return x
}

func (x *index) file(b *bucket) {
	prefix, suffix, infix := b.glob.Prefix(), b.glob.Suffix(), b.glob.Infix()
	switch longest := max(len(prefix), len(suffix), len(infix)); {
	case b.glob.Literal():
		x.exact[prefix] = b
	case longest == 0:
		x.always = append(x.always, b)
	case longest == len(prefix):
		x.prefixes.add(prefix, b)
	case longest == len(suffix):
		x.suffixes.add(suffix, b)
	default:
		x.infixes.add(infix, b)
	}
}

func (a *affixes) add(affix string, b *bucket) {
	if a.buckets == nil {
		a.buckets = map[string][]*bucket{}
	}
	a.buckets[affix] = append(a.buckets[affix], b)
	i, found := slices.BinarySearchFunc(a.lengths, len(affix), func(l affixLength, n int) int { return l.length - n })
	if !found {
		a.lengths = slices.Insert(a.lengths, i, affixLength{length: len(affix)})
	}
	a.lengths[i].first |= byteBit(affix[0])
	a.lengths[i].last |= byteBit(affix[len(affix)-1])
}

func (l *affixLength) admits(part string) bool {
	return l.first&byteBit(part[0]) != 0 && l.last&byteBit(part[len(part)-1]) != 0
}

// find appends the buckets whose glob matches name. One may come twice.
func (x *index) find(found []*bucket, name string) []*bucket {
	if b := x.exact[name]; b != nil {
		found = append(found, b)
	}
	for _, l := range x.prefixes.lengths {
		if l.length <= len(name) && l.admits(name[:l.length]) {
			found = matching(found, x.prefixes.buckets[name[:l.length]], name)
		}
	}
	for _, l := range x.suffixes.lengths {
		if start := len(name) - l.length; start >= 0 && l.admits(name[start:]) {
			found = matching(found, x.suffixes.buckets[name[start:]], name)
		}
	}
	for _, l := range x.infixes.lengths {
		for end := l.length; end <= len(name); end++ {
			if part := name[end-l.length : end]; l.admits(part) {
				found = matching(found, x.infixes.buckets[part], name)
			}
		}
	}
	return found
}

func matching(found, candidates []*bucket, name string) []*bucket {
	for _, b := range candidates {
		if b.glob.Match(name) {
			found = append(found, b)
		}
	}
	return found
}

// queue merges ascending lists of rules into one, without repeats.
type queue [][]int32

func (q *queue) add(rules []int32) {
	if len(rules) > 0 {
		*q = append(*q, rules)
	}
}

// after returns the first rule that comes after previous, or -1.
func (q queue) after(previous int32) int32 {
	next := int32(-1)
	for i, rules := range q {
		for len(rules) > 0 && rules[0] <= previous {
			rules = rules[1:]
			q[i] = rules
		}
		if len(rules) > 0 && (next < 0 || rules[0] < next) {
			next = rules[0]
		}
	}
	return next
}
