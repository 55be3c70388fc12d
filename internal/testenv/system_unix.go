//go:build unix

package testenv

import (
	"os"
	"syscall"
	"testing"
)

// Lock keeps other test processes out until the file is closed.
func Lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

// Hang stops a process that the test started, with its connections open, until resume is called.
func Hang(tb testing.TB, pid int) (resume func()) {
	tb.Helper()
	send := func(signal syscall.Signal) {
		if err := syscall.Kill(pid, signal); err != nil {
			tb.Error(err)
		}
	}
	send(syscall.SIGSTOP)
	if _, err := syscall.Wait4(pid, nil, syscall.WUNTRACED, nil); err != nil {
		tb.Fatal(err)
	}
	return func() { send(syscall.SIGCONT) }
}
