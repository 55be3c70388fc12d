package main

import (
	"cmp"
	"net"
	"slices"

	"github.com/toolgate/toolgate/bench/workload"
)

// fleet starts servers and stops them together. After a failure it starts no
// more and returns nil, so that err needs checking only once.
type fleet struct {
	bench   *bench
	cpus    string // where the next servers run, if not on the servers' core
	servers []*server
	err     error
}

func (f *fleet) address() (address string) {
	if f.err == nil {
		address, f.err = freeAddress()
	}
	return address
}

func (f *fleet) start(program, address string, files map[string][]byte, args ...string) (s *server) {
	if f.err != nil {
		return nil
	}
	if s, f.err = f.bench.start(program, cmp.Or(f.cpus, f.bench.cores.server), address, files, args...); f.err == nil {
		f.servers = append(f.servers, s)
	}
	return s
}

func (f *fleet) stop() {
	for _, s := range slices.Backward(f.servers) { // Redis outlasts its replicas.
		s.stop()
	}
}

// redis starts a Redis that keeps nothing on disk, unless flags say so.
func (f *fleet) redis(flags ...string) *server {
	address := f.address()
	host, port, _ := net.SplitHostPort(address)
	return f.start("redis-server", address, nil, append([]string{"--bind", host, "--port", port, "--save", ""}, flags...)...)
}

// quiet turns off the lines that OPA and Cerbos by default log for each request.
const quiet = "--log-level=error"

// opa serves every encoding over HTTP/1.1 and HTTP/2.
func (f *fleet) opa(w workload.Workload, flags ...string) *server {
	address, files := f.address(), map[string][]byte{}
	for _, encoding := range w.ServedEncodings() {
		files["policies/"+string(encoding)+".rego"] = []byte(w.Rego(encoding))
	}
	return f.start("opa", address, files,
		append([]string{"run", "--server", "--addr", address, "--h2c", "--skip-version-check", "policies"}, flags...)...)
}

func (f *fleet) cerbos(w workload.Workload, flags ...string) *server {
	address := f.address()
	return f.start("cerbos", address, map[string][]byte{"policies/tool.json": w.Cerbos()}, append([]string{"server",
		"--set=server.grpcListenAddr=" + address, "--set=server.httpListenAddr=" + f.address(), "--set=telemetry.disabled=true",
		"--set=storage.driver=disk", "--set=storage.disk.directory=policies"}, flags...)...)
}

func (f *fleet) floor() *server {
	address := f.address()
	return f.start("floor", address, nil, address)
}
