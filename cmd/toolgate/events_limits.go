package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/duration"
	"github.com/toolgate/toolgate/server/events"
)

func addEventLimitFlags(cmd *cobra.Command, limits *events.Limits) {
	*limits = events.Limits{MaxAge: events.DefaultMaxAge, MaxBytes: events.DefaultMaxBytes}
	cmd.Flags().Var((*eventAge)(&limits.MaxAge), "events-max-age", "how long events are kept: a `duration` such as 36h or 30d")
	cmd.Flags().Var((*eventBytes)(&limits.MaxBytes), "events-max-bytes", "the most that the events of all replicas take in the store: a `size` from 1MB to 16GiB")
}

type eventAge time.Duration

func (a *eventAge) Type() string { return "duration" }

func (a *eventAge) String() string {
	if time.Duration(*a)%duration.Day == 0 {
		return fmt.Sprintf("%dd", time.Duration(*a)/duration.Day)
	}
	return time.Duration(*a).String()
}

func (a *eventAge) Set(text string) error {
	age, ok := duration.Parse(text)
	if !ok || age < time.Second {
		return errors.New("give a second or more, such as 36h or 30d")
	}
	*a = eventAge(age)
	return nil
}

type eventBytes int64

func (b *eventBytes) Type() string   { return "size" }
func (b *eventBytes) String() string { return fmt.Sprintf("%dMiB", *b>>20) }

func (b *eventBytes) Set(text string) error {
	units := map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}
	if parts := regexp.MustCompile(`^([\d.]+) *([kmg]i?)?b?$`).FindStringSubmatch(strings.ToLower(strings.TrimSpace(text))); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64)
		if size := number * units[parts[2]]; size >= events.LowestMaxBytes && size <= events.HighestMaxBytes {
			*b = eventBytes(size)
			return nil
		}
	}
	return errors.New("give a size from 1MB to 16GiB, such as 500MB or 2GiB")
}
