//go:build unix

package hook

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner matters under sudo, which would leave the user a file of root's.
func keepOwner(file *os.File, old fs.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
