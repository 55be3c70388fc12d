package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/policies"
	"github.com/toolgate/toolgate/store"
)

// failureCodes has the errors whose text is for the caller.
var failureCodes = []struct {
	code codes.Code
	errs []error
}{
	{codes.InvalidArgument, []error{approvals.ErrInvalid, audit.ErrPageToken, events.ErrInvalid, keys.ErrInvalid, policies.ErrInvalid}},
	{codes.NotFound, []error{approvals.ErrNotFound, keys.ErrNotFound, policies.ErrNotFound}},
	{codes.Unauthenticated, []error{approvals.ErrMustNameHolds}},
	{codes.FailedPrecondition, []error{approvals.ErrContradiction, approvals.ErrExpired, keys.ErrConfigured, policies.ErrReadOnly}},
	{codes.Aborted, []error{policies.ErrStale}},
	{codes.OutOfRange, []error{approvals.ErrCursorTooOld}},
	{codes.ResourceExhausted, []error{
		approvals.ErrSlowReader, approvals.ErrTooManyWatchers, events.ErrSlowReader, events.ErrTooManyWatchers, keys.ErrTooMany, policies.ErrLimit,
	}},
	{codes.Unavailable, []error{approvals.ErrClosed, events.ErrClosed, events.ErrRewound}},
}

// failure is the one translation of a method's error into a gRPC status. A status, or nil, passes through.
func (s *Server) failure(ctx context.Context, path string, err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	if problems, ok := errors.AsType[engine.Problems](err); ok {
		return status.Error(codes.InvalidArgument, listProblems(problems))
	}
	for _, kind := range failureCodes {
		if slices.ContainsFunc(kind.errs, func(known error) bool { return errors.Is(err, known) }) {
			return status.Error(kind.code, err.Error())
		}
	}
	switch {
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case errors.Is(err, store.ErrUnavailable) && slices.Equal(access[path].roles, admins.roles):
		return status.Error(codes.Unavailable, err.Error())
	case errors.Is(err, store.ErrUnavailable): // What the store says may name hosts.
		return status.Error(codes.Unavailable, "the store is unavailable: try again")
	}
	s.config.Logger.Error("a call failed", "method", path, "error", err)
	return errInternal
}

// maxProblemBytes keeps a status, which travels percent-encoded in a header, within the 8 KiB that gRPC clients accept.
const maxProblemBytes = 5 << 10

// listProblems gives one problem a line.
func listProblems(problems engine.Problems) string {
	var lines []string
	room := maxProblemBytes
	for i, problem := range problems {
		line := fmt.Sprintf("%.400s", problem)
		if room -= len(strconv.QuoteToASCII(line)); room < 0 {
			lines = append(lines, fmt.Sprintf("and %d more, which CheckPolicy lists", len(problems)-i))
			break
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
