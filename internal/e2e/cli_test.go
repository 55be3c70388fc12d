package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

func operatorEnv(s *servertest.Server) []string {
	return []string{"TOOLGATE_SERVER=" + s.Addr, "TOOLGATE_OPERATOR_KEY=" + servertest.AdminKey}
}

// toolgate runs a command, which must exit with this status, and returns its output.
func toolgate(t *testing.T, s *servertest.Server, status int, args ...string) string {
	t.Helper()
	cmd := servertest.Command(servertest.Binary(t), operatorEnv(s), args...)
	output, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v, want %d:\n%s", args, cmd.ProcessState, status, output)
	}
	return string(output)
}

func TestAReviewerSeesTheWholeCallAsText(t *testing.T) {
	t.Parallel()
	path := writePolicy(t, filepath.Join(t.TempDir(), "live.yaml"), policy)
	s := servertest.Start(t, servertest.Config{Args: []string{"--policy", path}})
	id := dial(t, s, "").hold(&v1.DecideRequest{
		ToolName: "deploy.\u200brelease", AgentId: "ci\x1b[2J\nreviewer dana",
		ArgumentsJson: `{"script":"\u0072m \u001b[8m` + "\u202e\U000e0041\u009b" + `\n","n":9007199254740993.0,"pad":"` + strings.Repeat("x", 9000) + `","last":true}`,
	})
	shown := toolgate(t, s, 0, "approvals", "show", id)
	wantAll(t, shown, `deploy.\u200brelease`, `ci\x1b[2J\nreviewer dana`, `"script": "rm \u001b[8m\u202e\U000e0041\u009b\n"`, "9007199254740993.0", `"last": true`)
	wantNone(t, shown, "Warning")

	writePolicy(t, path, strings.Replace(policy, "deploy.*", "deploy*", 1))
	s = s.Restart()
	listed, changed := toolgate(t, s, 0, "approvals", "list"), toolgate(t, s, 0, "approvals", "show", id)
	wantAll(t, listed, id, "pending (rule changed)", "…")
	wantAll(t, changed, "Warning: the rule has changed")
	wantNone(t, shown+listed, "\x1b", "\u202e", "\u200b", "\u009b", "\U000e0041")
}

func TestTheApprovalsCommands(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, servertest.Config{Policy: policy})
	agent := dial(t, s, "")
	wantAll(t, toolgate(t, s, 0, "approvals", "list"), "No holds")
	older, newer := agent.hold(deploy(1)), agent.hold(deploy(2))
	watch := servertest.Launch(t, servertest.Command(servertest.Binary(t), operatorEnv(s), "approvals", "watch", "--json"))
	cursor := watch.Await(older + `.*"cursor":"(.+)"`)

	wantAll(t, toolgate(t, s, 0, "approvals", "reject", older, "--comment", "too soon"), "rejected deploy.release", "too soon")
	wantAll(t, toolgate(t, s, 2, "approvals", "approve", older), "already resolved the other way")
	wantAll(t, toolgate(t, s, 0, "approvals", "approve", newer, "--json"), `"state":"APPROVAL_STATE_APPROVED"`)
	wantAll(t, toolgate(t, s, 0, "approvals", "list", "--state", "All", "--json"), older, newer)
	wantNone(t, toolgate(t, s, 0, "approvals", "list", "--state", "all", "--limit", "1"), older)
	wantAll(t, toolgate(t, s, 2, "approvals", "list", "--state", "open"), "--state is")
	wantAll(t, toolgate(t, s, 2, "approvals", "watch", "apr_none"), "no such approval")
	wantAll(t, toolgate(t, s, 2, "approvals", "watch", "--cursor", "another-1"), "too old")
	watch.Await(newer + `","state":"APPROVAL_STATE_APPROVED`)
	resumed := servertest.Launch(t, servertest.Command(servertest.Binary(t), operatorEnv(s), "approvals", "watch", "--cursor", cursor))
	resumed.Await(older + `  rejected .*\n.*` + newer + `  approved`)

	offline := toolgate(t, s, 1, "decide", "--json", "--policy", testenv.Repo(t, "examples/policies/deploy-approvals.yaml"), "deploy.release")
	wantAll(t, offline, "VERDICT_PENDING_APPROVAL")
	wantNone(t, offline, "apr_")
}

func TestTheWatchCommandSaysWhenItStartsOver(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t, "appendonly yes", "appendfsync always")
	s := servertest.Start(t, servertest.Config{Policy: policy, Redis: patiently(redis)})
	id := dial(t, s, "").hold(deploy(1))
	watch := servertest.Launch(t, servertest.Command(servertest.Binary(t), operatorEnv(s), "approvals", "watch"))
	watch.Await(id)
	redis.Restart()
	watch.Await(`(?s)changes may have been missed.*` + id + `  pending`)
}

func TestTheWalkThroughOfTheManual(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl")
	page, err := os.ReadFile(testenv.Repo(t, "docs/approvals.md"))
	check(t, err)
	section := strings.Split(string(page), "\n## ")[1]
	s := servertest.Start(t, servertest.Config{Args: []string{"--policy", testenv.Repo(t, "examples/policies/deploy-approvals.yaml")}})
	var script strings.Builder
	// The first block starts the server, which here has a free port.
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(section, -1)[1:] {
		script.WriteString(block[1])
	}
	env := append(operatorEnv(s), "PATH="+filepath.Dir(servertest.Binary(t))+":"+os.Getenv("PATH"), "NO_PROXY=*", "no_proxy=*")
	output, _ := servertest.Command("sh", env, "-c", script.String()).CombinedOutput()
	if !regexp.MustCompile(`(?s)^pending_approval deploy.*\npending deploy.*\napproved deploy.*\nallow deploy.*approval_granted.*\ndeny deploy.*approval_token_used`).Match(output) {
		t.Errorf("the walk-through printed:\n%s", output)
	}
}
