package boltstore

import (
	"fmt"
	"os"

	"golang.org/x/sys/windows"
)

// identityOf uses the file's number on its volume, and when it was made.
func identityOf(file *os.File) (string, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(file.Fd()), &info)
	return fmt.Sprint(info.FileIndexHigh, info.FileIndexLow, info.CreationTime.Nanoseconds()), err
}
