package e2e_test

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

// BenchmarkIdleWatchers reports the resident memory of a server with 10,000
// idle WatchApprovals streams. It reads /proc. Run it with -benchtime 1x.
func BenchmarkIdleWatchers(b *testing.B) {
	const watchers = 10_000
	for _, connections := range []int{10, 1000, watchers} {
		b.Run(fmt.Sprintf("connections=%d", connections), func(b *testing.B) {
			s := servertest.Start(b, servertest.Config{Policy: policy, Redis: patiently(redistest.Start(b))})
			id := dial(b, s, "").hold(deploy(1))
			for range connections {
				reviewer := dial(b, s, servertest.AdminKey)
				for range watchers / connections {
					reviewer.watch("").next(id, pending)
				}
			}
			awaitMetric(b, s, fmt.Sprint("toolgate_approval_watchers ", watchers))
			status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid()))
			check(b, err)
			peakKiB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			check(b, err)
			b.ReportMetric(peakKiB*1024/1e6, "resident-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
