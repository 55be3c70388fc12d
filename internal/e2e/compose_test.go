package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Volumes     []struct{ Source, Target string }
	Ports       []any
}

// composeConfig resolves docker-compose.yml, which needs no Docker engine.
func composeConfig(t *testing.T, env ...string) ([]byte, error) {
	return servertest.Command(testenv.Program(t, "docker-compose"), env,
		"--env-file", "/dev/null", "--file", testenv.Repo(t, "docker-compose.yml"), "config", "--format", "json").Output()
}

func TestComposeHasNoDefaultAdminKey(t *testing.T) {
	t.Parallel()
	if output, err := composeConfig(t); err == nil {
		t.Errorf("the file resolves without TOOLGATE_ADMIN_KEY:\n%s", output)
	}
}

// The processes get the settings of the file, with this machine's addresses and paths.
func TestTheComposeTopologyAsProcesses(t *testing.T) {
	t.Parallel()
	output, err := composeConfig(t, "TOOLGATE_ADMIN_KEY="+servertest.AdminKey)
	check(t, err)
	var file struct{ Services map[string]composeService }
	check(t, json.Unmarshal(output, &file))
	if len(file.Services["redis"].Ports) > 0 {
		t.Error("Redis is published")
	}
	redis := redistest.Start(t, strings.Split(strings.Join(file.Services["redis"].Command, " "), " --")[1:]...)
	start := func(service composeService) *servertest.Server {
		local := strings.NewReplacer("redis://redis:6379", patiently(redis), service.Volumes[0].Target, service.Volumes[0].Source)
		var config servertest.Config
		for name, value := range service.Environment {
			config.Env = append(config.Env, name+"="+local.Replace(value))
		}
		return servertest.Start(t, config)
	}
	a, b := start(file.Services["toolgate-1"]), start(file.Services["toolgate-2"])
	wantAll(t, fetch(t, "GET", b.URL()+"/readyz", ""), "200 OK")
	for setting, want := range map[string]string{"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"} {
		if got := redis.Client.ConfigGet(t.Context(), setting).Val()[setting]; got != want {
			t.Errorf("%s is %s", setting, got)
		}
	}

	key, _ := a.NewKey("agent", v1.Role_ROLE_AGENT)
	id := dial(t, a, key).hold(deploy(1))
	agent := dial(t, b, key)
	watching := agent.watch("")
	watching.next(id, pending)
	dial(t, a, servertest.AdminKey).resolve(id, approve, "")
	a.Kill()
	watching.next(id, approved)
	call := withToken(deploy(1), agent.get(id, approved).GetApprovalToken())
	agent.expect(call, "approval_granted")
	dial(t, a.Restart(), key).expect(call, "approval_token_used")
	b.Await(`"reason_code":"approval_granted"`)
}
