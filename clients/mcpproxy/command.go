package mcpproxy

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// grace is how long a server has for each step of its end: once its input is closed, and once it is told to stop.
const grace = time.Second

// Command is a stdio server, which the proxy starts and ends. It gets the proxy's environment, less the TOOLGATE_ variables.
type Command struct {
	// Args is the program and its arguments.
	Args   []string
	Stderr io.Writer
}

type child struct {
	cmd           *exec.Cmd
	family        *family
	input         io.WriteCloser
	output        *os.File
	exited, spent chan struct{}
}

func (c Command) connect(receive func([]byte), _ *slog.Logger) (connection, error) {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "TOOLGATE_") })
	// The pipe is not the Cmd's own, which Wait would close with output still in it.
	output, childsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childsEnd.Close()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = childsEnd, c.Stderr, grace
	s := &child{cmd: cmd, output: output, exited: make(chan struct{}), spent: make(chan struct{})}
	if s.input, err = cmd.StdinPipe(); err == nil {
		s.family, err = startFamily(cmd)
	}
	if err != nil {
		_ = output.Close()
		return nil, fmt.Errorf("cannot start the MCP server: %w", err)
	}
	go func() {
		_ = cmd.Wait() // close reads its state
		s.family.kill()
		close(s.exited)
		_ = output.SetReadDeadline(time.Now().Add(grace))
	}()
	go func() {
		defer close(s.spent)
		defer output.Close()
		readLines(s, func(line []byte, tooLong *outline) bool {
			if tooLong != nil {
				line = dropOversize(tooLong)
			}
			receive(line)
			return true
		})
	}()
	return s, nil
}

// Read takes all that the server wrote, but does not wait for a daemon that it left holding the pipe.
func (s *child) Read(buffer []byte) (int, error) {
	if closedWithin(s.exited, 0) {
		_ = s.output.SetReadDeadline(time.Now().Add(grace))
	}
	return s.output.Read(buffer)
}

func (s *child) send(m *message) {
	// Unless the proxy closed the input, a failed write means that the server did. Its requests are answered when it ends.
	if _, err := s.input.Write(append(oneLine(m.line), '\n')); err != nil && !errors.Is(err, os.ErrClosed) && !closedWithin(s.exited, grace) {
		s.family.terminate()
	}
}

func (s *child) ended() <-chan struct{} { return s.spent }

func (s *child) closeInput() { _ = s.input.Close() }

func (s *child) close() error {
	s.closeInput()
	byItself := closedWithin(s.exited, grace)
	if !byItself {
		if s.family.terminate(); !closedWithin(s.exited, grace) {
			s.family.kill()
			<-s.exited
		}
	}
	closedWithin(s.spent, grace)
	if byItself && !s.cmd.ProcessState.Success() {
		return fmt.Errorf("the MCP server failed: %s", s.cmd.ProcessState)
	}
	return nil
}

func closedWithin(signal <-chan struct{}, limit time.Duration) bool {
	select {
	case <-signal:
		return true
	default:
	}
	if limit == 0 {
		return false
	}
	select {
	case <-signal:
		return true
	case <-time.After(limit):
		return false
	}
}
