package envoy

import (
	"io"
	"maps"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/testenv"
)

// TestOfficialLLMClients points the OpenAI and Anthropic SDKs at a stand-in, behind
// Envoy and behind the screen. The script checks the errors and counts its requests.
func TestOfficialLLMClients(t *testing.T) {
	testenv.Installed(t, ".tools/clients/tests.installed")
	python := testenv.Installed(t, ".tools/clients/tests/bin/python")
	g := startGateway(t, true)
	screened := g.upstream(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := must(http.NewRequestWithContext(r.Context(), http.MethodPost, g.toolgate.URL()+"/v1/screen/request", r.Body))
		request.Header.Set("Authorization", "Bearer "+g.key)
		answer := must(http.DefaultClient.Do(request)) //nolint:bodyclose // The next line closes it.
		defer answer.Body.Close()
		if answer.StatusCode == http.StatusOK {
			standIn(w, r)
			return
		}
		maps.Copy(w.Header(), answer.Header)
		w.WriteHeader(answer.StatusCode)
		_, _ = io.Copy(w, answer.Body)
	}))

	output, err := exec.CommandContext(t.Context(), python, "testdata/sdks.py", g.url, "http://"+screened).CombinedOutput()
	if err != nil || strings.Count(string(output), "blocked once") != 6 {
		t.Fatalf("%v\n%s", err, output)
	}
	// Of each API's two requests, one passes Envoy, and both come to the screen's gateway.
	if got := g.reached.Load(); got != 3+6 {
		t.Errorf("%d requests reached a server, want 9", got)
	}
}
