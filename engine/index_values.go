package engine

import (
	"hash/maphash"
	"slices"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
)

// minKeyedRules is how many rules must test one argument before a table pays.
const minKeyedRules = 4

// valueIndex narrows rules that test one argument with eq or in down to those
// whose clause is not plainly false. Every rule that it yields is still evaluated.
type valueIndex struct {
	valueKey
	all    []int32
	byHash map[uint64][]int32
}

// valueKey is what the rules of one valueIndex have in common.
type valueKey struct {
	path       *selector.Path
	numeric    bool
	ignoreCase bool
}

var hashSeed = maphash.MakeSeed()

// key reports whether the clause is false for every value but its own strings,
// or its own numbers.
func (c *clause) key() (key valueKey, set *valueSet, ok bool) {
	set, ok = c.operator.(*valueSet)
	if !ok || c.negated || c.required || !c.path.Singular() {
		return key, nil, false
	}
	key = valueKey{c.path, set.kinds == 1<<jsondoc.Number, set.ignoreCase}
	return key, set, key.numeric || set.kinds == 1<<jsondoc.String
}

func (s *valueSet) hashes() (hashes []uint64) {
	for _, text := range s.texts {
		hashes = append(hashes, maphash.String(hashSeed, text))
	}
	for _, n := range s.numbers {
		hashes = append(hashes, n.Hash())
	}
	return hashes
}

// indexByValue files each rule under its clause that tells most rules apart.
func indexByValue(rules []*rule, members []int32) (keyed []*valueIndex, unkeyed []int32) {
	if len(members) < minKeyedRules {
		return nil, members
	}
	distinct := distinctValues(rules, members)
	tables := map[valueKey]*valueIndex{}
	for _, member := range members {
		var best valueKey
		var bestSet *valueSet
		for i := range rules[member].clauses {
			if key, set, ok := rules[member].clauses[i].key(); ok && len(distinct[key]) > len(distinct[best]) {
				best, bestSet = key, set
			}
		}
		if bestSet == nil {
			unkeyed = append(unkeyed, member)
			continue
		}
		table := tables[best]
		if table == nil {
			table = &valueIndex{valueKey: best, byHash: map[uint64][]int32{}}
			tables[best] = table
		}
		table.all = append(table.all, member)
		for _, hash := range bestSet.hashes() {
			table.byHash[hash] = append(table.byHash[hash], member)
		}
	}
	for _, table := range tables {
		if len(table.all) < minKeyedRules {
			unkeyed = append(unkeyed, table.all...)
		} else {
			keyed = append(keyed, table)
		}
	}
	slices.Sort(unkeyed)
	return keyed, unkeyed
}

func distinctValues(rules []*rule, members []int32) map[valueKey]map[uint64]bool {
	distinct := map[valueKey]map[uint64]bool{}
	for _, member := range members {
		for i := range rules[member].clauses {
			key, set, ok := rules[member].clauses[i].key()
			if !ok {
				continue
			}
			if distinct[key] == nil {
				distinct[key] = map[uint64]bool{}
			}
			for _, hash := range set.hashes() {
				distinct[key][hash] = true
			}
		}
	}
	return distinct
}

func (x *valueIndex) candidates(ev *evaluation) []int32 {
	selection := ev.selected(x.path)
	if selection.Doubt != "" {
		return x.all
	}
	if len(selection.Values) == 0 || selection.Values[0].Kind() == jsondoc.Null {
		return nil
	}
	v := selection.Values[0]
	if x.numeric {
		if n, ok := numberOf(v); ok {
			return x.byHash[n.Hash()]
		}
	} else if v.Kind() == jsondoc.String {
		text := v.Text()
		if x.ignoreCase {
			text = ev.folded(text)
		}
		return x.byHash[maphash.String(hashSeed, text)]
	}
	return x.all
}
