package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolgate/toolgate/internal/testcert"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "TOOLGATE_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

const guardPolicy = `default_verdict: deny
rules:
  - {label: cap, tool_name_glob: pay, args_match: {clauses: [{path: $.cents, op: gt, value: 9007199254740992}]}, verdict: deny}
  - {label: pay, tool_name_glob: pay, verdict: allow}
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// inFolder moves the test to a new folder with these files.
func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	for path, text := range files {
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
}

type result struct {
	status         int
	stdout, stderr string
}

func toolgate(t *testing.T, stdin string, args ...string) result {
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func (r result) want(t *testing.T, status int, parts ...string) {
	t.Helper()
	if r.status != status {
		t.Errorf("exit status %d, want %d:\n%s%s", r.status, status, r.stdout, r.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(r.stdout+r.stderr, part) {
			t.Errorf("no %q in:\n%s%s", part, r.stdout, r.stderr)
		}
	}
}

// serve runs `toolgate serve` until the test ends, and returns the address that it logs.
func serve(t *testing.T, args ...string) string {
	t.Helper()
	if !slices.Contains(args, "--data-dir") && !slices.Contains(args, "--redis") {
		args = append(args, "--data-dir", t.TempDir())
	}
	logs, stderr := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	exited := make(chan int, 1)
	go func() {
		defer stderr.Close()
		exited <- run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0", "--log-format", "json"}, args...), nil, io.Discard, stderr)
	}()
	t.Cleanup(func() {
		if stop(); <-exited != 0 {
			t.Error("serve failed")
		}
	})
	for lines := bufio.NewScanner(logs); lines.Scan(); t.Log(lines.Text()) {
		var entry struct{ Msg, Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
			go io.Copy(io.Discard, logs) //nolint:errcheck // It only drains the pipe.
			return entry.Address
		}
	}
	t.Fatal("serve did not listen")
	return ""
}

func TestCommands(t *testing.T) {
	inFolder(t, map[string]string{
		"guard.yaml":   guardPolicy,
		"broken.yaml":  "rules:\n  - {tool_name_globb: a, verdict: deny}\n  - {verdict: dney}\n",
		"tested.yaml":  guardPolicy + "tests:\n  - {tool_name: pay, expect: allow}\n",
		"failing.yaml": guardPolicy + "tests:\n  - {tool_name: pay, expect: allow}\n  - {name: wishful, tool_name: rm, expect: allow}\n",
		"twins/a.yml":  guardPolicy, "twins/a.yaml": guardPolicy, "empty/notes.txt": "",
	})
	for _, c := range []struct {
		line   string
		status int
		want   []string
	}{
		{"version", 0, []string{"toolgate ", "go1."}},
		{"--version", 0, []string{"toolgate version "}},
		{"serve guard.yaml", 2, []string{"its own --policy"}},
		{"serve --help", 0, []string{"$TOOLGATE_TLS_CLIENT_CA"}},
		{"chekc", 2, []string{"Did you mean this? check"}},
		{"policy list", 2, []string{"Did you mean this? policies"}},
		{"policies aply guard.yaml", 2, []string{`no command "aply": choose one of apply, `}},
		{"approvals deny apr_1 --comment no", 2, []string{`no command "deny"`, "reject"}},
		{"approvals --comment no", 2, []string{"unknown flag: --comment (see toolgate approvals --help)"}},
		{"replay guard.yaml", 2, []string{"usage: toolgate replay --policy FILE"}},
		{"init support guard.yaml", 2, []string{"usage: toolgate init ["}},
		{"events list --limit -1", 2, []string{`--limit is a whole number from 0, not "-1"`}},
		{"events list --limit 99999999999999999999", 2, []string{"out of range"}},
		{"events list --timeout 5", 2, []string{`--timeout is a length of time such as 30s, 5m or 2h, not "5"`}},
		{"policies delete a --expected-version v2", 2, []string{`--expected-version is a whole number, not "v2"`}},
		{"check", 2, []string{"name a policy"}},
		{"check guard.yaml", 0, []string{"ok: policy guard, 2 rules"}},
		{"check guard.yaml broken.yaml", 1, []string{"broken.yaml:2:", "tool_name_glob", "broken.yaml:3:", "ok: policy guard"}},
		{"check --json broken.yaml", 1, []string{`"valid":false`, `"line":3`}},
		{"check twins", 1, []string{"twins/a.yaml and twins/a.yml"}},
		{"check missing.yaml", 2, []string{"missing.yaml: no such file"}},
		{"test empty", 2, []string{"no .json, .yaml or .yml file"}},
		{"test tested.yaml guard.yaml", 0, []string{"1 test passed", "guard.yaml: no tests"}},
		{"test failing.yaml", 1, []string{"failing.yaml:7: FAIL wishful", "1 of 2 tests failed"}},
		{"test --json failing.yaml", 1, []string{`"passed":1,"failed":1`}},
		{"test broken.yaml", 1, []string{"no test ran"}},
		{"serve --policy broken.yaml", 1, []string{"broken.yaml:2:", "broken.yaml:3:"}},
		{"serve --policy twins", 1, []string{"twins/a.yaml and twins/a.yml"}},
		{"serve --decision-log missing/log", 2, []string{"--decision-log"}},
		{"decide --policy guard.yaml pay", 0, []string{"allow pay"}},
		{`decide --policy guard.yaml pay {"cents":9007199254740993}`, 1, []string{"deny pay", "cap"}},
		{`decide --policy guard.yaml --explain pay {"cents":1}`, 0, []string{`rule "cap"`, "$.cents", `rule "pay"`}},
		{"decide --policy guard.yaml --explain --json pay", 0, []string{`"steps":[{`}},
		{"decide --policy guard.yaml --json pay {", 1, []string{`"allowed":false`, "invalid_arguments"}},
		{"decide --policy guard.yaml --policy-name other pay", 1, []string{"unknown_policy"}},
		{"decide --policy guard.yaml \x1b[2J\u202e", 1, []string{`deny \x1b[2J\u202e`}},
		{"decide --policy broken.yaml pay", 1, []string{"broken.yaml:2:"}},
		{"decide --policy guard.yaml", 2, []string{"--calls"}},
		{"decide pay", 2, []string{"--policy", "--server"}},
	} {
		t.Run(c.line, func(t *testing.T) {
			toolgate(t, "", strings.Split(c.line, " ")...).want(t, c.status, c.want...)
		})
	}
}

func TestVariablesStandInForFlags(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy, "open.yaml": "default_verdict: allow\nrules: [{tool_name_glob: x, verdict: deny}]"})
	t.Setenv("TOOLGATE_POLICY", "guard.yaml, open.yaml")
	t.Setenv("TOOLGATE_DEFAULT_POLICY", "open")
	t.Setenv("TOOLGATE_LISTEN", "outranked by the flag")
	toolgate(t, "", "decide", "rm").want(t, 1, "guard")

	t.Setenv("TOOLGATE_SERVER", serve(t))
	toolgate(t, "", "decide", "rm").want(t, 0, "open")
	toolgate(t, "", "decide", "--policy", "guard.yaml", "rm").want(t, 1, "guard")

	t.Setenv("TOOLGATE_JSON", "perhaps")
	toolgate(t, "", "version").want(t, 2, "TOOLGATE_JSON is true or false")
}

func TestAWrongAddressIsExplained(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	var address string
	t.Run("TLS to a plain server", func(t *testing.T) {
		address = serve(t, "--policy", "guard.yaml")
		toolgate(t, "", "decide", "pay", "--server", "https://"+address).want(t, 2, "does not speak TLS")
	})
	toolgate(t, "", "decide", "pay", "--server", address).want(t, 2, "(Unavailable): dial tcp", "; start `toolgate serve`")
}

func TestDecideOverMutualTLS(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	own, client := testcert.New(t), testcert.New(t)
	address := serve(t, "--policy", "guard.yaml", "--tls-cert", own.CertFile, "--tls-key", own.KeyFile, "--tls-client-ca", client.CertFile)
	args := []string{"decide", "pay", "--server", "https://" + address, "--server-ca", own.CertFile}
	toolgate(t, "", args...).want(t, 2, address+" failed (Unavailable)")
	toolgate(t, "", "decide", "pay", "--server", address).want(t, 2, "with https://")
	toolgate(t, "", append(args, "--client-cert", client.CertFile, "--client-key", client.KeyFile)...).want(t, 0, "allow pay")
}
