package boltstore

import "golang.org/x/sys/windows"

// freeBytes is what this user may still write to the disk of a folder.
func freeBytes(dir string) (int64, error) {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return int64(free), err
}
