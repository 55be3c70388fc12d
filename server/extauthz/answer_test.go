package extauthz

import (
	"net/http"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/mcpmessage"
	"github.com/toolgate/toolgate/server/screen"
)

func TestAStoppedTaskIsAnError(t *testing.T) {
	for task, want := range map[string]string{`{}`: `"id":1,"error"`, `null`: `"isError":true`} {
		message, err := mcpmessage.Read([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a","task":` + task + `}}`))
		if err != nil {
			t.Fatal(err)
		}
		got := new(check).mcpAnswer(&message, screen.Refusal("code", "the cause"))
		if body := string(got.Body); got.Allowed || got.Status != http.StatusOK || !strings.Contains(body, want) || !strings.Contains(body, "the cause") {
			t.Errorf("task %s: HTTP %d, %s", task, got.Status, body)
		}
	}
}
