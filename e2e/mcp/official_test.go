package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func officialServer(t *testing.T, name string) string {
	return testenv.Installed(t, "e2e/mcp/testdata/node_modules/@modelcontextprotocol/server-"+name+"/dist/index.js")
}

func proxied(t *testing.T, s *servertest.Server, name string, rest ...string) []string {
	return append([]string{servertest.Binary(t), "mcp-proxy", "--name", name, "--server", s.Addr}, rest...)
}

func approve(t *testing.T, s *servertest.Server, id string) {
	must(toolgatev1.NewApprovalServiceClient(s.Dial(servertest.AdminKey)).ResolveApproval(t.Context(),
		&toolgatev1.ResolveApprovalRequest{ApprovalId: id, Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE}))
}

const approvalID = `approval id is (\S+?)\.`

// The server may touch all of root. The policy, which is the manual's, keeps it to root/project.
func TestTheFilesystemServerIsConfined(t *testing.T) {
	manual := string(must(os.ReadFile(testenv.Repo(t, "docs/mcp-proxy.md"))))
	_, policy, _ := strings.Cut(manual, "<<EOF\n")
	policy, _, _ = strings.Cut(policy, "EOF\n")
	for name, client := range map[string]func(*testing.T) []string{
		"TypeScript": func(t *testing.T) []string { return []string{testenv.Program(t, "node"), "testdata/calls.mjs"} },
		"Python": func(t *testing.T) []string {
			return []string{testenv.Installed(t, ".tools/clients/tests/bin/python"), "testdata/calls.py"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := must(filepath.EvalSymlinks(t.TempDir()))
			project := root + "/project"
			must(0, os.Mkdir(project, 0o700))
			must(0, os.WriteFile(root+"/secret", []byte("classified"), 0o600))
			held := "  - {priority: -1, tool_name_glob: fs.create_directory, verdict: pending_approval}\n"
			s := servertest.Start(t, servertest.Config{Policy: strings.ReplaceAll(policy, "$PWD", project) + held})

			type object = map[string]any
			steps := []struct {
				tool      string
				arguments object
				want      string
			}{
				{"write_file", object{"path": project + "/note", "content": "hello"}, "ok "},
				{"read_text_file", object{"path": project + "/note"}, `ok "hello"`},
				{"read_multiple_files", object{"paths": []string{project + "/note"}}, "ok "},
				{"read_text_file", object{"path": root + "/secret"}, `error "Blocked by policy`},
				{"read_text_file", object{"path": project + "/../secret"}, `error "Blocked by policy`},
				{"read_text_file", object{"path": "secret"}, `error "Blocked by policy`},
				{"read_multiple_files", object{"paths": []string{project + "/note", root + "/secret"}}, `error "Blocked by policy`},
				{"read_multiple_files", object{"path": project + "/note", "paths": []string{root + "/secret"}}, `error "Blocked by policy`},
				{"write_file", object{"path": project + "2", "content": "x"}, `error "Blocked by policy`},
				{"move_file", object{"source": project + "/note", "destination": root + "/moved"}, `error "Blocked by policy`},
				{"create_directory", object{"path": project + "/approved"}, "ok "},
			}
			var calls []object
			for _, step := range steps {
				calls = append(calls, object{"name": step.tool, "arguments": step.arguments})
			}
			command := slices.Concat(client(t), []string{string(must(json.Marshal(calls)))},
				proxied(t, s, "fs", "--", testenv.Program(t, "node"), officialServer(t, "filesystem"), root))
			run := servertest.Launch(t, servertest.Command(command[0], nil, command[1:]...))
			id := run.Await(approvalID)
			if _, err := os.Stat(project + "/approved"); err == nil {
				t.Error("the held call ran before its approval")
			}
			approve(t, s, id)
			run.Await(`ok .*/approved`)

			var results []string
			for line := range strings.Lines(run.Output()) {
				if strings.HasPrefix(line, "ok ") || strings.HasPrefix(line, "error ") {
					results = append(results, line)
				}
			}
			for i, step := range steps {
				if !strings.HasPrefix(results[i], step.want) {
					t.Errorf("%s %v: %s", step.tool, step.arguments, results[i])
				}
			}
			if tools := run.Await(`(?m)^read_file .*$`); strings.Contains(tools, "move_file") || !strings.Contains(tools, "write_file") {
				t.Errorf("the tools are %s", tools)
			}
			if files := fmt.Sprint(must(filepath.Glob(root+"/*")), must(filepath.Glob(project+"/*"))); strings.ReplaceAll(files, root, "") != "[/project /secret] [/project/approved /project/note]" {
				t.Errorf("the files are %s", files)
			}
		})
	}
}

func TestTheEverythingServerBehavesTheSame(t *testing.T) {
	node, everything := testenv.Program(t, "node"), officialServer(t, "everything")
	s := servertest.Start(t, servertest.Config{Policy: "default_verdict: allow"})
	compare := func(t *testing.T, direct, through []string) {
		var tours [2][]string
		for i, target := range [][]string{direct, through} {
			var stderr strings.Builder
			cmd := servertest.Command(node, nil, append([]string{"testdata/tour.mjs"}, target...)...)
			cmd.Stderr = &stderr
			output, err := cmd.Output()
			if err != nil || !strings.Contains(string(output), "saw Resource") || !strings.Contains(string(output), "\nprogress ") {
				t.Fatalf("%v: %v\n%s\n%.300s", target, err, &stderr, output[max(0, len(output)-300):])
			}
			tours[i] = strings.Split(string(output), "\n")
		}
		for i, want := range tours[0] {
			if tours[1][i] != want {
				t.Fatalf("through the proxy: %.1000s\nwithout it: %.1000s", tours[1][i], want)
			}
		}
	}
	t.Run("stdio", func(t *testing.T) {
		t.Parallel()
		compare(t, []string{node, everything, "stdio"}, proxied(t, s, "all", "--", node, everything, "stdio"))
	})
	t.Run("Streamable HTTP", func(t *testing.T) {
		t.Parallel()
		server := servertest.Launch(t, servertest.Command(node, nil, "--import", "./testdata/loopback.mjs", everything, "streamableHttp"))
		url := "http://127.0.0.1:" + server.Await(`port (\d+)\.`) + "/mcp"
		compare(t, []string{url}, proxied(t, s, "all", "--url", url))
	})
}
