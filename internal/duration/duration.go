// Package duration reads lengths of time as people write them, and waits for them.
package duration

import (
	"cmp"
	"context"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

// Parse reads a Go duration, in any letter case and spacing, which may start with a number of days.
// It refuses a negative one, and one with a part of over a century.
func Parse(text string) (length time.Duration, ok bool) {
	const century = 36525 * Day
	text = strings.ToLower(strings.Join(strings.Fields(text), ""))
	days, rest, found := strings.Cut(text, "d")
	if !found {
		days, rest = "0", text
	}
	hours, errDays := time.ParseDuration(days + "h")
	length, errRest := time.ParseDuration(cmp.Or(rest, "0"))
	ok = text != "" && errDays == nil && errRest == nil && strings.Trim(days, "0123456789.") == "" &&
		hours <= century/24 && length >= 0 && length <= century
	return 24*hours + length, ok
}

// Pause reports whether ctx outlasted the wait.
func Pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
