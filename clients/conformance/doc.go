// Package conformance holds the Go, Python and TypeScript clients to one
// behaviour, against the real binary, and runs the example agents. It has only tests.
//
// The behaviour is in testdata/scenarios.yaml. Each language has a runner, which
// reads a command from each line of its input, makes that call through the
// installed client, and writes what came of it. clients/setup.sh installs what
// the Python and TypeScript tests need.
package conformance
