package servertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// Command prepares a program that dies with the test process. Of the TOOLGATE_
// variables it has only those in env, whose entries are NAME=value.
func Command(path string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "TOOLGATE_") }), env...)
	testenv.DieWithParent(cmd)
	return cmd
}

// Process is a program that runs until it is stopped, or the test ends.
type Process struct {
	tb     testing.TB
	cmd    *exec.Cmd
	output string // a file
	exited chan struct{}
}

// Launch starts a Command. If the test fails, its output is logged.
func Launch(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, cmd: cmd, output: filepath.Join(tb.TempDir(), "output"), exited: make(chan struct{})}
	output, err := os.Create(p.output)
	if err != nil {
		tb.Fatal(err)
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		tb.Fatal(err)
	}
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	tb.Cleanup(func() {
		if p.Kill(); tb.Failed() {
			tb.Logf("output of %s:\n%.8000s", filepath.Base(cmd.Path), p.Output())
		}
	})
	return p
}

// Output is all that the process has written to standard output and error.
func (p *Process) Output() string {
	text, _ := os.ReadFile(p.output)
	return string(text)
}

// Await waits for output that matches a pattern, and returns the pattern's last group.
func (p *Process) Await(pattern string) string {
	p.tb.Helper()
	wanted := regexp.MustCompile(pattern)
	var match []string
	redistest.Eventually(p.tb, "output that matches "+pattern, func() bool {
		select {
		case <-p.exited:
			match = wanted.FindStringSubmatch(p.Output())
			return true
		default:
			match = wanted.FindStringSubmatch(p.Output())
			return match != nil
		}
	})
	if match == nil {
		p.tb.Fatalf("the process exited with no output that matches %s", pattern)
	}
	return match[len(match)-1]
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Kill ends the process as kill -9 does.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop interrupts the process and returns its exit status.
func (p *Process) Stop() int {
	_ = p.cmd.Process.Signal(os.Interrupt)
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}
