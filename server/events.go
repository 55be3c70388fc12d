package server

import (
	"cmp"
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/events"
	"github.com/toolgate/toolgate/server/keys"
	"github.com/toolgate/toolgate/server/pipeline"
)

// eventService is EventService.
type eventService struct {
	events   *events.Log
	policies pipeline.Policies
	stopping context.Context
}

func (s *Server) eventService() service {
	e := eventService{s.events, s.policies, s.stopping}
	return service{&toolgatev1.EventService_ServiceDesc, []method{
		unary(s, toolgatev1.EventService_ListEvents_FullMethodName, e.list),
		unary(s, toolgatev1.EventService_CountEvents_FullMethodName, e.count),
		unary(s, toolgatev1.EventService_ListRuns_FullMethodName, e.runs),
		unary(s, toolgatev1.EventService_ListTools_FullMethodName, e.tools),
		serverStream(s, toolgatev1.EventService_WatchEvents_FullMethodName, e.watch),
	}}
}

func (e eventService) list(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListEventsRequest) (*toolgatev1.ListEventsResponse, error) {
	filter, err := eventFilter(request)
	if err == nil {
		filter.Since, filter.Until, err = timeSpan(request)
	}
	if err != nil {
		return nil, err
	}
	page, err := e.events.List(ctx, filter, events.Paging{Size: int(request.GetPageSize()), Token: request.GetPageToken()}, request.GetOldestFirst())
	if err != nil {
		return nil, err
	}
	response := &toolgatev1.ListEventsResponse{NextPageToken: page.NextToken}
	for i := range page.Events {
		response.Events = append(response.Events, page.Events[i].Message())
	}
	for _, loss := range page.Losses {
		response.Losses = append(response.Losses, loss.Message())
	}
	return response, nil
}

func (e eventService) watch(
	ctx context.Context, _ *keys.Caller, request *toolgatev1.WatchEventsRequest, send func(*toolgatev1.WatchEventsResponse) error,
) error {
	filter, err := eventFilter(request)
	if err != nil {
		return err
	}
	watcher, err := e.events.Watch(ctx, filter)
	if err != nil {
		return err
	}
	defer watcher.Close()
	if err = send(nil); err == nil { // The headers tell the client that no later event will be missed.
		err = watcher.Each(ctx, func(event *events.Event) error {
			if event.Lost > 0 {
				return cmp.Or(send(&toolgatev1.WatchEventsResponse{Loss: events.Loss{Time: event.Time, Count: event.Lost}.Message()}), ctx.Err())
			}
			return cmp.Or(send(&toolgatev1.WatchEventsResponse{Event: event.Message()}), ctx.Err())
		})
	}
	if e.stopping.Err() != nil {
		return events.ErrClosed
	}
	return err
}

func (e eventService) count(ctx context.Context, _ *keys.Caller, request *toolgatev1.CountEventsRequest) (*toolgatev1.CountEventsResponse, error) {
	since, until, err := timeSpan(request)
	if err != nil {
		return nil, err
	}
	if request.GetUntil() == nil {
		until = time.Now()
	}
	if request.GetSince() == nil {
		since = until.Add(-time.Hour)
	}
	steps, length, err := e.events.Count(ctx, since, until, request.GetPolicy())
	if err != nil {
		return nil, err
	}
	response := &toolgatev1.CountEventsResponse{Step: durationpb.New(length)}
	for _, step := range steps {
		response.Steps = append(response.Steps, &toolgatev1.EventCount{Start: timestamppb.New(step.Start), Counts: step.Counts.Message(), Lost: step.Lost})
	}
	return response, nil
}

func (e eventService) runs(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListRunsRequest) (*toolgatev1.ListRunsResponse, error) {
	runs, next, err := e.events.Runs(ctx, events.Paging{Size: int(request.GetPageSize()), Token: request.GetPageToken()})
	if err != nil {
		return nil, err
	}
	response := &toolgatev1.ListRunsResponse{NextPageToken: next}
	for _, run := range runs {
		response.Runs = append(response.Runs, &toolgatev1.Run{
			RunId: run.ID, AgentId: run.AgentID, FirstTime: timestamppb.New(run.First), LastTime: timestamppb.New(run.Last), Counts: run.Counts.Message(),
		})
	}
	return response, nil
}

func (e eventService) tools(ctx context.Context, _ *keys.Caller, request *toolgatev1.ListToolsRequest) (*toolgatev1.ListToolsResponse, error) {
	tools, truncated, err := e.events.Tools(ctx, request.GetPolicy())
	if err != nil {
		return nil, err
	}
	response := &toolgatev1.ListToolsResponse{Truncated: truncated}
	for _, tool := range tools {
		message := &toolgatev1.Tool{ToolName: tool.Name, Policy: tool.Policy, LastTime: timestamppb.New(tool.Last), Counts: tool.Counts.Message()}
		// A call that found no policy has none, and the empty name would find the default.
		if policy := e.policies.Find(tool.Policy); policy != nil && tool.Policy != "" {
			if rule := policy.RuleFor(tool.Name); rule != nil {
				message.Covered, message.RuleLabel = true, rule.Label
			}
		}
		response.Tools = append(response.Tools, message)
	}
	return response, nil
}

// filtered is a request with the filters of events.
type filtered interface {
	GetRunId() string
	GetAgentId() string
	GetPolicy() string
	GetToolNameGlob() string
	GetVerdict() toolgatev1.Verdict
	GetShadowOnly() bool
}

func eventFilter(request filtered) (events.Filter, error) {
	filter := events.Filter{
		RunID: request.GetRunId(), AgentID: request.GetAgentId(), Policy: request.GetPolicy(),
		ToolGlob: request.GetToolNameGlob(), ShadowOnly: request.GetShadowOnly(),
	}
	const longestGlob = 1 << 10
	if len(filter.ToolGlob) > longestGlob {
		return filter, status.Errorf(codes.InvalidArgument, "tool_name_glob is over %d bytes", longestGlob)
	}
	if verdict, known := events.VerdictOf(request.GetVerdict()); known {
		filter.Verdict = &verdict
	} else if request.GetVerdict() != toolgatev1.Verdict_VERDICT_UNSPECIFIED {
		return filter, status.Errorf(codes.InvalidArgument, "%d is not a verdict", request.GetVerdict())
	}
	return filter, nil
}

// timeSpan gives the zero time for one that is not set.
func timeSpan(request interface {
	GetSince() *timestamppb.Timestamp
	GetUntil() *timestamppb.Timestamp
},
) (since, until time.Time, err error) {
	read := func(name string, stamp *timestamppb.Timestamp) time.Time {
		if stamp == nil {
			return time.Time{}
		} else if !stamp.IsValid() {
			err = status.Errorf(codes.InvalidArgument, "%s is not a valid time", name)
		}
		return time.Unix(max(stamp.GetSeconds(), 0), int64(stamp.GetNanos())) // The year 1 would read as not set.
	}
	since, until = read("since", request.GetSince()), read("until", request.GetUntil())
	return since, until, err
}
