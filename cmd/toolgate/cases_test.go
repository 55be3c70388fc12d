package main

import (
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/gen/toolgate/v1/toolgatev1connect"
	"github.com/toolgate/toolgate/internal/testenv"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/wire"
)

type (
	requests  = []*toolgatev1.DecideRequest
	responses = []*toolgatev1.DecideResponse
)

// TestCases sends every test under testdata/cases by every way in. Each answer
// must meet the test's expectation, and say all that the engine says.
func TestCases(t *testing.T) {
	var paths []string
	for _, folder := range must(filepath.Glob(testenv.Repo(t, "testdata/cases/*"))) {
		if files, isFolder, _ := policies.List(folder); isFolder {
			paths = append(paths, files...)
		}
	}
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path))+"/"+filepath.Base(path), func(t *testing.T) {
			toolgate(t, "", "test", path).want(t, 0, "passed")
			policy, err := policies.LoadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var calls requests
			for _, test := range policy.Tests() {
				calls = append(calls, wire.Message(&pipeline.Request{Call: test.Call}))
			}
			for way, send := range waysIn(t, path) {
				answers := send(calls)
				if len(answers) != len(calls) {
					t.Fatalf("%s: %d answers to %d calls", way, len(answers), len(calls))
				}
				for i, test := range policy.Tests() {
					if want := policy.Decide(test.Call); test.Check(want) != nil || !says(answers[i], &want) || answers[i].GetPolicyVersion() != policy.Version() {
						t.Errorf("%s, line %d: got %v, want %+v", way, test.Line, answers[i], want)
					}
				}
			}
		})
	}
}

func says(got *toolgatev1.DecideResponse, want *engine.Decision) bool {
	shadow := "unspecified"
	if want.Shadowed {
		shadow = want.ShadowVerdict.String()
	}
	message := want.Message
	if id := got.GetApprovalId(); id != "" {
		message += " Its approval id is " + id + "."
	}
	return got.GetAllowed() == want.Verdict.Passes() &&
		verdictName(got.GetVerdict()) == want.Verdict.String() && verdictName(got.GetShadowVerdict()) == shadow &&
		got.GetReason() == want.Reason && got.GetReasonCode() == want.ReasonCode && got.GetRuleLabel() == want.RuleLabel() &&
		slices.Equal(got.GetRiskFactors(), want.RiskFactors) && got.GetError().GetMessage() == message &&
		(want.Verdict != engine.Sanitize || got.GetSanitizedArgumentsJson() == want.SanitizedArguments)
}

func waysIn(t *testing.T, path string) map[string]func(requests) responses {
	address := serve(t, "--policy", path)
	conn := must((&remote{address: address}).dialAgent())
	t.Cleanup(func() { _ = conn.Close(); http.DefaultClient.CloseIdleConnections() })
	native := toolgatev1.NewDecisionServiceClient(conn)

	oneByOne := func(decide func(*toolgatev1.DecideRequest) *toolgatev1.DecideResponse) func(requests) responses {
		return func(calls requests) (answers responses) {
			for _, call := range calls {
				answers = append(answers, decide(call))
			}
			return answers
		}
	}
	overHTTP := func(options ...connect.ClientOption) func(requests) responses {
		client := toolgatev1connect.NewDecisionServiceClient(http.DefaultClient, "http://"+address, options...)
		return oneByOne(func(call *toolgatev1.DecideRequest) *toolgatev1.DecideResponse {
			return must(client.Decide(t.Context(), connect.NewRequest(call))).Msg
		})
	}
	command := func(where ...string) func(requests) responses {
		return func(calls requests) (answers responses) {
			var lines strings.Builder
			for _, call := range calls {
				lines.Write(append(must(protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(call)), '\n'))
			}
			for line := range strings.Lines(toolgate(t, lines.String(), append([]string{"decide", "--json", "--calls", "-"}, where...)...).stdout) {
				answer := new(toolgatev1.DecideResponse)
				if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal([]byte(line), answer); err != nil {
					t.Fatal(err)
				}
				answers = append(answers, answer)
			}
			return answers
		}
	}
	return map[string]func(requests) responses{
		"gRPC": oneByOne(func(call *toolgatev1.DecideRequest) *toolgatev1.DecideResponse {
			return must(native.Decide(t.Context(), call))
		}),
		"gRPC batch": func(calls requests) (answers responses) {
			for batch := range slices.Chunk(calls, wire.MaxBatchCalls) {
				answers = append(answers, must(native.DecideBatch(t.Context(), &toolgatev1.DecideBatchRequest{Requests: batch})).GetResponses()...)
			}
			return answers
		},
		"gRPC stream": func(calls requests) (answers responses) {
			stream := must(native.DecideStream(t.Context()))
			go func() {
				for _, call := range calls {
					_ = stream.Send(call)
				}
				_ = stream.CloseSend()
			}()
			for {
				answer, err := stream.Recv()
				if errors.Is(err, io.EOF) {
					return answers
				}
				answers = append(answers, must(answer, err))
			}
		},
		"Connect JSON":    overHTTP(connect.WithProtoJSON()),
		"Connect proto":   overHTTP(),
		"gRPC-Web":        overHTTP(connect.WithGRPCWeb()),
		"decide offline":  command("--policy", path),
		"decide --server": command("--server", address),
	}
}
