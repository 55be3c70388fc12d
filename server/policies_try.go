package server

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/server/wire"
)

func (p policyService) check(ctx context.Context, _ *keys.Caller, request *toolgatev1.CheckPolicyRequest) (*toolgatev1.CheckPolicyResponse, error) {
	response := new(toolgatev1.CheckPolicyResponse)
	err := p.library.Draft(ctx, request.GetName(), request.GetDocument(), func(policy *engine.Policy) error {
		for _, finding := range policy.Findings() {
			message := problemMessage(finding.Problem)
			message.ToolName, message.ArgumentsJson = finding.Call.Tool, finding.Call.Arguments
			response.Findings = append(response.Findings, message)
		}
		failed, passed := policies.Verify("", request.GetName(), policy)
		response.TestsPassed = int32(passed)
		return failed
	})
	problems, isAnswer := errors.AsType[engine.Problems](err)
	if !isAnswer {
		return nil, err
	}
	for _, problem := range problems {
		response.Errors = append(response.Errors, problemMessage(problem))
	}
	return response, nil
}

func problemMessage(p engine.Problem) *toolgatev1.Problem {
	return &toolgatev1.Problem{Line: int32(p.Line), Column: int32(p.Column), Code: p.Code, Message: validText(p.Message), Fix: validText(p.Fix)}
}

func (p policyService) dryRun(ctx context.Context, _ *keys.Caller, request *toolgatev1.DryRunRequest) (response *toolgatev1.DryRunResponse, err error) {
	if request.GetCall() == nil {
		return nil, status.Error(codes.InvalidArgument, "call is missing")
	}
	// The call is read by the code that reads one for Decide.
	var call pipeline.Request
	encoded, err := proto.Marshal(request.GetCall())
	if err == nil {
		err = wire.Proto{}.Unmarshal(encoded, &call)
	}
	if err != nil {
		return nil, status.Errorf(codes.InvalidArgument, "call: %v", err)
	}
	caller, err := p.agent(ctx, request.GetKeyId())
	if err != nil {
		return nil, err
	}
	name := cmp.Or(caller.Policy, call.Policy)
	try := func(policy *engine.Policy) error { //nolint:unparam // Draft takes this signature.
		decision, steps := p.pipeline.DryRun(ctx, policy, caller, &call)
		response = &toolgatev1.DryRunResponse{Decision: decision, Steps: stepMessages(steps)}
		return nil
	}
	if request.GetDocument() == "" {
		err = p.library.Work(ctx, func() error { return try(p.set.Find(name)) })
	} else {
		err = p.library.Draft(ctx, cmp.Or(name, p.set.DefaultName()), request.GetDocument(), try)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

// agent returns the caller that a dry run stands for.
func (p policyService) agent(ctx context.Context, keyID string) (*keys.Caller, error) {
	if keyID == "" || keyID == keys.AnonymousID {
		return keys.Anonymous(), nil
	}
	switch key, err := p.keys.Find(ctx, keyID); {
	case errors.Is(err, keys.ErrNotFound):
		return nil, status.Error(codes.NotFound, "key_id is not the id of a key: `toolgate keys list` shows them")
	case err != nil:
		return nil, err
	case key.Role != keys.Agent:
		return nil, status.Error(codes.InvalidArgument, "key_id is not an agent's key, and only agents decide")
	default:
		return &keys.Caller{ID: key.ID, Name: key.Name, Role: key.Role, Policy: key.Policy}, nil
	}
}

func stepMessages(steps []engine.Step) (messages []*toolgatev1.Step) {
	for _, step := range steps {
		if step.Outcome == engine.OutcomeOtherTool {
			continue
		}
		message := &toolgatev1.Step{
			Label: step.Rule.Label, Verdict: verdictNamed(step.Rule.Verdict.String()), Line: int32(step.Rule.Line), Preset: step.Rule.Preset,
			Outcome: step.Outcome, Detail: validText(step.Detail),
		}
		for _, clause := range step.Clauses {
			message.Clauses = append(message.Clauses, &toolgatev1.ClauseStep{Clause: validText(clause.Clause), Outcome: clause.Outcome, Detail: validText(clause.Detail)})
		}
		messages = append(messages, message)
	}
	return messages
}
