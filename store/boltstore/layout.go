package boltstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"time"

	"go.etcd.io/bbolt"

	"github.com/toolgate/toolgate/store"
)

// Numbers are stored in 8 bytes, high byte first, and times in microseconds.
var (
	metaBucket    = []byte("meta")
	recordBucket  = []byte("records")  // key: version, expiry or 0, value
	expiryBucket  = []byte("expiries") // expiry and key: nothing
	indexBucket   = []byte("indexes")  // a bucket for each index, of member: nothing
	counterBucket = []byte("counters") // name: value
	logBucket     = []byte("logs")     // a bucket for each log, of number: value

	formatKey = []byte("format")
	epochKey  = []byte("epoch")
	anchorKey = []byte("anchor")
)

const (
	numberSize = 8
	headerSize = 2 * numberSize
)

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func expiryOf(stored []byte) int64 { return int64(binary.BigEndian.Uint64(stored[numberSize:])) }

func expiryKey(expiry int64, key []byte) []byte { return append(number(uint64(expiry)), key...) }

// readRecord returns a record whose value is good only during tx.
func readRecord(tx *bbolt.Tx, key string, now time.Time) store.Record {
	stored := tx.Bucket(recordBucket).Get([]byte(key))
	if stored == nil || expiryOf(stored) != 0 && expiryOf(stored) <= now.UnixMicro() {
		return store.Record{}
	}
	return store.Record{Version: store.Version(binary.BigEndian.Uint64(stored)), Value: stored[headerSize:]}
}

func detach(record store.Record) store.Record {
	record.Value = bytes.Clone(record.Value)
	return record
}

func putRecord(tx *bbolt.Tx, w *store.Write, version store.Version, now time.Time) error {
	key := []byte(w.Name)
	if err := deleteRecord(tx, key); err != nil {
		return err
	}
	var expiry int64
	if w.TTL > 0 {
		expiry = now.Add(w.TTL).UnixMicro()
		if err := tx.Bucket(expiryBucket).Put(expiryKey(expiry, key), nil); err != nil {
			return err
		}
	}
	var header [headerSize]byte
	binary.BigEndian.PutUint64(header[:], uint64(version))
	binary.BigEndian.PutUint64(header[numberSize:], uint64(expiry))
	return tx.Bucket(recordBucket).Put(key, append(header[:], w.Value...)) // Unlike make, this clears no memory first.
}

func deleteRecord(tx *bbolt.Tx, key []byte) error {
	records := tx.Bucket(recordBucket)
	stored := records.Get(key)
	if stored == nil {
		return nil
	}
	return errors.Join(tx.Bucket(expiryBucket).Delete(expiryKey(expiryOf(stored), key)), records.Delete(key))
}

// expiredKeys returns the keys of up to limit records whose time has passed.
func expiredKeys(tx *bbolt.Tx, now time.Time, limit int) (keys [][]byte) {
	end := number(uint64(now.UnixMicro()))
	cursor := tx.Bucket(expiryBucket).Cursor()
	for key, _ := cursor.First(); key != nil && bytes.Compare(key, end) < 0 && len(keys) < limit; key, _ = cursor.Next() {
		keys = append(keys, bytes.Clone(key[numberSize:]))
	}
	return keys
}

func readCounter(tx *bbolt.Tx, name string) int64 {
	stored := tx.Bucket(counterBucket).Get([]byte(name))
	if stored == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(stored))
}

func addToCounter(tx *bbolt.Tx, add store.Add) error {
	sum := readCounter(tx, add.Counter) + add.Delta
	if sum == 0 {
		return tx.Bucket(counterBucket).Delete([]byte(add.Counter))
	}
	return tx.Bucket(counterBucket).Put([]byte(add.Counter), number(uint64(sum)))
}

func changeIndex(tx *bbolt.Tx, w *store.Write) error {
	index, err := tx.Bucket(indexBucket).CreateBucketIfNotExists([]byte(w.Name))
	for _, member := range w.Members {
		switch {
		case err != nil:
			return err
		case w.Op == store.OpIndex:
			err = index.Put([]byte(member), nil)
		default:
			err = index.Delete([]byte(member))
		}
	}
	return err
}

func appendToLog(tx *bbolt.Tx, w *store.Write) error {
	log, err := tx.Bucket(logBucket).CreateBucketIfNotExists([]byte(w.Name))
	if err != nil {
		return err
	}
	log.FillPercent = 1 // it only grows at the end
	seq, err := log.NextSequence()
	if err != nil {
		return err
	}
	for old := int64(seq) - int64(w.Keep); old > 0 && log.Get(number(uint64(old))) != nil; old-- {
		if err := log.Delete(number(uint64(old))); err != nil {
			return err
		}
	}
	return log.Put(number(seq), append([]byte{}, w.Value...)) // never nil, which reads as absent
}
