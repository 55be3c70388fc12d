//go:build unix

package boltstore

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// identityOf uses the time of the inode's last change, which no copy can keep.
func identityOf(file *os.File) (string, error) {
	var stat unix.Stat_t
	err := unix.Fstat(int(file.Fd()), &stat)
	return fmt.Sprint(stat.Ctim.Nano()), err
}
