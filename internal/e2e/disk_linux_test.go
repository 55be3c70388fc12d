package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/store/boltstore"
)

// A limit on the size of the server's files stands in for a full disk, which would need a mount.
func TestAFullDiskLosesNothingAndPasses(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := serveFrom(t, dir)
	agent, admin := dialBoth(t, s)
	token := agent.token(deploy(0), admin)
	info, err := os.Stat(filepath.Join(dir, boltstore.FileName))
	check(t, err)
	allow := func(size uint64) {
		check(t, unix.Prlimit(s.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
	}
	allow(uint64(info.Size()) + 1<<20)

	large := func(n int) *v1.DecideRequest {
		return &v1.DecideRequest{ToolName: "deploy.release", ArgumentsJson: text(100<<10 + n)}
	}
	var held []string
	for {
		response, err := agent.Decide(t.Context(), large(len(held)))
		check(t, err)
		if response.GetApprovalId() == "" {
			if response.GetReasonCode() != "store_unavailable" || response.GetAllowed() || response.GetError().GetSkipRetry() || len(held) == 0 {
				t.Fatalf("after %d holds: %v", len(held), response)
			}
			break
		}
		held = append(held, response.GetApprovalId())
	}
	s.Await("file too large")
	agent.expect(&v1.DecideRequest{ToolName: "read"}, "default_verdict")
	admin.get(held[0], pending)

	allow(unix.RLIM_INFINITY)
	held = append(held, agent.hold(large(len(held))))
	s = s.Restart()
	for _, id := range held {
		dial(t, s, servertest.AdminKey).get(id, pending)
	}
	dial(t, s, "").expect(withToken(deploy(0), token), "approval_granted")
}
