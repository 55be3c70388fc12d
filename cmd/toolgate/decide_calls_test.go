package main

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestCallsAsPeopleSaveThem(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	const clean = `{"tool_name":"pay","arguments":{"cents":9007199254740992},"run_id":"é","note":{"a":1}}

{"toolName":"pay","arguments":{"cents":9007199254740993}}
{"tool_name":"pay","arguments_json":"{\"cents\":1}"}
`
	want := toolgate(t, clean, "decide", "--policy", "guard.yaml", "--calls", "-")
	want.want(t, 1, "1: allow pay", "3: deny pay", "4: allow pay", "3 calls, 2 allow, 1 deny")
	for name, text := range map[string]string{
		"BOM":           "\ufeff" + clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", " \r\n"),
		"no last break": strings.TrimSpace(clean),
		"UTF-16":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		if got := toolgate(t, text, "decide", "--policy", "guard.yaml", "--calls", "-"); got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestBadLinesAreNamedAndTheRestGoOn(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	calls := strings.Join([]string{
		`{"tool_name":"pay"`,
		`{"tool_name":"pay","args":{"cents":1e30}}`,
		`{"tool_name":"pay","arguments":{},"arguments_json":"{}"}`,
		`{"name":"pay","arguments":{}}`,
		"{\"tool_name\":\"caf\xe9\"}",
		strings.Repeat(" ", 17<<20) + "{}",
		strings.Repeat(`{"tool_name":"pay"}`+"\n", 2500),
	}, "\n")
	for _, where := range [][]string{{"--policy", "guard.yaml"}, {"--server", serve(t, "--policy", "guard.yaml")}} {
		toolgate(t, calls, append([]string{"decide", "--calls", "-"}, where...)...).want(t, 2,
			":1: invalid JSON", `:2: there is an object in "args"`, ":3: both", ":4: the line has no tool_name", ":5: the line is not UTF-8",
			":6: the line is longer", "2506: allow pay", "2500 calls, 2500 allow, 6 bad lines")
	}
}

func TestBudgetsGoByTheTimeOfEachLine(t *testing.T) {
	inFolder(t, map[string]string{"daily.yaml": "budgets: [{max: 1, per: key, window: 24h}]"})
	const calls = `{"tool_name":"pay","time":"2020-01-01T09:00:00Z"}
{"tool_name":"pay","time":"2020-01-02T08:59:59Z"}
{"tool_name":"pay","time":"02/01/2020"}
{"tool_name":"pay","time":"2020-01-02T10:00:00+01:00"}`
	toolgate(t, calls, "decide", "--policy", "daily.yaml", "--calls", "-").want(t, 2, "1: audit", "2: deny", `:3: the time "02/01/2020" is not like`, "4: audit")
}

func TestEachLineOfAPipeIsAnsweredAtOnce(t *testing.T) {
	inFolder(t, map[string]string{"guard.yaml": guardPolicy})
	stdin, questions := io.Pipe()
	answers, stdout := io.Pipe()
	exited := make(chan int)
	go func() {
		exited <- run(t.Context(), []string{"decide", "--policy", "guard.yaml", "--calls", "-", "--json"}, stdin, stdout, io.Discard)
	}()
	lines := bufio.NewReader(answers)
	for range 3 {
		must(io.WriteString(questions, `{"tool_name":"pay"}`+"\n"))
		if got := must(lines.ReadString('\n')); !strings.HasPrefix(got, `{"allowed":true`) {
			t.Errorf("got %s", got)
		}
	}
	if questions.Close(); <-exited != 0 {
		t.Error("decide failed")
	}
}
