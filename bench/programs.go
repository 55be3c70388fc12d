package main

import (
	"debug/buildinfo"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// ownPrograms are built from this checkout on every run. Their folders are relative to .tools/bench.
var ownPrograms = map[string]string{"toolgate": "../../cmd/toolgate", "floor": "../../bench/floor", "mcpfloor": "../../bench/mcpfloor"}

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

// findPrograms returns the path of each program that the groups run.
func findPrograms(selected []group) (map[string]string, error) {
	if _, err := os.Stat(shellPolicy); err != nil {
		return nil, fmt.Errorf("run this in the bench folder of a checkout: %w", err)
	}
	tools, err := filepath.Abs("../.tools/bench")
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for _, g := range selected {
		for _, name := range g.programs {
			if paths[name] != "" {
				continue
			}
			if paths[name], err = findProgram(name, tools); err != nil {
				return nil, fmt.Errorf("getting %s: %w", name, err)
			}
		}
	}
	return paths, nil
}

func findProgram(name, tools string) (string, error) {
	if err := os.MkdirAll(tools, 0o755); err != nil {
		return "", err
	}
	if folder, ok := ownPrograms[name]; ok {
		return filepath.Join(tools, name), install(tools, "go", "install", "-C", folder)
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

func install(tools string, command ...string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = tools, append(os.Environ(), "GOBIN="+tools, "CGO_ENABLED=0")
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
