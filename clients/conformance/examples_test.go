package conformance

import (
	"os/exec"
	"strings"
	"testing"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// TestExamples runs each agent under examples/agents, and acts as its reviewer.
func TestExamples(t *testing.T) {
	t.Parallel()
	folder := testenv.Repo(t, "examples/agents") + "/"
	for name, prepare := range map[string]func(*testing.T) *exec.Cmd{
		"go": func(t *testing.T) *exec.Cmd {
			return servertest.Command(servertest.Build(t, "examples/agents/go"), nil)
		},
		"openai-agents": func(t *testing.T) *exec.Cmd { return python(t, folder+"openai-agents/agent.py") },
		"langchain":     func(t *testing.T) *exec.Cmd { return python(t, folder+"langchain/agent.py") },
		"vercel-ai":     func(t *testing.T) *exec.Cmd { return node(t, "examples/agents/vercel-ai/agent.ts", "--import", "tsx") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := prepare(t)
			server := servertest.Start(t, servertest.Config{Args: []string{"--policy", folder + "policy.yaml"}})
			cmd.Env = append(cmd.Env, "TOOLGATE_SERVER="+server.Addr)
			agent := servertest.Launch(t, cmd)

			id := agent.Await(`toolgate approvals approve (\S+)\n`)
			reviewer := toolgatev1.NewApprovalServiceClient(server.Dial(servertest.AdminKey))
			must(reviewer.ResolveApproval(t.Context(), &toolgatev1.ResolveApprovalRequest{ApprovalId: id, Resolution: toolgatev1.Resolution_RESOLUTION_APPROVE}))

			read := agent.Await(`(?s)(the model read: .*)\nDone\.\n`)
			for _, want := range []string{
				"the model read: Refunded 1500 cents: late delivery\n",
				"Offer store credit instead.",
				"the model read: Refunded 2000 cents: charged twice to [redacted:credit_card]\n",
				"the model read: Refunded 25000 cents: damaged",
			} {
				if !strings.Contains(read, want) {
					t.Errorf("the output lacks %q", want)
				}
			}
			if strings.Count(read, "Refunded") != 3 {
				t.Error("there are not three refunds")
			}
		})
	}
}

// TestLanguages runs the tests of what only Python or TypeScript has, on the installed clients.
func TestLanguages(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) *exec.Cmd{
		"python":     func(t *testing.T) *exec.Cmd { return python(t, testenv.Repo(t, "clients/python/tests/test_guard.py")) },
		"typescript": func(t *testing.T) *exec.Cmd { return node(t, "clients/typescript/test/guard.test.mjs") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := prepare(t)
			cmd.Env = append(cmd.Env, "TOOLGATE_SERVER="+servertest.Start(t, servertest.Config{Args: policyFlags}).Addr)
			if output, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}
