//go:build unix

package main

import (
	"io"
	"os"
	"runtime"
	"syscall"
)

// pollable has the runtime wait for a piped standard input as it does for sockets. A thread
// that is blocked in read must hand each message to another, which takes longer than a decision.
func pollable(input io.Reader) (_ io.Reader, restore func()) {
	in, errIn := os.Stdin.Stat()
	out, _ := os.Stdout.Stat()
	// The mode belongs to the open file, so it must be shared with neither a terminal nor the output.
	if input != os.Stdin || errIn != nil || in.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 || os.SameFile(in, out) ||
		syscall.SetNonblock(syscall.Stdin, true) != nil {
		return input, func() {}
	}
	file := os.NewFile(uintptr(syscall.Stdin), os.Stdin.Name())
	return file, func() {
		_ = syscall.SetNonblock(syscall.Stdin, false)
		runtime.KeepAlive(file) // Once collected, it would close the descriptor.
	}
}
