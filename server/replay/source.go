package replay

import (
	"strings"
	"time"

	"github.com/toolgate/toolgate/server/pipeline"
)

// Source is a filter on the way to a Replay or a Survey. It counts all that it is given.
type Source struct {
	// Policy and Since, where set, pick the calls. One with no time passes Since.
	Policy string
	Since  time.Time
	// Read is the number of calls so far, and Lost the decisions that the record marks as missing.
	Read, Lost int64
	byPolicy   map[string]*int64
}

// Admits counts a call, and reports whether it passes the filter.
func (s *Source) Admits(c *Call) bool {
	const maxPolicies = 100
	s.Read++
	if !c.Time.IsZero() && c.Time.Before(s.Since) {
		return false
	}
	if n := s.byPolicy[c.Policy]; n != nil {
		*n++
	} else if c.Policy != "" && len(s.byPolicy) < maxPolicies {
		if s.byPolicy == nil {
			s.byPolicy = map[string]*int64{}
		}
		s.byPolicy[strings.Clone(pipeline.Clip(c.Policy))] = new(int64(1))
	}
	return s.Policy == "" || s.Policy == c.Policy
}

// ByPolicy is the number of calls since Since under each of the first policies met.
func (s *Source) ByPolicy() map[string]int64 {
	counts := make(map[string]int64, len(s.byPolicy))
	for name, n := range s.byPolicy {
		counts[name] = *n
	}
	return counts
}
