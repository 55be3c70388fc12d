package testenv

import (
	"os"
	"strings"
	"testing"
)

// Generated fails the test unless a file of the repository has this text. With UPDATE=1 it writes the file.
func Generated(tb testing.TB, name, text string) {
	tb.Helper()
	path := Repo(tb, name)
	if os.Getenv("UPDATE") == "1" {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	if committed, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(committed), "\r\n", "\n") != text {
		tb.Errorf("%s is out of date: run UPDATE=1 go test -run %s in this test's folder", name, tb.Name())
	}
}
