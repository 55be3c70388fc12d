// Package load keeps a server within its memory, in three ways.
//
// A large message waits for room before it is read, and is refused if there is
// none (lane.go, call.go). A call that stays open takes a place, and no caller gets
// them all (streams.go). What cannot be counted beforehand, such as connections,
// headers and replies that nobody reads, shows in the memory that is in use: when
// that runs short, the connections that hold the most are closed (relief.go).
package load

import (
	"cmp"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	// FreeBytes is the size up to which a message never waits and is never refused.
	FreeBytes = 4 << 10
	// SmallBytes is the size up to which it needs no room, but only a turn to be decided.
	SmallBytes = 32 << 10
	// mediumBytes is the size up to which a message does not queue behind the largest.
	mediumBytes = 256 << 10

	// defaultMemory is what load may take, besides the policies, of a server that is told of no limit.
	defaultMemory = 1 << 30
	// memoryPerCore is the memory past which more messages being decided would only queue for a core.
	memoryPerCore = 512 << 20

	logInterval = 10 * time.Second
)

// RetryAfter is the Retry-After header of a refusal, in seconds.
const RetryAfter = "1"

// The refusals. None of them has decided or changed anything.
var (
	errBusy   = overloaded("it has no room for a call of this size")
	errSlow   = overloaded("this call was sent too slowly while others waited")
	errMemory = overloaded("it is short of memory")
	errShare  = overloaded("this caller has its share of open streams and waits")
)

func overloaded(why string) error {
	return status.Error(codes.Unavailable, "Toolgate is overloaded: "+why+"; retry in a moment")
}

// IsRefusal reports whether a call was shed, and may be sent again.
func IsRefusal(err error) bool {
	return errors.Is(err, errBusy) || errors.Is(err, errSlow) || errors.Is(err, errMemory) || errors.Is(err, errShare)
}

// IsSlow reports whether a call was shed while its message was being read. That read goes on until it is interrupted.
func IsSlow(err error) bool { return errors.Is(err, errSlow) }

// Gate admits the load of one server.
type Gate struct {
	memory   int64
	limited  bool // memory is a limit on the whole process
	patience time.Duration
	logger   *slog.Logger

	small, medium, large, pages *lane
	snapshots                   *semaphore.Weighted

	shed     *prometheus.CounterVec
	loggedAt atomic.Int64 // in Unix nanoseconds
	unlogged atomic.Int64

	connsMu sync.Mutex
	conns   map[*Conn]struct{}
	relief  relief
	streams streams
}

// New returns the Gate of a process that may use so many bytes, or 0 if that is not known.
func New(memory int64, logger *slog.Logger, metrics prometheus.Registerer) *Gate {
	g := &Gate{memory: cmp.Or(memory, defaultMemory), limited: memory > 0, logger: logger, conns: map[*Conn]struct{}{}}
	if g.patience = maxWait; !g.limited {
		g.patience = maxWaitUnlimited
	}
	// A message in hand takes up to 4 times its size, and one being decided, if it is dense, 30 times.
	share := min(g.memory, memoryPerCore*int64(runtime.GOMAXPROCS(0)))
	g.small = newLane(0, share/2048)
	g.medium = newLane(g.memory/64, share/512)
	g.large = newLane(g.memory/12, share/128)
	g.pages = newLane(max(2, share/(128<<20)), 0)
	g.snapshots = semaphore.NewWeighted(2 * g.pages.roomSize)
	g.streams.free, g.streams.held = g.streamPlaces(), map[string]int64{}

	g.shed = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "toolgate_shed_total",
		Help: "Calls refused and connections closed to keep the server within its memory, by cause: busy, slow_sender, memory or connection_closed.",
	}, []string{"cause"})
	for _, cause := range []string{causeBusy, causeSlow, causeMemory, causeConnection} {
		g.shed.WithLabelValues(cause)
	}
	metrics.MustRegister(g.shed, prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "toolgate_connections", Help: "Connections that are open.",
	}, func() float64 { return float64(g.connections()) }))
	return g
}

func (g *Gate) connections() int {
	g.connsMu.Lock()
	defer g.connsMu.Unlock()
	return len(g.conns)
}

// Window is the bytes that a call may send unasked where they cannot be asked for at once, as from net/http.
// It bounds a message's speed on a long link, and each call that waits for room holds as much.
func (g *Gate) Window() int { return int(min(max(g.memory/2048, 128<<10), 1<<20)) }

const (
	causeBusy       = "busy"
	causeSlow       = "slow_sender"
	causeMemory     = "memory"
	causeConnection = "connection_closed"
)

// note counts one thing shed, and logs at most a line in each logInterval.
func (g *Gate) note(cause string) {
	g.shed.WithLabelValues(cause).Inc()
	g.unlogged.Add(1)
	now, last := time.Now().UnixNano(), g.loggedAt.Load()
	if now-last >= int64(logInterval) && g.loggedAt.CompareAndSwap(last, now) {
		g.logger.Warn("overloaded: shedding load", "cause", cause, "shed_since_last_line", g.unlogged.Swap(0), "memory_limit", g.memory)
	}
}
