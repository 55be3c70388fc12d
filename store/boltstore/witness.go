package boltstore

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Two small files beside the database tell whether it is the one that was last written here.
const (
	// anchorName is written once in an epoch, so its identity changes only when the folder is copied.
	anchorName = "toolgate.anchor"
	// progressName has the number of the last transaction, which an older copy of the database lacks.
	progressName = "toolgate.progress"
)

// witness is those two files. Neither is flushed: one that is lost starts a new
// epoch, and progress that lags makes no current database look old.
type witness struct {
	anchorPath, anchor string
	progress           *os.File
}

func openWitness(dir string) (w *witness, err error) {
	w = &witness{anchorPath: filepath.Join(dir, anchorName)}
	if err := w.readAnchor(); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	w.progress, err = os.OpenFile(filepath.Join(dir, progressName), os.O_CREATE|os.O_RDWR, 0o600)
	return w, err
}

func (w *witness) readAnchor() error {
	file, err := os.Open(w.anchorPath)
	if err != nil {
		return err
	}
	defer file.Close()
	text, readErr := io.ReadAll(file)
	identity, err := identityOf(file)
	w.anchor = string(text) + " " + identity
	return errors.Join(readErr, err)
}

func (w *witness) renew() error {
	if err := os.WriteFile(w.anchorPath, []byte(rand.Text()), 0o600); err != nil {
		return err
	}
	return w.readAnchor()
}

func (w *witness) close() error { return w.progress.Close() }

// vouches reports whether a database that was bound to an anchor, and has come so far, has lost no write.
func (w *witness) vouches(anchor string, transaction int) bool {
	var seen [numberSize]byte
	_, err := w.progress.ReadAt(seen[:], 0)
	return err == nil && anchor != "" && anchor == w.anchor && uint64(transaction) >= binary.BigEndian.Uint64(seen[:])
}

// saw must come between a commit and its acknowledgement. A witness that cannot keep up withdraws.
func (w *witness) saw(transaction int) {
	if _, err := w.progress.WriteAt(number(uint64(transaction)), 0); err != nil {
		_ = os.Remove(w.anchorPath)
	}
}

// forgetWitness makes the next Open start a new epoch.
func forgetWitness(dir string) error { return os.RemoveAll(filepath.Join(dir, anchorName)) }
