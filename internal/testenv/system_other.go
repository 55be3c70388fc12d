//go:build !unix

package testenv

import (
	"os"
	"testing"
)

// Lock does nothing here, so run one package's tests at a time: go test -p 1.
func Lock(*os.File) error { return nil }

// Hang skips the test, since there is no signal that stops a process.
func Hang(tb testing.TB, _ int) (resume func()) {
	tb.Helper()
	tb.Skip("this system cannot pause a process")
	return nil
}
