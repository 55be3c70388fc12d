package testenv

import (
	"os/exec"
	"syscall"
)

// DieWithParent covers a test that panics or is killed, and so runs no cleanup.
func DieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
