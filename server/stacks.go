package server

import "log/slog"

// onSpareStack runs work on a goroutine of its own. A stream's would keep the stack that the
// work grew, and one deep call, even to hash a key, adds 4 KiB to every idle watcher.
func onSpareStack(logger *slog.Logger, work func() error) error {
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		defer containPanic(logger, &err)
		err = work()
	}()
	return <-done
}

// growStack gives a new goroutine all the stack of a decision at once, while there is little to copy.
// Calls get new goroutines once open streams have all of grpc-go's workers. Callers pass 0, which skips the frame's clearing.
//
//go:noinline
func growStack(at int) byte {
	if at == 0 {
		return 0
	}
	var frame [6 << 10]byte
	return frame[at]
}
