package events

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// nameTable has a row for each run, or each agent, of a segment. There may be
// one for every event, so it is a hash table that is read just as it is stored.
type nameTable struct {
	// base is the time from which those of the rows are counted.
	base int64
	// A slot has four bytes: one of the hash, and one more than the offset of its row, or 0.
	slots string
	rows  string
}

// nameRow knows its name only by its hash.
type nameRow struct {
	span
	hash   uint64
	counts Counts
	blocks blockSet
}

// rank orders rows by their latest event.
func (r *nameRow) rank() position { return position{time: r.last, block: int64(r.hash)} }

func hashName(name string) uint64 { return xxhash.Sum64String(name) }

const (
	slotBytes = 4
	hashBytes = 8
)

func (t *nameTable) code(c *codec) {
	number(c, &t.base)
	c.text(&t.slots)
	c.text(&t.rows)
}

func firstSlot(hash uint64, slots int) int { return int(hash >> 32 * uint64(slots) >> 32) }

func newNameTable(rows []nameRow, base int64) *nameTable {
	count := len(rows) + len(rows)/2 + 1
	slots, data := make([]byte, slotBytes*count), make([]byte, 0, 20*len(rows))
	order := make([]int32, len(rows))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return rows[a].rank().compare(rows[b].rank()) })
	for _, i := range slices.Backward(order) {
		r := &rows[i]
		at := firstSlot(r.hash, count)
		for binary.LittleEndian.Uint32(slots[slotBytes*at:]) != 0 {
			if at++; at == count {
				at = 0
			}
		}
		binary.LittleEndian.PutUint32(slots[slotBytes*at:], uint32(len(data)+1)<<8|uint32(byte(r.hash)))
		data = r.appendTo(data, base)
	}
	return &nameTable{base, readerOf(slots).rest, readerOf(data).rest}
}

func (r *nameRow) appendTo(data []byte, base int64) []byte {
	data = binary.LittleEndian.AppendUint64(data, r.hash)
	data = binary.AppendUvarint(binary.AppendVarint(data, r.last-base), uint64(r.last-r.first))
	present := len(data)
	data = append(data, 0)
	for c, n := range r.counts {
		if n > 0 {
			data[present] |= 1 << c
			data = binary.AppendUvarint(data, uint64(n))
		}
	}
	size := len(data)
	data = r.blocks.appendPlaces(append(data, 0))
	data[size] = byte(len(data) - size - 1)
	return data
}

func (r *reader) byte() (b byte) {
	if r.rest == "" {
		r.fail()
		return 0
	}
	b, r.rest = r.rest[0], r.rest[1:]
	return b
}

func (t *nameTable) readRow(in *reader, r *nameRow) bool {
	if len(in.rest) < hashBytes {
		return false
	}
	*r = nameRow{hash: binary.LittleEndian.Uint64(bytesOf(in.rest))}
	in.rest = in.rest[hashBytes:]
	r.last = t.base + in.int()
	r.first = r.last - int64(in.uint())
	for c, present := 0, in.byte(); present != 0; c, present = c+1, present>>1 {
		if present&1 != 0 {
			r.counts[c] = int64(in.uint())
		}
	}
	for range in.byte() {
		r.blocks.add(int(in.byte()))
	}
	return !in.failed
}

// find reports whether there is a row with this hash, and then r is that row.
func (t *nameTable) find(hash uint64, r *nameRow) bool {
	slots, count := bytesOf(t.slots), len(t.slots)/slotBytes
	for at, tried := firstSlot(hash, count), 0; tried < count; tried++ {
		slot := binary.LittleEndian.Uint32(slots[slotBytes*at:])
		offset := int(slot>>8) - 1
		if offset < 0 || offset > len(t.rows) {
			break
		}
		if byte(slot) == byte(hash) && t.readRow(&reader{rest: t.rows[offset:]}, r) && r.hash == hash {
			return true
		}
		if at++; at == count {
			at = 0
		}
	}
	return false
}

// all gives each row in the same memory, the highest in rank first.
func (t *nameTable) all() iter.Seq[*nameRow] {
	return func(yield func(*nameRow) bool) {
		var r nameRow
		for in := (reader{rest: t.rows}); t.readRow(&in, &r); {
			if !yield(&r) {
				return
			}
		}
	}
}
