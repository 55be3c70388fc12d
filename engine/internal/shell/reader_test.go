package shell

import (
	"strings"
	"testing"
)

func TestReaderOfAHugeScriptIsNotKeptForSmallOnes(t *testing.T) {
	for range 20 {
		r := NewReader()
		r.Read(strings.Repeat("ls -l a\n", 10_000))
		r.Release()
		small := NewReader()
		small.Read("ls")
		small.Release()
		if small == r && NewReader() == r {
			t.Fatal("the reader is still in the pool")
		}
	}
}
