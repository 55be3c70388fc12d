package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
)

// cores are the two that a run uses: the load has one, and the servers the other.
type cores struct{ load, server string }

func findCores() (cores, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return cores{}, err
	}
	var cpus []string
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, strconv.Itoa(cpu))
		}
	}
	if len(cpus) < 2 {
		return cores{}, errors.New("the servers and the load need a core each, and there is only one")
	}
	// Neighbouring numbers, or numbers half the count apart, may be threads of one core.
	return cores{load: cpus[0], server: cpus[len(cpus)-1]}, nil
}

// pin confines this process, and the children that it starts from now on.
func pin(cpus ...string) error {
	if out, err := exec.Command("taskset", "--all-tasks", "--cpu-list", "--pid", strings.Join(cpus, ","), strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		return fmt.Errorf("taskset: %w: %s", err, out)
	}
	runtime.GOMAXPROCS(len(cpus))
	return nil
}

// server is a child process that listens on loopback.
type server struct {
	address string
	dir     string // its working folder and home
	cmd     *exec.Cmd
	exited  chan struct{}

	// Only Toolgate has these.
	tls      *tls.Config // a client's, or nil for plain text
	agentKey string
	admin    *grpc.ClientConn
}

// outputFile, in a server's folder, takes its standard output and error.
const outputFile = "output"

// start writes the files into a new folder and runs the program there, on
// the cores listed. It inherits no environment, so that its defaults apply.
func (b *bench) start(program, cpus, address string, files map[string][]byte, args ...string) (*server, error) {
	dir, err := os.MkdirTemp(b.dir, program)
	if err != nil {
		return nil, err
	}
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); err != nil {
			return nil, err
		}
	}
	output, err := os.Create(filepath.Join(dir, outputFile))
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.CommandContext(b.ctx, "taskset", append([]string{"--cpu-list", cpus, b.programs[program]}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "CERBOS_NO_TELEMETRY=1", "TOOLGATE_ADMIN_KEY=" + adminKey}
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &server{address: address, dir: dir, cmd: cmd, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // a server that dies shows as a failed request
		close(s.exited)
	}()
	if !s.awaitListening() {
		s.stop()
		said, _ := os.ReadFile(output.Name()) // best effort, to explain the failure
		return nil, fmt.Errorf("%s did not start listening: %.2000s", program, said)
	}
	return s, nil
}

func (s *server) awaitListening() bool {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); {
		if conn, err := net.Dial("tcp", s.address); err == nil {
			return conn.Close() == nil
		}
		select {
		case <-s.exited:
			return false
		case <-time.After(10 * time.Millisecond):
		}
	}
	return false
}

// stop lets the server flush its logs and end. It may be called twice.
func (s *server) stop() {
	if s.admin != nil {
		s.admin.Close()
	}
	_ = s.cmd.Process.Signal(syscall.SIGTERM) // fails only when it has ended
	defer time.AfterFunc(10*time.Second, func() { _ = s.cmd.Process.Kill() }).Stop()
	<-s.exited
}

// freeAddress returns a loopback address on which nothing listens.
func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// cpuTime is the user and system time of all its threads. The process's CPU
// clock counts what /proc/PID/stat does, in nanoseconds and not in 10 ms ticks.
func (s *server) cpuTime() (time.Duration, error) {
	const schedulerClock = 2 // as clock_getcpuclockid(3) builds the id
	var now unix.Timespec
	err := unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|schedulerClock), &now)
	return time.Duration(now.Nano()), err
}

// settledCPUTime first waits, for two seconds at most, until the server is
// idle, so that work which it put off, such as logging, is counted.
func (s *server) settledCPUTime() (time.Duration, error) {
	if err := s.flushEvents(); err != nil {
		return 0, err
	}
	before, err := s.cpuTime()
	for range 200 {
		time.Sleep(10 * time.Millisecond)
		var now time.Duration
		if now, err = s.cpuTime(); err != nil || now-before < time.Millisecond/2 {
			return now, err
		}
		before = now
	}
	return before, err
}

var peakMemoryLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

func (s *server) peakMegabytes() (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid))
	if err != nil {
		return 0, err
	}
	match := peakMemoryLine.FindSubmatch(status)
	if match == nil {
		return 0, errors.New("the process's status has no VmHWM")
	}
	kilobytes, err := strconv.ParseFloat(string(match[1]), 64)
	return kilobytes * 1024 / 1e6, err
}
