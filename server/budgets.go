package server

import (
	"cmp"
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/keys"
)

// maxListedUses bounds the buckets in one answer, which clients read up to 4 MiB.
const maxListedUses = 10_000

func (s *Server) budgetService() service {
	return service{&toolgatev1.BudgetService_ServiceDesc, []method{
		unary(s, toolgatev1.BudgetService_ListBudgets_FullMethodName, s.listBudgets),
	}}
}

func (s *Server) listBudgets(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListBudgetsRequest) (*toolgatev1.ListBudgetsResponse, error) {
	response, room, found := new(toolgatev1.ListBudgetsResponse), maxListedUses, request.GetPolicy() == ""
	for _, entry := range s.policies.Library().InForce(ctx) {
		if request.GetPolicy() != "" && request.GetPolicy() != entry.Name || entry.Policy == nil {
			continue
		}
		found = true
		for _, limit := range entry.Policy.Limits() {
			if limit.Kind != engine.KindBudget {
				continue
			}
			budget := budgetMessage(entry.Name, limit)
			if err := s.addUses(ctx, budget, limit, room); err != nil {
				return nil, err
			}
			response.Budgets, room = append(response.Budgets, budget), room-len(budget.GetUses())
		}
	}
	if !found {
		return nil, status.Error(codes.NotFound, "there is no policy of that name")
	}
	return response, nil
}

func budgetMessage(policy string, limit *engine.Limit) *toolgatev1.Budget {
	budget := &toolgatev1.Budget{
		Policy: validText(policy), Label: validText(limit.Label), Sum: validText(limit.Sum),
		Max: limit.Max.String(), Per: limit.Per, Verdict: verdictNamed(limit.Verdict.String()),
	}
	if limit.Window > 0 {
		budget.Window = durationpb.New(limit.Window)
	}
	return budget
}

func (s *Server) addUses(ctx context.Context, budget *toolgatev1.Budget, limit *engine.Limit, room int) error {
	uses, truncated, err := s.ledger.Uses(ctx, limit)
	budget.Truncated = truncated || len(uses) > room
	for _, use := range uses[:min(len(uses), room)] {
		budget.Uses = append(budget.Uses, &toolgatev1.BudgetUse{Subject: cmp.Or(use.Subject, use.KeyName), KeyName: use.KeyName, Used: use.Used.String()})
	}
	return err
}
