package events

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// maxTools bounds the list of tools, since a caller can make up any number of names.
const maxTools = 5000

// Tool is a name that was decided under a policy.
type Tool struct {
	Name, Policy string
	Last         time.Time
	Counts       Counts
}

// Tools lists the tools of the stored events by name, under one policy if it is
// named. If there are too many, it keeps those that were seen first, so that a
// flood of made-up names does not push out the real ones.
func (l *Log) Tools(ctx context.Context, policy string) (tools []Tool, truncated bool, _ error) {
	v, err := l.view(ctx)
	if err != nil {
		return nil, false, err
	}
	places := map[toolKey]int{}
	add := func(o *overview) {
		for i := range o.tools {
			t := &o.tools[i]
			if policy != "" && t.policy != policy {
				continue
			}
			key := toolKey{policy: t.policy, name: t.name}
			at, known := places[key]
			if t.kind >= unnamed || !known && len(tools) == maxTools {
				truncated = true
				continue
			}
			if !known {
				at, tools = len(tools), append(tools, Tool{Name: t.name, Policy: t.policy})
				places[key] = at
			}
			tools[at].Counts[t.class()] += t.count
			if last := time.Unix(0, t.last); last.After(tools[at].Last) {
				tools[at].Last = last
			}
		}
	}
	for some := range slices.Chunk(v.segments, readBatch) {
		overviews, err := readParts[*overview](ctx, v, overviewRecord, some)
		if err != nil {
			return nil, false, err
		}
		for _, o := range overviews {
			add(o)
		}
	}
	add(v.summarizeTail(wanted{tools: true}).overview)
	slices.SortFunc(tools, func(a, b Tool) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Policy, b.Policy)) })
	return tools, truncated, nil
}
