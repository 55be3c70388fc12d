package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
	"github.com/toolgate/toolgate/store"
	"github.com/toolgate/toolgate/store/boltstore"
)

// Each folder testdata/format-N has what a build of that format stored, on each back end.
// Stored data is a promise: once a format is released, its folder stays as it is.
const (
	embeddedFile = boltstore.FileName + ".gz"
	// redisFile has one command a line, in Go's quoting, since an RDB file ties it to a version of Redis.
	redisFile = "redis.txt"

	storedPolicy = "{label: deploys, tool_name_glob: deploy.*, verdict: pending_approval, approval_ttl: 720h, risk_factors: [production_change]}"
)

var (
	currentFormat = filepath.Join("testdata", fmt.Sprint("format-", store.Format))
	storedStates  = []v1.ApprovalState{pending, approved, rejected, expired, used}
	// storedVersions are those of the policy "payments".
	storedVersions = []string{
		"default_verdict: deny\nrules: []\n",
		"default_verdict: allow\nrules: []\nbudgets: [{label: spend, tool_name_glob: pay, sum: $.cents, max: 1000, per: run, window: 1h}]\n",
	}
	// keepEvents outlasts the stored ones, which unlike the rest are not dated ahead.
	keepEvents = []string{"--events-max-age", "36500d"}
)

// told is what callers were told while the data was written. IDs and Tokens are by state.
type told struct {
	Key, RevokedKey, PayerKey string
	IDs, Tokens               map[v1.ApprovalState]string
}

func storedCall(state v1.ApprovalState) *v1.DecideRequest {
	arguments := fmt.Sprintf(`{"build": %d, "ratio": 1.5e3, "to": ["é", null], "password": "hunter2"}`, state)
	return &v1.DecideRequest{ToolName: "deploy.release", ArgumentsJson: arguments, AgentId: "ci", RunId: "run-1"}
}

func TestDataThatEarlierBuildsStored(t *testing.T) {
	if *update {
		writeStoredData(t)
	}
	t.Parallel()
	folders, _ := filepath.Glob(filepath.Join("testdata", "format-*"))
	if !slices.Contains(folders, currentFormat) {
		t.Fatalf("there is no %s: run this test with -update", currentFormat)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder)+"/embedded", func(t *testing.T) {
			t.Parallel()
			unzipped, err := gzip.NewReader(bytes.NewReader(readFile(t, folder, embeddedFile)))
			check(t, err)
			data, err := io.ReadAll(unzipped)
			check(t, err)
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, boltstore.FileName), data, 0o600))
			s := servertest.Start(t, servertest.Config{Policy: storedPolicy, Args: append([]string{"--data-dir", dir}, keepEvents...)})
			checkStoredData(t, s, readFile(t, folder, "embedded.json"))
		})
		t.Run(filepath.Base(folder)+"/redis", func(t *testing.T) {
			t.Parallel()
			redis := redistest.Start(t)
			for line := range strings.Lines(string(readFile(t, folder, redisFile))) {
				redis.Do(unquoteWords(t, line)...)
			}
			s := servertest.Start(t, servertest.Config{Policy: storedPolicy, Redis: patiently(redis), Args: keepEvents})
			checkStoredData(t, s, readFile(t, folder, "redis.json"))
		})
	}
}

// checkStoredData uses every key and hold. In another Redis or folder, the approval has returned to pending.
func checkStoredData(t *testing.T, s *servertest.Server, toldJSON []byte) {
	var was told
	check(t, json.Unmarshal(toldJSON, &was))
	checkStoredRecord(t, s)
	checkStoredPolicy(t, s, dial(t, s, was.PayerKey))
	for _, key := range []string{"", was.RevokedKey} {
		_, err := dial(t, s, key).Decide(t.Context(), storedCall(pending))
		wantCode(t, err, codes.Unauthenticated)
	}
	agent, admin := dial(t, s, was.Key), dial(t, s, servertest.AdminKey)
	_, err := agent.Decide(t.Context(), &v1.DecideRequest{ToolName: "deploy.release", Policy: "other"})
	wantCode(t, err, codes.PermissionDenied)

	agent.expect(withToken(storedCall(approved), was.Tokens[approved]), "approval_token_invalid")
	admin.resolve(was.IDs[approved], approve, "")
	token := agent.get(was.IDs[approved], approved).GetApprovalToken()
	for _, state := range storedStates {
		for _, viewer := range []client{agent, admin} {
			page, err := viewer.ListApprovals(t.Context(), &v1.ListApprovalsRequest{State: state})
			check(t, err)
			if len(page.GetApprovals()) != 1 {
				t.Fatalf("%v: listed %v", state, page)
			}
			got, live := page.GetApprovals()[0], state == pending || state == approved
			if got.GetApprovalId() != was.IDs[state] || (got.GetArgumentsJson() == storedCall(state).GetArgumentsJson()) != live ||
				got.GetArgumentsMasked() == live || got.GetKeyName() != "bot" || got.GetAgentId() != "ci" || got.GetRunId() != "run-1" ||
				got.GetRuleLabel() != "deploys" || got.GetRuleChanged() || !slices.Contains(got.GetRiskFactors(), "production_change") {
				t.Errorf("%v: listed %v", state, got)
			}
		}
	}

	for _, state := range []v1.ApprovalState{pending, approved} {
		if id := agent.hold(storedCall(state)); id != was.IDs[state] {
			t.Errorf("the call that is %v got another hold", state)
		}
	}
	wantAll(t, agent.expect(storedCall(rejected), "approval_rejected").GetReason(), "said by dana")
	agent.expect(withToken(storedCall(used), was.Tokens[used]), "approval_token_used")
	agent.expect(withToken(storedCall(expired), was.Tokens[expired]), "approval_expired")

	watch := agent.watch("", was.IDs[approved])
	watch.next(was.IDs[approved], approved)
	agent.expect(withToken(storedCall(approved), token), "approval_granted")
	watch.next(was.IDs[approved], used)
}

// checkStoredRecord reads the events and the audit trail, before anything is added to them.
func checkStoredRecord(t *testing.T, s *servertest.Server) {
	page, err := eventsOf(s).ListEvents(t.Context(), &v1.ListEventsRequest{OldestFirst: true})
	check(t, err)
	var got strings.Builder
	for _, event := range page.GetEvents() {
		fmt.Fprintf(&got, "%s %s %s; ", event.GetKeyName(), event.GetToolName(), event.GetReasonCode())
	}
	const held = "bot deploy.release rule_matched; "
	wantAll(t, got.String(), " db.drop rule_matched; "+held+held+"bot deploy.release approval_granted; "+held+held+held+"payer pay default_verdict; ")
	wantAll(t, page.String(), "1.5e3", "production_change")
	wantNone(t, page.String(), "hunter2")

	runs, err := eventsOf(s).ListRuns(t.Context(), new(v1.ListRunsRequest))
	check(t, err)
	for _, run := range runs.GetRuns() {
		fmt.Fprintf(&got, "%s denied %d; ", run.GetRunId(), run.GetCounts().GetDeny())
	}
	wantAll(t, got.String(), "run-2 denied 0; run-1 denied 0; run-0 denied 1; ")

	trail, err := v1.NewAuditServiceClient(s.Dial(servertest.AdminKey)).ListAuditEntries(t.Context(), new(v1.ListAuditEntriesRequest))
	check(t, err)
	actions := map[string]int{}
	for _, entry := range trail.GetEntries() {
		actions[entry.GetAction()]++
	}
	wantAll(t, fmt.Sprint(actions), "approval.approve:3 approval.reject:1 key.create:3 key.revoke:1 policy.put:2")
	wantAll(t, trail.String(), "dana", "erin", "payments")
}

// checkStoredPolicy reads both versions, and spends the rest of the budget.
func checkStoredPolicy(t *testing.T, s *servertest.Server, payer client) {
	for i, document := range storedVersions {
		got, err := v1.NewPolicyServiceClient(s.Dial(servertest.AdminKey)).GetPolicy(t.Context(), &v1.GetPolicyRequest{Name: "payments", Version: int64(i + 1)})
		check(t, err)
		wantAll(t, got.GetPolicy().GetDocument(), document)
		wantAll(t, got.String(), "erin", fmt.Sprint("edit ", i+1))
	}
	wantAll(t, usedBudgets(t, s), "spend/run-2 700 of 1000")
	payer.expect(payment("pay", "run-2", 301), "budget_exceeded")
	payer.expect(payment("pay", "run-2", 300), "default_verdict")
}

func readFile(t *testing.T, folder, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(folder, name))
	check(t, err)
	return data
}

func unquoteWords(t *testing.T, line string) (words []any) {
	t.Helper()
	for line = strings.TrimSpace(line); line != ""; {
		quoted, err := strconv.QuotedPrefix(line)
		check(t, err)
		word, _ := strconv.Unquote(quoted)
		words, line = append(words, word), strings.TrimSpace(line[len(quoted):])
	}
	return words
}
