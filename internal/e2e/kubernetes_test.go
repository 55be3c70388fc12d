package e2e_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/internal/testenv"
)

// The process gets the settings of the manifest, with this machine's addresses and paths.
func TestTheKubernetesPodAsAProcess(t *testing.T) {
	t.Parallel()
	read := func(name string) []byte {
		text, err := os.ReadFile(testenv.Repo(t, "deploy/kubernetes/"+name))
		check(t, err)
		return text
	}
	type probe struct {
		Get struct{ Path string } `yaml:"httpGet"`
	}
	var deployment struct {
		Spec struct {
			Template struct {
				Spec struct {
					Containers []struct {
						Args      []string
						Env       []struct{ Name, Value string }
						Startup   probe `yaml:"startupProbe"`
						Readiness probe `yaml:"readinessProbe"`
						Liveness  probe `yaml:"livenessProbe"`
						Mounts    []struct {
							Path string `yaml:"mountPath"`
						} `yaml:"volumeMounts"`
					}
				}
			}
		}
	}
	check(t, yaml.NewDecoder(bytes.NewReader(read("toolgate.yaml"))).Decode(&deployment))
	pod := deployment.Spec.Template.Spec.Containers[0]

	policies, redis := t.TempDir(), redistest.Start(t)
	check(t, os.WriteFile(filepath.Join(policies, "default.yaml"), read("default.yaml"), 0o600))
	redis.Do("config", "set", "requirepass", "0123abcd")
	local := strings.NewReplacer(pod.Mounts[0].Path, policies, "$(REDIS_PASSWORD)", "0123abcd",
		"toolgate-redis:6379", redis.Addr+"?timeout=30s", "--log-format=json", "--log-format=text")
	config := servertest.Config{Args: strings.Fields(local.Replace(strings.Join(pod.Args[1:], " ")))}
	for _, variable := range pod.Env {
		if variable.Value != "" {
			config.Env = append(config.Env, variable.Name+"="+local.Replace(variable.Value))
		}
	}
	s := servertest.Start(t, config)
	for _, probe := range []probe{pod.Startup, pod.Readiness, pod.Liveness} {
		wantAll(t, fetch(t, "GET", s.URL()+probe.Get.Path, ""), "200 OK\nok")
	}
	removal := &v1.DecideRequest{ToolName: "shell.exec", ArgumentsJson: `{"command":` + strconv.Quote("rm -fr /") + `}`}
	if answer := dial(t, s, "").expect(removal, "rule_matched"); answer.GetShadowVerdict() != v1.Verdict_VERDICT_DENY {
		t.Errorf("got %v, want a shadow deny", answer)
	}
}
