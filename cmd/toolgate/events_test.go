package main

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

func TestEventCommands(t *testing.T) {
	inFolder(t, map[string]string{"mail.yaml": "shadow_mode: true\nrules: [{label: no mail, tool_name_glob: mail.*, verdict: deny}, {label: the rest, verdict: allow}]\n"})
	const key = "admin-key-of-the-event-tests"
	t.Setenv("TOOLGATE_ADMIN_KEY", key)
	t.Setenv("TOOLGATE_OPERATOR_KEY", key)
	t.Setenv("TOOLGATE_SERVER", serve(t, "--policy", "mail.yaml", "--decision-log", "log", "--events-max-age", "2d", "--events-max-bytes", "1.5 GB"))
	toolgate(t, "", "events", "list").want(t, 0, "No events match")

	calls := `{"tool_name":"mail.send","run_id":"r1","agent_id":"a\u001b[2J\t\u202e","cost_cents":7,"arguments":{"password":"hunter2"}}` + "\n" +
		strings.Repeat(`{"tool_name":"crm.get","run_id":"r2"}`+"\n", 1200)
	toolgate(t, calls, "decide", "--calls", "-").want(t, 0)
	for args, parts := range map[string][]string{
		"list --verdict DENY --since 1h --shadow-only": {"would deny", "no mail", `a\x1b[2J\t\u202e`, "[redacted:credential]"},
		"list --run-id r1 --json":                      {`"costCents":"7"`, `"argumentsMasked":true`},
		"list --tool crm.* --limit 3":                  {"There are more"},
		"list --until 2020-01-01":                      {"No events match"},
		"runs":                                         {"1200 allow", "1 would deny"},
		"tools":                                        {"(not covered)", "no mail"},
	} {
		toolgate(t, "", append([]string{"events"}, strings.Fields(args)...)...).want(t, 0, parts...)
	}
	if listed := toolgate(t, "", "events", "list", "--limit", "1100", "--json").stdout; strings.Count(listed, "\n") != 1100 {
		t.Errorf("--limit 1100 lists %d", strings.Count(listed, "\n"))
	}
	toolgate(t, "", "events", "list", "--verdict", "block").want(t, 2, "--verdict is allow")
	toolgate(t, "", "events", "export", "--since", "lately").want(t, 2, "--since")
	toolgate(t, "", "events", "export", "--since", "1h", "--until", "2h").want(t, 2, "--until must be later")
	toolgate(t, "", "serve", "--events-max-bytes", "500").want(t, 2, "from 1MB to 16GiB")

	exported := toolgate(t, "", "events", "export").stdout
	for deadline := time.Now().Add(time.Minute); string(must(os.ReadFile("log"))) != exported; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the export is not the decision log:\n%.600s", exported)
		}
	}

	ctx, stop := context.WithCancel(t.Context())
	printed, stdout := io.Pipe()
	ended := make(chan int)
	go func() { ended <- run(ctx, []string{"events", "tail", "--tool", "mail.*"}, nil, stdout, io.Discard) }()
	go func() {
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) { // The watch may not have begun.
			run(ctx, []string{"decide", "--calls", "-"}, strings.NewReader(strings.SplitN(exported, "\n", 2)[0]), io.Discard, io.Discard)
		}
		ended <- 0
	}()
	line, _ := bufio.NewReader(printed).ReadString('\n')
	go io.Copy(io.Discard, printed) //nolint:errcheck // It only drains the pipe.
	defer stdout.Close()
	if stop(); <-ended+<-ended != 0 || !strings.Contains(line, "would deny  mail.send") {
		t.Errorf("tail printed %q", line)
	}
}
