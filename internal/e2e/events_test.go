package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

func eventsOf(s *servertest.Server) v1.EventServiceClient {
	return v1.NewEventServiceClient(s.Dial(servertest.AdminKey))
}

func TestEventsOutlastAStopAndAKill(t *testing.T) {
	eachStore(t, func(t *testing.T, redis string) {
		s := servertest.Start(t, servertest.Config{Policy: policy, Redis: redis})
		decide := func(run string) {
			batch := new(v1.DecideBatchRequest)
			for range 1000 {
				batch.Requests = append(batch.Requests, &v1.DecideRequest{ToolName: "db.drop", RunId: run})
			}
			_, err := dial(t, s, "").DecideBatch(t.Context(), batch)
			check(t, err)
		}
		decide("stopped")
		if status := s.Stop(); status != 0 {
			t.Fatalf("exit status %d", status)
		}
		s = s.Restart()
		decide("killed")
		awaitMetric(t, s, "toolgate_events_stored_total 1000") // With no read to hurry them.
		runs, err := eventsOf(s.Restart()).ListRuns(t.Context(), new(v1.ListRunsRequest))
		check(t, err)
		var got []string
		for _, run := range runs.GetRuns() {
			got = append(got, fmt.Sprint(run.GetRunId(), " ", run.GetCounts().GetDeny()))
		}
		wantAll(t, strings.Join(got, ","), "killed 1000,stopped 1000")
	})
}

func TestBadRequestsForEvents(t *testing.T) {
	t.Parallel()
	events := eventsOf(servertest.Start(t, servertest.Config{Policy: policy}))
	for _, bad := range []*v1.ListEventsRequest{{PageSize: -1}, {PageToken: "made up"}, {PageToken: "AAAAAAAA"}, {Verdict: 9}, {Since: &timestamppb.Timestamp{Nanos: -1}}} {
		_, err := events.ListEvents(t.Context(), bad)
		wantCode(t, err, codes.InvalidArgument)
	}
	for _, bad := range []*v1.CountEventsRequest{{Since: timestamppb.New(time.Now().Add(time.Hour))}, {Until: timestamppb.New(time.Time{})}} {
		_, err := events.CountEvents(t.Context(), bad)
		wantCode(t, err, codes.InvalidArgument)
	}
}

func TestNoSecretReachesTheRecord(t *testing.T) {
	// The secrets are made up, and built in parts so that secret scanners pass over them.
	const body = "q7Rk2LmZx9TbV4nWc8YhJ3sDf6GpA1eUo5Ni"
	secrets := []string{
		"AKIA" + "IOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG" + "/bPxRfiCYEXAMPLEKEY", "sk-" + body, "sk-" + "ant-api03-" + body, "ghp" + "_" + body,
		"xox" + "b-1234567890-" + body, "-----BEGIN PRIV" + "ATE KEY----- " + body + " -----END PRIV" + "ATE KEY-----",
		"eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + strings.Repeat(body, 8) + "." + body, "Bearer " + body, "postgres://app:" + body + "@db/x",
		"123-45-6789", "4111 1111 1111 1111", "tgk" + "_" + strings.Repeat("0f", 20),
	}
	eachStore(t, func(t *testing.T, redis string) {
		log := filepath.Join(t.TempDir(), "log")
		s := servertest.Start(t, servertest.Config{Policy: policy, Redis: redis, Args: []string{"--decision-log", log, "--log-level", "debug"}})
		agent, admin := dialBoth(t, s)
		for i, secret := range secrets {
			quoted := strconv.Quote(secret)
			_, err := agent.DecideBatch(t.Context(), &v1.DecideBatchRequest{Requests: []*v1.DecideRequest{
				{ToolName: secret, AgentId: secret, RunId: "run " + secret, ArgumentsJson: `{"a":[` + quoted + `],` + quoted + `:1}`},
				{ToolName: "cut", RunId: strings.Repeat("x ", 120) + secret, ArgumentsJson: `{"a":"` + strings.Repeat("x ", 2036) + quoted[1:] + `}`},
				{ToolName: "unreadable", AgentId: fmt.Sprintf(`\u%04x%s`, secret[0], secret[1:]), ArgumentsJson: `{` + quoted + `:1,` + quoted + `:2}`},
				{ToolName: "misdirected", Policy: "\x1b" + secret},
			}})
			check(t, err)
			admin.resolve(agent.hold(deploy(i)), reject, "do not use "+secret)
			agent.expect(deploy(i), "approval_rejected")
		}
		events := eventsOf(s)
		page, err := events.ListEvents(t.Context(), &v1.ListEventsRequest{PageSize: 1000})
		check(t, err)
		byRun, err := events.ListEvents(t.Context(), &v1.ListEventsRequest{RunId: "run " + secrets[0]})
		check(t, err)
		if len(page.GetEvents()) != 6*len(secrets) || len(byRun.GetEvents()) != 1 {
			t.Errorf("%d events, and %d of a run whose id is masked", len(page.GetEvents()), len(byRun.GetEvents()))
		}
		var lines []byte
		redistest.Eventually(t, "the decision log", func() bool {
			lines, _ = os.ReadFile(log)
			return strings.Count(string(lines), "\n") == 6*len(secrets)
		})
		for _, text := range []string{prototext.Format(page), string(lines), fetch(t, "GET", s.URL()+"/metrics", ""), s.Output()} {
			wantNone(t, text, body[:8], "IOSFODNN", "wJalrXUt", "123-45", "4111 1111", "0f0f0f0f")
		}
	})
}
