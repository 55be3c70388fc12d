//go:build !unix

package mcpproxy

import "os/exec"

// family is the server alone, where there are no process groups.
type family struct{ cmd *exec.Cmd }

func startFamily(cmd *exec.Cmd) (*family, error) { return &family{cmd}, cmd.Start() }

func (f *family) terminate() { f.kill() }

func (f *family) kill() { _ = f.cmd.Process.Kill() }
