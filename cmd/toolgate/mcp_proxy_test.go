package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server/policies"
)

func TestProxyRefusesBadSettings(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	for line, cause := range map[string]string{
		"-- cat": "--name", "--name a*b -- cat": "--name", "--name a": "command after --", "--name a --url http://127.0.0.1:1 -- cat": "not both",
		"--name a --url 127.0.0.1": "http://", "--name a -- ./missing": "cannot start", "--name a --server 127.0.0.1:1 -- cat": "--policy-name",
		"--name a --url http://127.0.0.1:1 --header sesame": "number 1", "--name a --url http://127.0.0.1:1 --header A:${NOT_SET_BY_ANYONE}": "NOT_SET_BY_ANYONE",
	} {
		toolgate(t, "", strings.Fields("mcp-proxy --policy guard.yaml "+line)...).want(t, 2, cause)
	}
}

func TestProxyLogsWhatShadowModeWouldStop(t *testing.T) {
	binary := servertest.Binary(t)
	inFolder(t, map[string]string{"shadow.yaml": "{shadow_mode: true, rules: [{tool_name_glob: a.wipe, verdict: deny}]}"})
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"a":"sesame"}}}` + "\n"
	calls := fmt.Sprintf(call+call, 1, "wipe", 2, "read")
	proxy := servertest.Command(binary, nil, "mcp-proxy", "--name", "a", "--policy", "shadow.yaml", "--", "cat")
	var log strings.Builder
	proxy.Stdin, proxy.Stderr = strings.NewReader(calls), &log
	if output := string(must(proxy.Output())); !strings.HasPrefix(output, calls) ||
		strings.Count(log.String(), "let a call pass") != 1 || !strings.Contains(log.String(), `tool=wipe why="[shadow] would deny`) || strings.Contains(log.String(), "sesame") {
		t.Error(output, &log)
	}
}

func TestProxyMasksItsLog(t *testing.T) {
	binary := servertest.Binary(t)
	inFolder(t, map[string]string{"deny.yaml": "default_verdict: deny"})
	const token = "q7Rk2LmZx9TbV4nWc8YhJ3sDf6GpA1eUo5Ni"
	var calls strings.Builder
	for i, name := range []string{"ghp_" + token, "Bearer\t" + token, strings.Repeat("x ", 120) + "ghp_" + token + strings.Repeat(" y", 500)} {
		fmt.Fprintf(&calls, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q}}`+"\n", i, name)
		fmt.Fprintf(&calls, `{"jsonrpc":"2.0","method":"tools/call","params":{"name":%q}}`+"\n", name)
	}
	proxy := servertest.Command(binary, nil, "mcp-proxy", "--name", "a", "--policy", "deny.yaml", "--", "sh", "-c", "echo using ghp_"+token+"; cat")
	var log strings.Builder
	proxy.Stdin, proxy.Stderr = strings.NewReader(calls.String()), &log
	must(proxy.Output())
	for text, want := range map[string]int{
		token[:8]: 0, " y y": 0, "stopped a call": 3, "has no id": 3,
		"tool=[redacted:github_token]": 2, `line="using [redacted:github_token]"`: 1,
	} {
		if got := strings.Count(log.String(), text); got != want {
			t.Errorf("%q is %d times in the log, want %d:\n%s", text, got, want, &log)
		}
	}
}

// The server and a process that it starts both ignore their input and SIGTERM. Standard error ends only when both have.
func TestProxysServerGetsNoKeyAndEndsWithIt(t *testing.T) {
	binary := servertest.Binary(t)
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	for name, signal := range map[string]os.Signal{"end of input": nil, "SIGTERM": syscall.SIGTERM, "SIGKILL": syscall.SIGKILL} {
		proxy := servertest.Command(binary, []string{"TOOLGATE_KEY=sesame", "toolgate_key=sesame", "OWN=kept"}, "mcp-proxy", "--name", "a", "--policy", "guard.yaml", "--",
			"sh", "-c", `trap '' TERM; (sleep 60; echo outlived >&2) & echo "env: $TOOLGATE_KEY$toolgate_key$OWN" >&2; wait`)
		input, stderr := must(proxy.StdinPipe()), bufio.NewReader(must(proxy.StderrPipe()))
		must(0, proxy.Start())
		line := ""
		for !strings.HasPrefix(line, "env: ") {
			line = must(stderr.ReadString('\n'))
		}
		if signal == nil {
			must(0, input.Close())
		} else {
			must(0, proxy.Process.Signal(signal))
		}
		rest := must(io.ReadAll(stderr))
		if err := proxy.Wait(); line != "env: kept\n" || len(rest) > 0 || err != nil && signal != syscall.SIGKILL {
			t.Errorf("%s: %v\n%s%s", name, err, line, rest)
		}
	}
}

// TestCasesThroughProxyAndHooks holds each to the engine, on every case that it can carry.
func TestCasesThroughProxyAndHooks(t *testing.T) {
	hooked, proxied := 0, 0
	for _, path := range must(filepath.Glob(testenv.Repo(t, "testdata/cases/*/*"))) {
		policy, server := must(policies.LoadFile(path)), serve(t, "--policy", path)
		byServer := map[string][]engine.Call{}
		for _, test := range policy.Tests() {
			call := test.Call
			if call.Arguments = cmp.Or(strings.TrimSpace(call.Arguments), "null"); !json.Valid([]byte(call.Arguments)) || !utf8.ValidString(call.Arguments+call.Tool) {
				continue
			}
			if name, tool, _ := strings.Cut(call.Tool, "."); name != "" && tool != "" && !strings.ContainsAny(name, " \t\n\x00*/") && !strings.ContainsAny(call.Arguments, "\r\n") {
				byServer[name] = append(byServer[name], call)
			}
			if call.Surface != engine.Inbound {
				hooked++
				checkHooks(t, policy, call, path, server)
			}
		}
		for name, calls := range byServer {
			proxied += len(calls)
			checkProxy(t, policy, calls, name, server)
		}
	}
	if t.Logf("%d calls through each hook, %d through the proxy", hooked, proxied); min(hooked, proxied) < 100 {
		t.Error("too few cases were carried")
	}
}

func checkHooks(t *testing.T, policy *engine.Policy, call engine.Call, path, server string) {
	want := policy.Decide(call)
	for _, args := range [][]string{{"claude-code", "--server", server, "--approval-wait", "0"}, {"codex", "--policy", path}} {
		got := toolgate(t, payload("s", call.Tool, call.Arguments), append([]string{"hook", "--timeout", "1m"}, args...)...)
		var answer struct {
			HookSpecificOutput struct {
				PermissionDecision, PermissionDecisionReason string
				UpdatedInput                                 json.RawMessage
			}
		}
		_ = json.Unmarshal([]byte(got.stdout), &answer)
		says, ok := answer.HookSpecificOutput, got.stdout == ""
		switch want.Verdict {
		case engine.Deny:
			ok = says.PermissionDecision == "deny" && says.PermissionDecisionReason == want.Message
		case engine.PendingApproval:
			ok = says.PermissionDecision == "deny" && strings.Contains(says.PermissionDecisionReason, want.Reason) && strings.Contains(says.PermissionDecisionReason, "approval")
		case engine.Sanitize:
			sent, _ := engine.ArgumentsDigest(string(says.UpdatedInput))
			wanted, _ := engine.ArgumentsDigest(want.SanitizedArguments)
			ok = sent == wanted
		default:
		}
		if !ok || got.status != 0 {
			t.Errorf("%s, %s %.200s: got %v, want %+v", args[0], call.Tool, call.Arguments, got, want)
		}
	}
}

// checkProxy has cat for a server, so whatever is let through comes back. A list that the test sends comes back as cat's answer.
func checkProxy(t *testing.T, policy *engine.Policy, calls []engine.Call, name, server string) {
	message := func(id int, call engine.Call, arguments string) string {
		tool := must(json.Marshal(strings.TrimPrefix(call.Tool, name+".")))
		if call.Surface == engine.Inbound {
			return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"result":{"tools":[{"name":%s}]}}`+"\n", id, tool)
		}
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%s,"arguments":%s}}`+"\n", id, tool, arguments)
	}
	var input strings.Builder
	for id, call := range calls {
		if call.Surface == engine.Inbound {
			fmt.Fprintf(&input, `{"jsonrpc":"2.0","id":%d,"method":"tools/list"}`+"\n", id)
		}
		input.WriteString(message(id, call, call.Arguments))
	}
	proxy := servertest.Command(servertest.Binary(t), nil, "mcp-proxy", "--name", name, "--server", server, "--approval-wait", "0", "--", "cat")
	proxy.Stdin = strings.NewReader(input.String())
	output := string(must(proxy.Output()))
	for id, call := range calls {
		want := policy.Decide(call)
		wanted := message(id, call, cmp.Or(want.SanitizedArguments, call.Arguments))
		if want.Message != "" && call.Surface == engine.Inbound {
			wanted = fmt.Sprintf(`"id":%d,"result":{"tools":[]}`, id)
		} else if want.Message != "" {
			wanted = fmt.Sprintf(`"id":%d,"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":%s`, id, strings.TrimSuffix(fmt.Sprintf("%q", want.Message), `"`))
		}
		if !strings.Contains(output, wanted) || want.Message != "" && strings.Contains(output, message(id, call, call.Arguments)) {
			t.Errorf("proxy, %s %.200s: no %.400s", call.Tool, call.Arguments, wanted)
		}
	}
}
