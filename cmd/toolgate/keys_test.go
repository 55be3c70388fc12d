package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/redistest"
)

var (
	secretPattern = regexp.MustCompile(`tgk_[0-9a-f]{40}`)
	keyIDPattern  = regexp.MustCompile(`key_[0-9a-f]{16}`)
)

// startAndStop runs a server that stops as soon as it has started.
func startAndStop(t *testing.T, args ...string) result {
	ctx, stop := context.WithCancel(t.Context())
	stop()
	var stdout, stderr bytes.Buffer
	status := run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), nil, &stdout, &stderr)
	return result{status, stdout.String(), stderr.String()}
}

func TestKeysFromFirstStartToRecovery(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	folder := filepath.Join(os.Getenv("XDG_DATA_HOME"), "toolgate")
	first := startAndStop(t, "--decision-log", "-", "--log-format", "json")
	printed := secretPattern.FindAllString(first.stderr, -1)
	if len(printed) != 1 || first.stdout != "" || !strings.Contains(first.stderr, "export TOOLGATE_OPERATOR_KEY="+printed[0]) {
		t.Fatalf("the first start printed %+v", first)
	}
	if mode := must(os.Stat(folder)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the data folder has mode %v", mode)
	}
	if second := startAndStop(t); second.status != 0 || secretPattern.MatchString(second.stderr) {
		t.Errorf("the second start printed %+v", second)
	}

	var kept, revoked string
	restart := func(name string, test func(t *testing.T)) {
		t.Run(name, func(t *testing.T) {
			t.Setenv("TOOLGATE_SERVER", serve(t, "--data-dir", folder, "--policy", "guard.yaml"))
			test(t)
		})
	}
	decide := func(t *testing.T, key string) result {
		t.Setenv("TOOLGATE_KEY", key)
		return toolgate(t, "", "decide", "pay")
	}
	restart("manage", func(t *testing.T) {
		startAndStop(t).want(t, 2, "another server is using the data folder "+folder, "--data-dir")
		t.Setenv("TOOLGATE_KEY", printed[0])
		toolgate(t, "", "keys", "list").want(t, 2, "needs a key in TOOLGATE_OPERATOR_KEY")
		t.Setenv("TOOLGATE_OPERATOR_KEY", printed[0]+"\r\n")
		decide(t, "").want(t, 0, "allow pay")
		decide(t, printed[0]).want(t, 2, "the role agent", "TOOLGATE_KEY")

		kept = toolgate(t, "", "keys", "create", "bot\u202e", "--policy", "guard").stdout
		made := toolgate(t, "", "keys", "create", "gone", "--role", "Agent", "--json").stdout
		revoked = secretPattern.FindString(made)
		toolgate(t, "", "keys", "revoke", keyIDPattern.FindString(made), "--json").want(t, 0, `"revokedAt":"`)
		toolgate(t, "", "keys", "list").want(t, 0, "first admin", `bot\u202e`, "guard")
		toolgate(t, "", "keys", "create", "x", "--role", "root").want(t, 2, "agent, reviewer or admin")
		toolgate(t, "", "keys", "create").want(t, 2, "keys create NAME")
		toolgate(t, "", "keys", "revoke", "bot").want(t, 2, "no key has that id")
		toolgate(t, "", "keys", "lsit").want(t, 2, "lsit")
	})
	if secretPattern.Match(must(os.ReadFile(filepath.Join(folder, "toolgate.db")))) {
		t.Error("a secret is in the store")
	}

	const replacement = "the admin key was lost"
	t.Setenv("TOOLGATE_ADMIN_KEY", replacement)
	restart("recover", func(t *testing.T) {
		decide(t, kept).want(t, 0, "allow pay")
		decide(t, revoked).want(t, 2, "revoked")
		decide(t, "").want(t, 2, "needs a key")

		t.Setenv("TOOLGATE_OPERATOR_KEY", replacement)
		lost := keyIDPattern.FindString(toolgate(t, "", "keys", "list").stdout)
		toolgate(t, "", "keys", "revoke", lost).want(t, 0, "first admin")
		t.Setenv("TOOLGATE_OPERATOR_KEY", printed[0])
		toolgate(t, "", "keys", "list").want(t, 2, "revoked", "TOOLGATE_OPERATOR_KEY")
	})
}

func TestServeWithRedis(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	redis := redistest.Start(t)
	url := redis.URL() + "?timeout=30s"
	refused := func(args ...string) result {
		return toolgate(t, "", append([]string{"serve", "--listen", "127.0.0.1:0", "--redis", url}, args...)...)
	}
	refused().want(t, 2, "--redis needs TOOLGATE_ADMIN_KEY")
	t.Setenv("TOOLGATE_ADMIN_KEY", "admin")
	refused().want(t, 2, "TOOLGATE_ADMIN_KEY is too weak")
	t.Setenv("TOOLGATE_ADMIN_KEY", "shared by both replicas")
	t.Setenv("TOOLGATE_OPERATOR_KEY", "shared by both replicas")
	refused("--data-dir", "data").want(t, 2, "not both")

	a, b := serve(t, "--redis", url), serve(t, "--redis", url, "--policy", "guard.yaml")
	t.Setenv("TOOLGATE_KEY", toolgate(t, "", "keys", "create", "bot", "--server", a).stdout)
	toolgate(t, "", "decide", "pay", "--server", b).want(t, 0, "allow pay")

	redis.Kill()
	toolgate(t, "", "decide", "pay", "--server", b).want(t, 0, "allow pay")
	refused().want(t, 2, "redis at "+redis.Addr)
}
