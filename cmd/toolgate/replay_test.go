package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	watchingPolicy = "name: shop\nshadow_mode: true\nrules: [{label: no mail, tool_name_glob: mail, verdict: deny}]\n"
	shopCandidate  = `name: shop
rules:
  - {label: big, tool_name_glob: pay, args_match: {clauses: [{path: $.cents, op: gt, value: 100}]}, verdict: pending_approval}
  - {label: clean, tool_name_glob: post, verdict: sanitize, sanitize: {presets: [secrets]}}
budgets: [{label: two reads, tool_name_glob: read, max: 2, per: run}]
`
	shopCalls = `{"tool_name":"pay","arguments":{"cents":500,"password":"hunter2"}}
{"tool_name":"pay","arguments":{"cents":500,"password":"hunter2"}}
{"tool_name":"mail"}
{"tool_name":"post","arguments":{"password":"hunter2"}}
{"tool_name":"read","run_id":"a"}
{"tool_name":"read","run_id":"b"}
{"tool_name":"read","run_id":"a"}
{"tool_name":"read","run_id":"a"}
`
)

func (r result) replayReport(t *testing.T) *toolgatev1.ReplayReport {
	t.Helper()
	report := new(toolgatev1.ReplayReport)
	if err := protojson.Unmarshal([]byte(r.stdout), report); err != nil || r.status != 0 {
		t.Fatalf("status %d, %v: %s%s", r.status, err, r.stdout, r.stderr)
	}
	for _, group := range report.GetGroups() {
		for _, example := range group.GetExamples() {
			example.Line = 0
		}
	}
	return report
}

func TestReplayAndDraftFromAServer(t *testing.T) {
	operate(t, map[string]string{"shop.yaml": watchingPolicy, "new.yaml": shopCandidate, "other.yaml": guardPolicy}, "--policy", "shop.yaml")
	run := func(stdin, line string) result { return toolgate(t, stdin, strings.Fields(line)...) }
	run("", "replay --policy new.yaml").want(t, 2, `has no events of the policy "shop": send it some calls`)
	run("", "replay --policy new.yaml --all-policies").want(t, 2, "has no events: send it some calls")
	run(shopCalls, "decide --calls -").want(t, 0)

	run("", "replay --policy new.yaml").want(t, 0, `8 calls of the policy "shop"`, "4 changed, 3 unchanged, 1 not exact",
		`"big": audit -> pending_approval, 2 calls`, "the default verdict: deny -> audit, 1 call", `"two reads" (budget_exceeded): audit -> deny, 1 call`,
		`"clean": audit -> allow?, 1 call`, "would get 1 hold. The calls span under an hour")
	run("", "replay --policy shop.yaml").want(t, 0, "0 changed, 8 unchanged")
	run("", "replay --policy other.yaml").want(t, 2, `no events of the policy "other", but has some of "shop" (8)`)
	run("", "replay --policy other.yaml --all-policies").want(t, 0, "7 changed")
	run("", "replay --policy new.yaml --since 2200-01-01").want(t, 2, "since 2200", "an earlier --since")

	stored := run("", "replay --policy new.yaml --json").replayReport(t)
	exported := run(run("", "events export").stdout, "replay --policy new.yaml --calls - --json").replayReport(t)
	if !proto.Equal(stored, exported) {
		t.Errorf("the server reports\n%v\nand its export\n%v", stored, exported)
	}

	run("", "init --from-events -o draft.yaml").want(t, 0, "4 tools", `review: "mail" stays denied`)
	run("", "check --strict draft.yaml").want(t, 0)
	run("", "test draft.yaml").want(t, 0)
	run("", "replay --policy draft.yaml").want(t, 0, "7 changed, 1 unchanged", `"read": audit -> allow, 4 calls`)
	run("", "init --from-events -o shop.yaml").want(t, 2, "shop.yaml exists")
	if string(must(os.ReadFile("shop.yaml"))) != watchingPolicy {
		t.Error("init changed a file")
	}
}

func TestReplayOfAFile(t *testing.T) {
	inFolder(t, map[string]string{"shop.yaml": watchingPolicy, "new.yaml": shopCandidate, "broken.yaml": "rules: [{verdict: dney}]"})
	const loss = `{"time":"2030-01-01T00:00:00Z","type":"loss","lost":7}` + "\n"
	for _, c := range []struct {
		stdin, flags string
		status       int
		part         string
	}{
		{shopCalls, "", 0, `"big": pending_approval, 2 calls`},
		{"\uFEFF" + strings.ReplaceAll(shopCalls, "\n", "\r\n\r\n"), "--baseline shop.yaml", 0, "5 changed, 3 unchanged, 0 not exact"},
		{loss + shopCalls, "", 0, "lost 7 decisions"},
		{`{"toolName":"mail","verdict":"VERDICT_AUDIT","shadowVerdict":"VERDICT_DENY"}`, "", 0, "deny -> audit"},
		{`{"tool_name":"\u202email","verdict":"Allow"}`, "", 0, `\u202email`},
		{shopCalls + `{"tool_name":"a","verdict":"maybe"}`, "", 2, `standard input:9: "maybe" is no verdict`},
		{`{"tool_name":"a","time":17}`, "", 2, `the time "17"`},
		{`{"tool_name":"a","time":"2030-01-01 02:00:00.5+02"}` + "\n" + `{"tool_name":"a","time":"2030-01-01T02:00:00+0100"}`, "", 0,
			"from 2030-01-01T00:00:00Z to 2030-01-01T01:00:00Z"},
		{`{"tool_name":"a","run_id":"123-45-6789"}`, "--json", 0, "[redacted:ssn_us]"},
		{shopCalls + "{", "", 2, "Replayed 8 calls"},
		{"", "", 2, "standard input has no calls"},
		{shopCalls, "--since 1h", 2, "needs a time on each line"},
		{shopCalls, "--since soon", 2, `not "soon"`},
		{shopCalls, "--baseline broken.yaml", 1, "dney"},
	} {
		got := toolgate(t, c.stdin, strings.Fields("replay --policy new.yaml --calls - "+c.flags)...)
		if got.want(t, c.status, c.part); strings.Contains(got.stdout, "hunter2") {
			t.Errorf("a password shows in %s", got.stdout)
		}
	}
}

func TestDraftFromAFile(t *testing.T) {
	inFolder(t, nil)
	const calls = shopCalls + `{"tool_name":"Bash","arguments":{"command":"go test ./..."}}`
	toolgate(t, calls, "init", "--from-events", "--calls", "-", "-o", filepath.Join("policies", "a.yaml")).want(t, 0, "5 tools")
	toolgate(t, "", "check", "--strict", "policies").want(t, 0)
	toolgate(t, "", "test", "policies").want(t, 0)
	toolgate(t, `{"tool_name":"a","policy":"x"}`+"\n"+`{"tool_name":"b","policy":"y"}`, "init", "--from-events", "--calls", "-").want(t, 2, "several policies")
	toolgate(t, calls, "init", "--calls", "-").want(t, 2, "goes with --from-events")
}

func BenchmarkCallsFile(b *testing.B) {
	const lines = 200_000
	const line = `{"run_id":"run-1","tool_name":"pay","arguments_json":"{\"cents\":50,\"account\":\"acct-123456\",\"note\":\"the refund of May\"}"}` + "\n"
	policy := filepath.Join(b.TempDir(), "shop.yaml")
	if err := os.WriteFile(policy, []byte(shopCandidate), 0o600); err != nil {
		b.Fatal(err)
	}
	calls := strings.Repeat(line, lines)
	for _, command := range []string{"replay", "decide", "decide --json"} {
		b.Run(command, func(b *testing.B) {
			args := append(strings.Fields(command), "--policy", policy, "--calls", "-")
			for b.Loop() {
				if status := run(b.Context(), args, strings.NewReader(calls), io.Discard, io.Discard); status != 0 {
					b.Fatal("exit status", status)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/lines/float64(b.N), "ns/line")
		})
	}
}
