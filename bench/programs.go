package main

import (
	"debug/buildinfo"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// ownPrograms are built from this checkout on every run.
var ownPrograms = map[string]string{"toolgate": "../cmd/toolgate", "floor": "floor", "mcpfloor": "mcpfloor"}

// peerProgram is taken from PATH, or else installed under the checkout's .tools folder.
type peerProgram struct {
	install     []string
	installedAt string
}

var cerbosPackage = "cerbos-linux-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

var peerPrograms = map[string]peerProgram{
	"opa": {[]string{"go", "install", "github.com/open-policy-agent/opa@v1.22.4"}, "opa"},
	"ghz": {[]string{"go", "install", "github.com/bojand/ghz/cmd/ghz@v0.93.0"}, "ghz"},
	"cerbos": {
		[]string{"npm", "install", "--prefix", "cerbos", "--no-audit", "--no-fund", "@cerbos/" + cerbosPackage + "@0.55.0"},
		filepath.Join("cerbos", "node_modules", "@cerbos", cerbosPackage, cerbosPackage),
	},
}

// findPrograms notes the path of each program that is not yet known.
func (b *bench) findPrograms(names []string) error {
	for _, name := range names {
		if b.programs[name] != "" {
			continue
		}
		path, err := b.findProgram(name)
		if err != nil {
			return fmt.Errorf("getting %s: %w", name, err)
		}
		b.programs[name] = path
	}
	return nil
}

func (b *bench) findProgram(name string) (string, error) {
	if folder, ok := ownPrograms[name]; ok {
		path := filepath.Join(b.dir, name)
		return path, install(folder, "go", "build", "-o", path)
	}
	tools, err := filepath.Abs("../.tools/bench")
	if err := errors.Join(err, os.MkdirAll(tools, 0o755)); err != nil {
		return "", err
	}
	peer, installable := peerPrograms[name]
	if !installable {
		return exec.LookPath(name)
	}
	installed := filepath.Join(tools, peer.installedAt)
	for _, candidate := range []string{name, installed} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	log.Println(strings.Join(peer.install, " "))
	return installed, install(tools, peer.install...)
}

// withCopies is the same run with fresh copies of some programs. How a file came into the
// page cache changes the time that it takes to start by a tenth or more.
func (b *bench) withCopies(names ...string) (*bench, error) {
	copied := *b
	copied.programs = maps.Clone(b.programs)
	for _, name := range names {
		copied.programs[name] = filepath.Join(b.dir, name+"-copy")
		data, err := os.ReadFile(b.programs[name])
		if err == nil {
			err = os.WriteFile(copied.programs[name], data, 0o700)
		}
		if err != nil {
			return nil, err
		}
	}
	return &copied, nil
}

func install(dir string, command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOBIN="+dir, "CGO_ENABLED=0")
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	return cmd.Run()
}

// versionOf reads a Go program's build record.
func versionOf(path string) string {
	build, err := buildinfo.ReadFile(path)
	if err != nil {
		return "of unknown version"
	}
	return build.Main.Version
}
