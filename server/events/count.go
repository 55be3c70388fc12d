package events

import (
	"context"
	"fmt"
	"time"
)

const (
	maxSteps    = 120
	day         = 24 * time.Hour
	longestSpan = 100 * 365 * day
)

// roundSteps are the lengths of a step, up to that from which they double.
var roundSteps = []time.Duration{
	time.Second, 2 * time.Second, 5 * time.Second, 10 * time.Second, 15 * time.Second, 30 * time.Second,
	time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 2 * time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day,
}

// Step counts the decisions of one step of time.
type Step struct {
	Start  time.Time
	Counts Counts
	Lost   int64
}

// chart has its times in Unix seconds. Its steps begin at round times, so that
// they stay put as it is drawn again; only from is counted of the first, up to to of the last.
type chart struct {
	from, to, origin, length int64
	steps                    []Step
}

func newChart(since, until time.Time) *chart {
	c := &chart{from: since.Unix(), to: until.Add(time.Second - 1).Unix()}
	for i := 0; ; i++ {
		if c.length *= 2; i < len(roundSteps) {
			c.length = int64(roundSteps[i] / time.Second)
		}
		c.origin = c.from - c.from%c.length
		if count := (c.to - c.origin + c.length - 1) / c.length; count <= maxSteps {
			c.steps = make([]Step, count)
			break
		}
	}
	for i := range c.steps {
		c.steps[i].Start = time.Unix(c.origin+int64(i)*c.length, 0)
	}
	return c
}

func (c *chart) add(t *timeline, policy string) {
	for _, loss := range t.losses {
		if second := loss.time / int64(time.Second); c.from <= second && second < c.to {
			c.steps[(second-c.origin)/c.length].Lost += loss.count
		}
	}
	for i := range t.policies {
		s := &t.policies[i]
		if policy != "" && s.policy != policy || len(s.seconds) == 0 {
			continue
		}
		from, to := max(c.from, s.seconds[0].second), min(c.to, s.seconds[len(s.seconds)-1].second+1)
		for before := s.before(from); from < to; {
			step := (from - c.origin) / c.length
			from = min(to, c.origin+(step+1)*c.length)
			after := s.before(from)
			for class, n := range after {
				c.steps[step].Counts[class] += int64(n - before[class])
			}
			before = after
		}
	}
}

// Count counts the decisions from since to until, both widened to whole seconds,
// under one policy if it is named. It returns the steps, oldest first, and their length.
func (l *Log) Count(ctx context.Context, since, until time.Time, policy string) ([]Step, time.Duration, error) {
	if !since.Before(until) || since.Unix() < 0 || until.Sub(since) > longestSpan {
		return nil, 0, fmt.Errorf("%w: since must be after 1970 and before until, by at most 100 years", ErrInvalid)
	}
	v, err := l.view(ctx)
	if err != nil {
		return nil, 0, err
	}
	c := newChart(since, until)
	within := span{nanoseconds(time.Unix(c.from, 0)), nanoseconds(time.Unix(c.to, 0)) - 1}
	timelines, err := readParts[*timeline](ctx, v, timelineRecord, v.segmentsWithin(within))
	if err != nil {
		return nil, 0, err
	}
	for _, t := range append(timelines, v.summarizeTail(wanted{timeline: true}).timeline) {
		c.add(t, policy)
	}
	return c.steps, time.Duration(c.length) * time.Second, nil
}
