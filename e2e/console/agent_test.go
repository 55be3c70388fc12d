package console

import (
	"slices"
	"testing"

	"google.golang.org/grpc"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/servertest"
)

const holdAll = "rules: [{label: ask first, verdict: pending_approval}]"

type call = toolgatev1.DecideRequest

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// agent makes the calls that the console shows.
type agent struct {
	t    *testing.T
	conn *grpc.ClientConn
}

func newAgent(t *testing.T, s *servertest.Server) agent {
	key, _ := s.NewKey("support agents", toolgatev1.Role_ROLE_AGENT)
	return agent{t, s.Dial(key)}
}

func (a agent) decide(c *call) *toolgatev1.DecideResponse {
	return must(toolgatev1.NewDecisionServiceClient(a.conn).Decide(a.t.Context(), c))
}

func (a agent) decideAll(calls []*call) (responses []*toolgatev1.DecideResponse) {
	for batch := range slices.Chunk(calls, 1000) {
		answer := must(toolgatev1.NewDecisionServiceClient(a.conn).DecideBatch(a.t.Context(), &toolgatev1.DecideBatchRequest{Requests: batch}))
		responses = append(responses, answer.GetResponses()...)
	}
	return responses
}

func (a agent) hold(tool, arguments string) (id string) {
	return a.decide(&call{ToolName: tool, ArgumentsJson: arguments}).GetApprovalId()
}

func (a agent) approval(id string) *toolgatev1.Approval {
	return must(toolgatev1.NewApprovalServiceClient(a.conn).GetApproval(a.t.Context(), &toolgatev1.GetApprovalRequest{ApprovalId: id})).GetApproval()
}

func (a agent) wantState(id string, want toolgatev1.ApprovalState) {
	a.t.Helper()
	if got := a.approval(id); got.GetState() != want {
		a.t.Errorf("the hold on %s is %v, want %v", got.GetToolName(), got.GetState(), want)
	}
}

func putPolicy(t *testing.T, s *servertest.Server, name, document string) {
	must(toolgatev1.NewPolicyServiceClient(s.Dial(servertest.AdminKey)).PutPolicy(t.Context(), &toolgatev1.PutPolicyRequest{Name: name, Document: document}))
}

func policyText(t *testing.T, s *servertest.Server) string {
	return must(toolgatev1.NewPolicyServiceClient(s.Dial(servertest.AdminKey)).GetPolicy(t.Context(), &toolgatev1.GetPolicyRequest{Name: "default"})).GetPolicy().GetDocument()
}
