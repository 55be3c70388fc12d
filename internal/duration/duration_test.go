package duration_test

import (
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "7d": 168 * time.Hour, "1D 12H": 36 * time.Hour, "1.5d": 36 * time.Hour, "0": 0,
	} {
		if got, ok := duration.Parse(text); !ok || got != want {
			t.Errorf("%q is %v (%v), want %v", text, got, ok, want)
		}
	}
	for _, text := range []string{"", " ", "d", "30", "-1h", "-1d", "1d-1h", "1h2d", "1dd", "2 days", "999999d", "9999999999h"} {
		if got, ok := duration.Parse(text); ok {
			t.Errorf("%q is read as %v", text, got)
		}
	}
}
