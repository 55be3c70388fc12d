package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/duration"
)

// parseMoment reads a flag's time: an age, an RFC 3339 time, or a date, which starts at local midnight.
func parseMoment(flag, text string) (time.Time, error) {
	if age, ok := duration.Parse(text); ok {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if moment, err := time.ParseInLocation(layout, strings.ToUpper(strings.TrimSpace(text)), time.Local); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%s is an age such as 2h or 7d, a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z, not %q", flag, text)
}
