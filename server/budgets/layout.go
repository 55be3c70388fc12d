package budgets

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// A bucket is one record, which expires by itself. It has a receipt in an index from
// its birth, and one more each time that it outgrows the room it has paid for. Receipts
// let the buckets of a budget be listed, and a key's counter is the sum of its receipts.
const (
	receiptIndex = "buckets"
	// sweepKey changes with each sweep, so that no receipt is refunded twice.
	sweepKey      = "buckets:sweep"
	counterPrefix = "bucket-bytes:"
)

func bucketKey(id engine.BucketID) string { return "b:" + string(id[:]) }

func turnKey(policy string) string {
	sum := sha256.Sum256([]byte(policy))
	return "turn:" + string(sum[:8])
}

func counterOf(key string) string { return counterPrefix + key }

func keyOfCounter(counter string) (key string, ok bool) {
	return strings.CutPrefix(counter, counterPrefix)
}

const (
	// leastWeight covers what Redis needs for a record of leastValue bytes and for its receipt.
	leastWeight, leastValue = 512, 128
	maxSubject, maxKeyName  = 64, 32
	// A record starts with its birth, its expiry, and the doublings of its weight.
	headerSize = 4 + 8 + 1
)

var errDamaged = errors.New("a stored bucket is damaged")

// header is the part of a record that can be read without its policy.
type header struct {
	// birth tells the record from an earlier one of its name.
	birth  uint32
	expiry time.Time
}

func readHeader(value []byte) (h header, ok bool) {
	if len(value) < headerSize {
		return h, false
	}
	return header{binary.BigEndian.Uint32(value), time.UnixMilli(int64(binary.BigEndian.Uint64(value[4:])))}, true
}

// bucket is a record as it is stored, and what a batch would make of it.
type bucket struct {
	id     engine.BucketID
	key    string
	limit  *engine.Limit
	record store.Record

	header
	subject, keyName string
	tally            *engine.Tally
	// The weight is accepted so far, and needed after the call at hand.
	accepted, needed int64
	// receipts are for the weight that this batch has accepted. Each is paid by the key whose call needed it.
	receipts []receipt
	// value is the record to be.
	value []byte
}

func (b *bucket) decode() (err error) {
	value := b.record.Value
	b.tally, b.accepted, b.needed, b.receipts = new(engine.Tally), 0, 0, nil
	if b.record.Version == store.Absent {
		b.birth = rand.Uint32()
		return nil
	}
	var ok bool
	if b.header, ok = readHeader(value); !ok {
		return errDamaged
	}
	b.accepted, value = leastWeight<<value[headerSize-1], value[headerSize:]
	for _, text := range []*string{&b.subject, &b.keyName} {
		if len(value) == 0 || len(value) <= int(value[0]) {
			return errDamaged
		}
		*text, value = string(value[1:1+value[0]]), value[1+value[0]:]
	}
	b.tally, err = engine.ReadTally(b.limit, value)
	return err
}

func (b *bucket) encode() {
	doublings := byte(0)
	for leastWeight<<doublings < b.accepted {
		doublings++
	}
	value := binary.BigEndian.AppendUint32(b.value[:0], b.birth)
	value = append(binary.BigEndian.AppendUint64(value, uint64(b.tally.Expiry(b.limit).UnixMilli())), doublings)
	value = append(append(value, byte(len(b.subject))), b.subject...)
	value = append(append(value, byte(len(b.keyName))), b.keyName...)
	b.value = b.tally.Append(value)
}

// metered reports whether a caller can make such buckets at will. Those of keys and policies take no key's room.
func (b *bucket) metered() bool {
	return b.limit.Per == engine.PerRun || b.limit.Per == engine.PerAgent
}

// growth returns the further bytes that the bucket needs now that a call has counted in it.
func (b *bucket) growth(call *Call) int64 {
	if b.accepted == 0 {
		b.subject, b.keyName = clip(b.limit.Subject(&call.Origin), maxSubject), clip(call.KeyName, maxKeyName)
	}
	if b.needed = max(b.accepted, leastWeight); !b.metered() {
		return 0
	}
	b.encode()
	for len(b.value) > leastValue && int64(len(b.value)) > b.needed-leastWeight {
		b.needed *= 2
	}
	return b.needed - b.accepted
}

// accept grants the bucket's growth, at the cost of a key.
func (b *bucket) accept(key string) {
	if !b.tally.Changed || b.needed <= b.accepted {
		return
	}
	r := receipt{limit: b.limit.ID, bucket: b.id}
	if b.metered() {
		r.earlier, r.weight, r.owner = b.accepted, b.needed-b.accepted, key
	}
	b.receipts, b.accepted = append(b.receipts, r), b.needed
}

func clip(text string, size int) string {
	if len(text) > size {
		text = text[:size-len("…")] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// put adds the bucket's write to tx, and appends its new receipts.
func (b *bucket) put(tx *store.Tx, now time.Time, receipts []string) []string {
	b.value = make([]byte, 0, max(len(b.record.Value)+16, leastValue/2)) // A transaction keeps its values.
	b.encode()
	b.expiry = b.tally.Expiry(b.limit)
	tx.Put(b.key, b.value, max(b.expiry.Sub(now), time.Millisecond))
	for _, r := range b.receipts {
		r.header = b.header
		receipts = append(receipts, r.member())
	}
	return receipts
}

// receipt is a member of the index. Those of one limit are in the order of their expiry.
type receipt struct {
	limit  [8]byte
	bucket engine.BucketID
	header
	// earlier is the weight of the bucket's earlier receipts, which keeps this one apart from them.
	earlier, weight int64
	owner           string
}

// receiptGrace dates a receipt after the store has dropped its record.
const receiptGrace = time.Second

func duePrefix(limit [8]byte, due time.Time) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 64), limit[:]...), uint32(due.Unix()))
}

func (r *receipt) member() string {
	member := append(duePrefix(r.limit, r.expiry.Add(receiptGrace)), r.bucket[:]...)
	member = append(binary.BigEndian.AppendUint32(member, r.birth), byte(r.earlier/leastWeight), byte(r.weight/leastWeight))
	return string(append(member, r.owner...))
}

func readReceipt(member string) (r receipt, err error) {
	const ownerAt = 8 + 4 + 16 + 4 + 2
	if len(member) < ownerAt {
		return r, errDamaged
	}
	m := []byte(member)
	r.limit, r.bucket = [8]byte(m), engine.BucketID(m[12:])
	r.expiry, r.birth = time.Unix(int64(binary.BigEndian.Uint32(m[8:])), 0), binary.BigEndian.Uint32(m[28:])
	r.earlier, r.weight, r.owner = int64(m[32])*leastWeight, int64(m[33])*leastWeight, member[ownerAt:]
	return r, nil
}

// afterLimit is above every receipt of a limit, and below those of the next.
func afterLimit(limit [8]byte) string { return string(limit[:]) + "\xff\xff\xff\xff\xff" }
