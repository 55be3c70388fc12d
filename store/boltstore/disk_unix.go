//go:build unix

package boltstore

import "golang.org/x/sys/unix"

// freeBytes is what an ordinary user may still write to the disk of a folder.
func freeBytes(dir string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}
