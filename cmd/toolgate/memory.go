package main

import (
	"log/slog"
	"math"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// goShare is the part of a cgroup's memory that Go may use. The program's code and the kernel's buffers need the rest.
const goShare = 0.8

// limitMemory sets Go's memory limit from the cgroup, unless GOMEMLIMIT has set it, and returns it. With neither it is 0.
func limitMemory(logger *slog.Logger) int64 {
	if _, err := memlimit.Set(memlimit.WithRatio(goShare)); err != nil {
		logger.Debug("cannot read a memory limit from the cgroup", "error", err)
	}
	limit := debug.SetMemoryLimit(-1)
	if limit == math.MaxInt64 {
		return 0
	}
	logger.Info("keeping within a memory limit", "bytes", limit)
	return limit
}

// heapFloor returns memory to keep alive and never touch. It is not resident,
// but the collector counts it as live, and so lets that much more garbage gather
// between cycles. A small heap then gets the speed of a high GOGC, while a
// large one grows as it would by default. It takes little of a limit, and GOGC takes precedence.
func heapFloor(limit int64) []byte {
	const most = 32 << 20
	switch {
	case os.Getenv("GOGC") != "":
		return nil
	case limit == 0:
		return make([]byte, most)
	default:
		return make([]byte, min(most, limit/16))
	}
}
