package boltstore

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/toolgate/toolgate/store"
)

// A backup is a copy of the database, then backupMark, then the SHA-256 of the copy.
const (
	backupMark   = "\ntoolgate backup\n"
	trailerBytes = int64(len(backupMark) + sha256.Size)
	// spoolName is the copy from which a backup is sent.
	spoolName = FileName + ".spool"
)

// The refusals of backing up and restoring.
var (
	ErrBackingUp = errors.New("another backup is being taken")
	ErrNotBackup = errors.New("it is not a backup, or is cut short")
	ErrChecksum  = errors.New("it is a damaged backup: its checksum does not match")
	ErrOccupied  = errors.New("it already has data")
)

// Backup writes the store as it is at one instant. It copies it within the
// data folder first, since an open transaction would let a slow reader hold up writes.
func (s *Store) Backup(out io.Writer) error {
	if !s.backingUp.TryLock() {
		return ErrBackingUp
	}
	defer s.backingUp.Unlock()
	path := filepath.Join(filepath.Dir(s.path), spoolName)
	defer os.Remove(path)
	if err := s.db.View(func(tx *bbolt.Tx) error { return tx.CopyFile(path, 0o600) }); err != nil {
		return fmt.Errorf("a backup needs room for a copy in the data folder: %w", err)
	}
	spool, err := os.Open(path)
	if err != nil {
		return err
	}
	defer spool.Close()
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(out, sum), spool); err != nil {
		return err
	}
	_, err = out.Write(sum.Sum([]byte(backupMark)))
	return err
}

// checkBackup returns the size of the database in a whole backup.
func checkBackup(path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	size, trailer := info.Size()-trailerBytes, make([]byte, trailerBytes)
	if _, err := file.ReadAt(trailer, size); err != nil || size == 0 || !bytes.HasPrefix(trailer, []byte(backupMark)) {
		return 0, ErrNotBackup
	}
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, size); err != nil {
		return 0, err
	}
	if !bytes.HasSuffix(trailer, sum.Sum(nil)) {
		return 0, ErrChecksum
	}
	return size, nil
}

// adoptBackup turns a backup that was put in the database's place into a database, in a new epoch.
func adoptBackup(path string) error {
	size, err := checkBackup(path)
	if errors.Is(err, ErrNotBackup) || errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := forgetWitness(filepath.Dir(path)); err != nil {
		return err
	}
	return os.Truncate(path, size)
}

// SaveBackup puts what write writes at path, for its owner alone, once it is a whole backup. It replaces only another backup.
func SaveBackup(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a file: name a file to write", path)
		} else if _, err := checkBackup(path); errors.Is(err, ErrNotBackup) {
			return fmt.Errorf("%s exists and is not a backup, so it is left as it is: name another file", path)
		}
	}
	staged, err := stage(filepath.Dir(path), write)
	if err != nil {
		return err
	}
	defer os.Remove(staged)
	return moveInto(staged, path)
}

// stage writes a backup to a new file in dir, and checks it.
func stage(dir string, write func(io.Writer) error) (path string, err error) {
	file, err := os.CreateTemp(dir, ".toolgate-backup-*")
	if err != nil {
		return "", err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		_, err = checkBackup(file.Name())
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

func moveInto(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_, _ = dir.Sync(), dir.Close() // Not every system can flush a folder.
	}
	return nil
}

// Restore makes a backup the store of a folder that is not in use. A database
// that is there is ErrOccupied, unless replace is set: it is then kept, under the name returned.
func Restore(backup, dir string, replace bool) (kept string, err error) {
	source, err := os.Open(backup)
	if err != nil {
		return "", err
	}
	defer source.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	staged, err := stage(dir, func(out io.Writer) error { _, err := io.Copy(out, source); return err })
	if err == nil {
		defer os.Remove(staged)
		err = checkFormat(staged)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", backup, err)
	}

	path := filepath.Join(dir, FileName)
	if _, err := os.Lstat(path); err == nil {
		if errors.Is(verify(path), bolterrors.ErrTimeout) {
			return "", fmt.Errorf("data folder %s: %w", dir, ErrLocked)
		} else if !replace {
			return "", fmt.Errorf("data folder %s: %w", dir, ErrOccupied)
		}
		kept = path + time.Now().UTC().Format(".replaced-20060102T150405.000Z")
		if err := os.Rename(path, kept); err != nil {
			return "", err
		}
	}
	return kept, moveInto(staged, path) // Open adopts it.
}

func checkFormat(path string) error {
	if err := verify(path); err != nil {
		return err
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer db.Close()
	return db.View(func(tx *bbolt.Tx) error {
		meta := tx.Bucket(metaBucket)
		if meta == nil {
			return ErrNotBackup
		}
		return store.CheckFormat(string(meta.Get(formatKey)))
	})
}
