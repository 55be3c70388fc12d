package e2e_test

import (
	"fmt"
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
			b.ReportMetric(float64(peakBytes(b, s))/1e6, "resident-MB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
