//go:build unix

package mcpproxy

import (
	"os/exec"
	"sync"
	"syscall"
)

// family is a server and all that it starts, as one process group: npx and uvx run the real server as their child.
type family struct {
	mu sync.Mutex
	// group is 0 once the family is dead, since the number may then go to another.
	group  int
	keeper *exec.Cmd
}

// keeperScript kills its group when its input ends, which it does however the proxy dies, kill -9 included.
const keeperScript = `trap '' TERM; read -r _; kill -s KILL 0`

func startFamily(cmd *exec.Cmd) (*family, error) {
	f, keeper := new(family), exec.Command("/bin/sh", "-c", keeperScript)
	keeper.Env, keeper.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	// A container may have no shell. It needs no keeper, since its processes end together.
	if _, err := keeper.StdinPipe(); err == nil && keeper.Start() == nil {
		f.keeper, f.group = keeper, keeper.Process.Pid
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		f.kill()
		return nil, err
	}
	if f.keeper == nil {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

func (f *family) terminate() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group != 0 {
		_ = syscall.Kill(-f.group, syscall.SIGTERM)
	}
}

func (f *family) kill() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.group == 0 {
		return
	}
	_ = syscall.Kill(-f.group, syscall.SIGKILL)
	if f.group = 0; f.keeper != nil {
		_ = f.keeper.Wait()
	}
}
