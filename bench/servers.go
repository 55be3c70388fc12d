package main

import (
	"github.com/toolgate/toolgate/bench/workload"
)

// fleet starts servers and stops them together. After a failure it starts no
// more and returns nil, so that err needs checking only once.
type fleet struct {
	bench   *bench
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
	if s, f.err = f.bench.start(program, address, files, args...); f.err == nil {
		f.servers = append(f.servers, s)
	}
	return s
}

func (f *fleet) stop() {
	for _, s := range f.servers {
		s.stop()
	}
}

// toolgate serves a policy, JSON or YAML as its file name says, with default flags but for those given.
func (f *fleet) toolgate(file string, policy []byte, flags ...string) *server {
	address := f.address()
	return f.start("toolgate", address, map[string][]byte{file: policy}, append([]string{"serve", "--listen", address, "--policy", file}, flags...)...)
}

// quiet turns off the lines that OPA and Cerbos by default log for each request.
const quiet = "--log-level=error"

// opa serves every encoding over HTTP/1.1 and HTTP/2.
func (f *fleet) opa(w workload.Workload, flags ...string) *server {
	address, files := f.address(), map[string][]byte{}
	for _, encoding := range workload.RegoEncodings {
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
