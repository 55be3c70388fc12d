package events

import (
	"hash/maphash"
	"math/bits"
	"sort"
	"sync"
)

// summary is what a segment has in place of indexes. Each part is a record, which never changes.
type summary struct {
	*overview
	*timeline
	runs, agents *nameTable
}

func newPart(record string) stored {
	switch record {
	case overviewRecord:
		return new(overview)
	case timelineRecord:
		return new(timeline)
	}
	return new(nameTable)
}

func (s *summary) part(record string) stored {
	switch record {
	case overviewRecord:
		return s.overview
	case timelineRecord:
		return s.timeline
	case runsRecord:
		return s.runs
	}
	return s.agents
}

// blockSet is some blocks, by their places in a segment.
type blockSet [segmentBlocks / 64]uint64

var everyBlock = blockSet{^uint64(0), ^uint64(0)}

func (s *blockSet) add(place int)             { s[place/64%len(s)] |= 1 << (place % 64) }
func (s blockSet) has(place int) bool         { return s[place/64%len(s)]&(1<<(place%64)) != 0 }
func (s blockSet) or(other blockSet) blockSet { return blockSet{s[0] | other[0], s[1] | other[1]} }
func (s blockSet) and(other blockSet) blockSet {
	return blockSet{s[0] & other[0], s[1] & other[1]}
}

func (s blockSet) appendPlaces(places []byte) []byte {
	for i, word := range s {
		for ; word != 0; word &= word - 1 {
			places = append(places, byte(64*i+bits.TrailingZeros64(word)))
		}
	}
	return places
}

func (s *blockSet) code(c *codec) {
	for i := range s {
		number(c, &s[i])
	}
}

// overview tells which blocks have which times, tools, policies and verdicts.
type overview struct {
	blocks []blockRef
	// lossy are the blocks with the mark of a loss, and byClass those with each class.
	lossy   blockSet
	byClass [classes]blockSet
	tools   []toolRow

	digesting sync.Once
	digest    uint64
}

// toolsDigest is the same for overviews with the same tool keys, as most have. It is good in this process alone.
func (o *overview) toolsDigest() uint64 {
	o.digesting.Do(func() {
		for i := range o.tools {
			o.digest += maphash.Comparable(seed, o.tools[i].toolKey)
		}
	})
	return o.digest
}

// maxToolRows bounds a segment's tools. Those past it are counted together, as unnamed.
const maxToolRows = 4096

type toolRow struct {
	toolKey
	count, last int64
	blocks      blockSet
}

type toolKey struct {
	policy, name string
	// kind is the class, plus unnamed.
	kind int32
}

const unnamed = classBits + 1

func (k *toolKey) class() class { return class(k.kind & classBits) }

func (o *overview) code(c *codec) {
	list(c, &o.blocks)
	o.lossy.code(c)
	for i := range o.byClass {
		o.byClass[i].code(c)
	}
	list(c, &o.tools)
}

func (t *toolRow) code(c *codec) {
	c.text(&t.policy)
	c.text(&t.name)
	number(c, &t.kind)
	c.numbers(&t.count, &t.last)
	t.blocks.code(c)
}

// timeline counts a segment's decisions by policy and second.
type timeline struct {
	policies []series
	losses   []lossRow
}

type series struct {
	policy string
	// seconds are in order, and each counts all up to its end.
	seconds []secondRow
}

type secondRow struct {
	second int64
	counts [classes]int32
}

type lossRow struct{ time, count int64 }

func (t *timeline) code(c *codec) {
	list(c, &t.policies)
	list(c, &t.losses)
}

func (s *series) code(c *codec) {
	c.text(&s.policy)
	list(c, &s.seconds)
}

func (s *secondRow) code(c *codec) {
	number(c, &s.second)
	for i := range s.counts {
		number(c, &s.counts[i])
	}
}

func (l *lossRow) code(c *codec) { c.numbers(&l.time, &l.count) }

// before counts the decisions before a second.
func (s *series) before(second int64) (counts [classes]int32) {
	if n := sort.Search(len(s.seconds), func(i int) bool { return s.seconds[i].second >= second }); n > 0 {
		return s.seconds[n-1].counts
	}
	return counts
}
