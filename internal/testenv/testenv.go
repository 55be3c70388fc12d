// Package testenv finds what tests need from outside the repository, and skips
// a test by name when it is missing. CI fails on the text that Skip prints.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Skip skips the test for want of something that CI must have.
func Skip(tb testing.TB, missing string) {
	tb.Helper()
	tb.Skipf("missing prerequisite: %s", missing)
}

// Program returns the path of a program on PATH, or skips the test.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Skip(tb, name)
	}
	return path
}

// Repo returns the path of a file given relative to the repository's root.
func Repo(tb testing.TB, name string) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "testenv")); err == nil {
			return filepath.Join(dir, name)
		}
	}
	tb.Fatal("the test is not running inside the repository")
	return ""
}

// Installed returns the path of something that clients/setup.sh makes, or skips the test.
func Installed(tb testing.TB, name string) string {
	tb.Helper()
	path := Repo(tb, name)
	if _, err := os.Stat(path); err != nil {
		Skip(tb, name+" (run clients/setup.sh)")
	}
	return path
}

// Data returns the path of a public data file under ../shared/data, or skips the test.
func Data(tb testing.TB, name string) string {
	tb.Helper()
	path := Repo(tb, filepath.Join("..", "shared", "data", name))
	if _, err := os.Stat(path); err != nil {
		Skip(tb, "../shared/data/"+name)
	}
	return path
}
