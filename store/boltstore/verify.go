package boltstore

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
)

// ErrDamaged means that the file is cut short, or has pages that are not what they should be.
var ErrDamaged = errors.New("it is damaged, perhaps by a copy that was cut short or made while a server ran; restore a backup, or move it away to start with no keys and no holds")

// verify reads the pages of an existing file where a failure can be caught.
// To open one for writing, bbolt reads them on a goroutine whose panic ends the process.
func verify(path string) (err error) {
	if file, err := os.Stat(path); err != nil || file.Size() == 0 {
		return nil // opening it makes it, or says why it cannot
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w (%v)", ErrDamaged, cause)
		}
	}()
	return db.View(func(tx *bbolt.Tx) error {
		// The size is read again, as a server that was ending may have had the file until now.
		if file, err := os.Stat(path); err == nil && tx.Size() > file.Size() {
			return ErrDamaged
		}
		return tx.ForEach(func(_ []byte, bucket *bbolt.Bucket) error {
			bucket.Stats() // visits every page, those of nested buckets too
			return nil
		})
	})
}
