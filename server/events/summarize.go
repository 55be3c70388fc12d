package events

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// wanted is which parts of a summary to make.
type wanted struct{ tools, timeline, runs, agents bool }

var everySummary = wanted{true, true, true, true}

// summarizer keeps its memory from one summary to the next.
type summarizer struct {
	block        unpacked
	runs, agents nameRows
	toolPlaces   map[toolKey]int32
	// lastTool has, for each entry of the block's dictionary, the row that its tool was last counted in.
	lastTool []toolUse
}

type toolUse struct {
	row    int32 // from 1
	source uint16
	class  class
}

// nameRows gathers the rows of a nameTable.
type nameRows struct {
	rows   []nameRow
	places map[uint64]int32
	// ofEntry has the row, from 1, of each entry of the block's dictionary that has been looked up.
	ofEntry []int32
}

func zeroed[T any](items []T, size int) []T {
	items = slices.Grow(items[:0], size)[:size]
	clear(items)
	return items
}

func emptied[K comparable](places map[K]int32) map[K]int32 {
	if clear(places); places == nil {
		return map[K]int32{}
	}
	return places
}

// summarize passes over a block that is missing or damaged.
func (s *summarizer) summarize(refs []blockRef, blocks [][]byte, want wanted) summary {
	o, seconds, base := &overview{blocks: refs}, secondCounts{byPolicy: map[string]map[int64]*secondRow{}}, int64(0)
	s.toolPlaces = emptied(s.toolPlaces)
	for _, names := range []*nameRows{&s.runs, &s.agents} {
		names.rows, names.places = names.rows[:0], emptied(names.places)
	}
	u := &s.block
	for place, data := range blocks {
		_ = u.read(data)
		base, seconds.current = refs[0].first, nil
		entries := len(u.dictionary)
		s.lastTool, s.runs.ofEntry, s.agents.ofEntry = zeroed(s.lastTool, entries), zeroed(s.runs.ofEntry, entries), zeroed(s.agents.ofEntry, entries)
		for i := range u.rows {
			r := &u.rows[i]
			if r.isLoss() {
				o.lossy.add(place)
				seconds.losses = append(seconds.losses, lossRow{r.time, r.number})
				continue
			}
			if o.byClass[r.class()].add(place); want.tools {
				s.countTool(o, r, place)
			}
			if want.timeline {
				seconds.count(u, r)
			}
			if want.runs {
				s.runs.count(u, r, r.run, place)
			}
			if want.agents {
				s.agents.count(u, r, r.agent, place)
			}
		}
	}
	clear(s.toolPlaces) // Its names would keep the blocks in memory.
	return summary{o, seconds.timeline(), newNameTable(s.runs.rows, base), newNameTable(s.agents.rows, base)}
}

func (s *summarizer) countTool(o *overview, r *row, place int) {
	use := &s.lastTool[r.tool]
	if use.row == 0 || use.source != r.source || use.class != r.class() {
		key := toolKey{s.block.policy(r), s.block.dictionary[r.tool], int32(r.class())}
		at := s.toolPlaces[key]
		if at == 0 && len(o.tools) >= maxToolRows {
			key.name, key.kind = "", key.kind|unnamed
			at = s.toolPlaces[key]
		}
		if at == 0 {
			o.tools = append(o.tools, toolRow{toolKey: key, last: r.time})
			at = int32(len(o.tools))
			s.toolPlaces[key] = at
		}
		*use = toolUse{at, r.source, r.class()}
	}
	tool := &o.tools[use.row-1]
	tool.count, tool.last = tool.count+1, max(tool.last, r.time)
	tool.blocks.add(place)
}

func (n *nameRows) count(u *unpacked, r *row, entry uint16, place int) {
	at := n.ofEntry[entry]
	if at == 0 {
		if u.dictionary[entry] == "" {
			return
		}
		hash := hashName(u.dictionary[entry])
		if at = n.places[hash]; at == 0 {
			n.rows = append(n.rows, nameRow{span: emptySpan, hash: hash})
			at = int32(len(n.rows))
			n.places[hash] = at
		}
		n.ofEntry[entry] = at
		n.rows[at-1].blocks.add(place)
	}
	name := &n.rows[at-1]
	name.counts[r.class()]++
	name.include(span{r.time, r.time})
}

// secondCounts gathers a timeline.
type secondCounts struct {
	byPolicy map[string]map[int64]*secondRow
	losses   []lossRow
	// current is the row of the event before, and source that event's.
	current *secondRow
	source  uint16
}

func (s *secondCounts) count(u *unpacked, r *row) {
	if second := r.time / int64(time.Second); s.current == nil || s.current.second != second || s.source != r.source {
		policy := u.policy(r)
		if s.byPolicy[policy] == nil {
			s.byPolicy[policy] = map[int64]*secondRow{}
		}
		if s.current, s.source = s.byPolicy[policy][second], r.source; s.current == nil {
			s.current = &secondRow{second: second}
			s.byPolicy[policy][second] = s.current
		}
	}
	s.current.counts[r.class()]++
}

func (s *secondCounts) timeline() *timeline {
	t := &timeline{losses: s.losses}
	for policy, rows := range s.byPolicy {
		seconds := make([]secondRow, 0, len(rows))
		var total secondRow
		for _, r := range slices.SortedFunc(maps.Values(rows), func(a, b *secondRow) int { return cmp.Compare(a.second, b.second) }) {
			for c, n := range r.counts {
				total.counts[c] += n
			}
			total.second = r.second
			seconds = append(seconds, total)
		}
		t.policies = append(t.policies, series{policy, seconds})
	}
	return t
}
