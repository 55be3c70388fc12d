package load

import (
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// Memory is looked at in each round, and whenever the connections have brought in checkBytes more.
	roundTime  = 100 * time.Millisecond
	checkBytes = 1 << 20
	// collectConns is the least growth in connections that is worth a collection.
	collectConns = 1000
	// livelyRounds is how long a reply marks a connection as being at work.
	livelyRounds = 20

	// Past these percentages of the memory, if connections are the cause, large messages and most new streams are refused, and connections are closed.
	shortPercent = 70
	fullPercent  = 78
	// Past this, with garbage, one collection follows another with no pause.
	overPercent = 104
	// underestimate is how many times their estimate connections may really hold.
	underestimate = 2
)

type relief struct {
	round, grown atomic.Int64
	// tight is set past shortPercent, and short if connections are the cause.
	tight, short atomic.Bool
	// pause is set during a look at the memory, and closed after it. Heavy connections read nothing meanwhile.
	// With a mutex, the next check would queue behind the thousands that it had held up.
	pause atomic.Pointer[chan struct{}]
	// collected is when the gate last made the collector run. It belongs to whoever set pause.
	collected time.Time
}

// Run watches the memory until ctx ends.
func (g *Gate) Run(ctx context.Context) {
	rounds := time.NewTicker(roundTime)
	defer rounds.Stop()
	for fewest := 0; ; {
		select {
		case <-ctx.Done():
			return
		case <-rounds.C:
		}
		g.relief.round.Add(1)
		g.relieve()
		// A connection leaves as much garbage as it keeps, which would stay resident while it idles. Collected, it serves the next ones.
		open := g.connections()
		if fewest = min(fewest, open); open-fewest >= max(collectConns, fewest/8) {
			fewest = open
			go runtime.GC()
		}
	}
}

// checkMemory refuses what would hold much memory while there is little.
func (g *Gate) checkMemory() error {
	if !g.relief.short.Load() {
		return nil
	}
	g.note(causeMemory)
	return errMemory
}

// Pace runs a read of the store whose result a stream will hold, a few at a time. The read returns its bytes.
func (g *Gate) Pace(ctx context.Context, read func() (int, error)) error {
	if err := g.snapshots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.snapshots.Release(1)
	size, err := read()
	g.grew(size)
	return err
}

// grew makes those who bring load in look at the memory: on a busy server, Run may come too late.
func (g *Gate) grew(size int) {
	if total := g.relief.grown.Add(int64(size)); total%checkBytes < int64(size) {
		g.relieve()
	}
	for pause := g.relief.pause.Load(); pause != nil; pause = g.relief.pause.Load() {
		<-*pause
	}
}

func (g *Gate) percent(n int64) int64 { return g.memory / 100 * n }

func (g *Gate) relieve() {
	// The pause comes first: on a busy server the look itself may be set aside, while thousands read on.
	r, pause := &g.relief, make(chan struct{})
	if !r.pause.CompareAndSwap(nil, &pause) {
		return
	}
	defer close(pause)
	defer r.pause.Store(nil)

	live, total := g.measure()
	since := time.Since(r.collected)
	isFull := total > g.percent(overPercent) || live > g.percent(fullPercent) && since > 20*time.Millisecond
	// The figure is that of the last collection, which an idle server would not repeat for minutes.
	isStale := live > g.percent(shortPercent) && since > 2*time.Second
	if !isFull && !isStale {
		return
	}
	debug.FreeOSMemory() // A collector that is short of CPU would keep what it frees.
	if live, _ = g.measure(); live > g.percent(fullPercent) {
		g.closeHeaviest((live - g.percent(shortPercent)) / underestimate)
	}
	r.collected = time.Now()
}

// measure sets tight and short. It returns memoryInUse if connections may have filled the
// memory, and otherwise less: refusing or closing them does nothing about a large policy.
func (g *Gate) measure() (live, total int64) {
	live, total = memoryInUse()
	g.relief.tight.Store(g.limited && live > g.percent(shortPercent))
	if total > g.percent(shortPercent) {
		if held := g.heldByAll(); held <= g.memory/16 {
			live, total = 0, 0
		} else if !g.limited {
			live, total = min(live, held*underestimate), 0
		}
	}
	g.relief.short.Store(live > g.percent(shortPercent))
	return live, total
}

// memoryInUse returns the bytes that no collection would free, as of the last one, and all that Go holds.
func memoryInUse() (live, total int64) {
	samples := [...]metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
		{Name: "/memory/classes/heap/stacks:bytes"},
		{Name: "/gc/heap/live:bytes"},
	}
	metrics.Read(samples[:])
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return value(2) + value(3), value(0) - value(1)
}

func (g *Gate) heldByAll() (sum int64) {
	g.connsMu.Lock()
	defer g.connsMu.Unlock()
	for conn := range g.conns {
		sum += conn.held()
	}
	return sum
}

// closeHeaviest closes connections that hold so many bytes, the oldest of equals first. It reports whether there were any.
func (g *Gate) closeHeaviest(size int64) bool {
	type ranked struct {
		*Conn
		blame int64
	}
	g.connsMu.Lock()
	ranking := make([]ranked, 0, len(g.conns))
	for conn := range g.conns {
		ranking = append(ranking, ranked{conn, conn.blame()})
	}
	g.connsMu.Unlock()
	slices.SortFunc(ranking, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.blame, a.blame), cmp.Compare(a.opened, b.opened)) })
	for _, conn := range ranking {
		if size <= 0 || conn.blame < ranking[0].blame/8 { // The much lighter are spared until those have gone.
			break
		}
		size -= conn.held()
		g.note(causeConnection)
		// Close waits for a Read's system call only, so a reader that waits in grew does not hold it up.
		_ = conn.Close()
	}
	return len(ranking) > 0
}
