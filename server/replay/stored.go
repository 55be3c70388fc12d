package replay

import (
	"context"
	"runtime"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/events"
)

// SetEvent makes the call that of a decision.
func (c *Call) SetEvent(e *events.Event) {
	c.Tool, c.Arguments, c.Surface, c.Hidden = e.Tool, e.Arguments, e.Surface, engine.Hidden{Masked: e.Masked, Cut: e.Truncated}
	c.Time, c.Policy, c.KeyID, c.AgentID, c.RunID, c.DecisionID = e.Time, e.Policy, e.KeyID, e.AgentID, e.RunID, e.DecisionID
	c.Answered, c.Verdict, c.ReasonCode, c.RuleLabel, c.ApprovalID = true, e.Verdict, e.ReasonCode, e.RuleLabel, e.ApprovalID
	if e.Shadowed {
		c.Verdict = e.ShadowVerdict
	}
	if c.CostCents = nil; e.HasCost {
		c.CostCents = &e.CostCents
	}
}

// A scan looks at the clock after so many events, and gives way to other work after so much time.
const (
	eventsPerLook = 64
	timeSlice     = time.Millisecond
)

// Scan hands add the stored events that the source admits, oldest first. It
// calls tick about every millisecond, and ends with its first error.
func (s *Source) Scan(ctx context.Context, log *events.Log, add func(*Call), tick func() error) error {
	var call Call
	var stopped error
	resumed, alone := time.Now(), runtime.GOMAXPROCS(0) == 1
	err := log.Scan(ctx, events.Filter{Since: s.Since, Losses: true}, func(e *events.Event) bool {
		if s.Lost += e.Lost; e.Lost > 0 {
			return true
		}
		if call.SetEvent(e); s.Admits(&call) {
			add(&call)
		}
		if s.Read%eventsPerLook != 0 || time.Since(resumed) < timeSlice {
			return true
		}
		if alone {
			time.Sleep(timeSlice) // Only an idle core looks for requests at once.
		}
		if resumed, stopped = time.Now(), ctx.Err(); stopped == nil {
			stopped = tick()
		}
		return stopped == nil
	})
	if stopped != nil {
		return stopped
	}
	return err
}
