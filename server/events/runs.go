package events

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
)

// Run is the stored calls that share a run id.
type Run struct {
	ID string
	// AgentID is that of its latest call.
	AgentID     string
	First, Last time.Time
	Counts      Counts
}

// runSource is the runs of a segment, or of the tail.
type runSource struct {
	segment
	runs *nameTable
	// refs are read when they are needed.
	refs []blockRef
}

// rankedRun is a run's row in the source that has its latest call, with the span and counts of all sources.
type rankedRun struct {
	nameRow
	source *runSource
}

// Runs gives a page of runs, the one with the latest call first, and the token of the next page.
func (l *Log) Runs(ctx context.Context, paging Paging) (runs []Run, nextToken string, _ error) {
	size, after, err := paging.read()
	if err != nil {
		return nil, "", err
	}
	v, err := l.view(ctx)
	if err != nil {
		return nil, "", err
	}
	sources, err := v.runSources(ctx)
	if err != nil {
		return nil, "", err
	}
	ranked := rankRuns(sources, size+1, *cmp.Or(after, &position{time: allTime.last}))
	if len(ranked) > size {
		ranked, nextToken = ranked[:size], ranked[size-1].rank().token()
	}
	runs, err = v.nameRuns(ctx, ranked)
	return runs, nextToken, err
}

// runSources has the one with the latest event first.
func (v view) runSources(ctx context.Context) ([]runSource, error) {
	tail := v.summarizeTail(wanted{runs: true})
	tables, err := readParts[*nameTable](ctx, v, runsRecord, v.segments)
	sources := append(make([]runSource, 0, 1+len(tables)), runSource{segmentOf(v.next, tail.blocks), tail.runs, tail.blocks})
	for i, table := range tables {
		sources = append(sources, runSource{segment: v.segments[i], runs: table})
	}
	slices.SortFunc(sources, func(a, b runSource) int { return cmp.Compare(b.last, a.last) })
	return sources, err
}

// rankRuns returns the first n runs that rank after a position.
func rankRuns(sources []runSource, n int, after position) (best []rankedRun) {
	// isOutranked reports whether the page is full of runs that rank higher.
	isOutranked := func(rank position) bool { return len(best) == n && rank.compare(best[n-1].rank()) < 0 }
	seen := map[uint64]bool{}
	for i := range sources {
		source := &sources[i]
		if source.first > after.time || len(best) == n && source.last < best[n-1].last {
			continue
		}
		for r := range source.runs.all() {
			if isOutranked(r.rank()) {
				break
			} else if r.rank().compare(after) >= 0 || seen[r.hash] {
				continue
			}
			seen[r.hash] = true
			if run := totalOf(sources, r.hash); run.rank().compare(after) < 0 {
				at, _ := slices.BinarySearchFunc(best, run.rank(), func(r rankedRun, rank position) int { return rank.compare(r.rank()) })
				best = slices.Insert(best, at, run)
				best = best[:min(len(best), n)]
			}
		}
	}
	return best
}

func totalOf(sources []runSource, hash uint64) rankedRun {
	total := rankedRun{nameRow: nameRow{span: emptySpan, hash: hash}}
	var r nameRow
	for i := range sources {
		if sources[i].runs.find(hash, &r) {
			if r.last > total.last {
				total.source, total.blocks = &sources[i], r.blocks
			}
			total.include(r.span)
			total.counts.add(&r.counts)
		}
	}
	return total
}

// nameRuns reads each run's id and agent from its latest call. It leaves out a run that has just been trimmed.
func (v view) nameRuns(ctx context.Context, ranked []rankedRun) ([]Run, error) {
	var refs []blockRef
	runs, byLast := make([]Run, len(ranked)), map[int64][]int{}
	for i := range ranked {
		r := &ranked[i]
		if r.source.refs == nil {
			overviews, err := readParts[*overview](ctx, v, overviewRecord, []segment{r.source.segment})
			if err != nil {
				return nil, err
			}
			r.source.refs = overviews[0].blocks
		}
		for place, ref := range r.source.refs {
			if r.blocks.has(place) && ref.overlaps(span{r.last, r.last}) && !slices.Contains(refs, ref) {
				refs = append(refs, ref)
			}
		}
		runs[i], byLast[r.last] = Run{First: time.Unix(0, r.first), Last: time.Unix(0, r.last), Counts: r.counts}, append(byLast[r.last], i)
	}
	var u unpacked
	for some := range slices.Chunk(refs, readBatch) {
		blocks, err := v.blocks(ctx, some)
		if err != nil {
			return nil, err
		}
		for _, data := range blocks {
			if err := u.read(data); err != nil {
				return nil, err
			}
			for n := range u.rows {
				r := &u.rows[n]
				for _, i := range byLast[r.time] {
					if !r.isLoss() && hashName(u.dictionary[r.run]) == ranked[i].hash {
						runs[i].ID, runs[i].AgentID = strings.Clone(u.dictionary[r.run]), strings.Clone(u.dictionary[r.agent])
					}
				}
			}
		}
	}
	return slices.DeleteFunc(runs, func(r Run) bool { return r.ID == "" }), nil
}
