package toolgate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

const (
	// DefaultTimeout is how long the server has for each answer.
	DefaultTimeout = 10 * time.Second
	// DefaultApprovalWait is how long a held call waits for a reviewer.
	DefaultApprovalWait = 5 * time.Minute
	// NoWait is the ApprovalWait that stops a held call at once. After approval the same call passes.
	NoWait time.Duration = -1

	// longPoll is below the idle timeouts of common proxies and MCP clients.
	longPoll = 10 * time.Second
	// pollInterval is the least time from one poll's start to the next, so that an outage is not hammered.
	pollInterval = 250 * time.Millisecond
	// maxArguments leaves room for the other fields in the server's 16 MiB message.
	maxArguments = 16<<20 - 64<<10
)

// Decider is the part of toolgatev1.DecisionServiceClient that a [Gate] needs.
type Decider interface {
	Decide(context.Context, *toolgatev1.DecideRequest, ...grpc.CallOption) (*toolgatev1.DecideResponse, error)
}

// ApprovalGetter is the part of toolgatev1.ApprovalServiceClient that a [Gate] needs.
type ApprovalGetter interface {
	GetApproval(context.Context, *toolgatev1.GetApprovalRequest, ...grpc.CallOption) (*toolgatev1.GetApprovalResponse, error)
}

// Gate takes a call from decision through approval to a permit. A [Client] has
// one; a Gate can also stand by itself, over a decider in the same process.
type Gate struct {
	Decisions Decider
	// Approvals may be nil. A held call then stops as [ErrApprovalPending].
	Approvals ApprovalGetter
	// Timeout bounds each answer of the server. Zero means [DefaultTimeout].
	Timeout time.Duration
	// ApprovalWait bounds the wait for a reviewer. Zero means [DefaultApprovalWait]; see also [NoWait].
	ApprovalWait time.Duration
}

// Permit lets a call run once.
type Permit struct {
	// ArgumentsJSON is what to run the tool with: the text that was sent, unless Sanitized.
	ArgumentsJSON string
	Sanitized     bool
	Decision      *toolgatev1.DecideResponse
}

// Progress is a call that is waiting for a reviewer.
type Progress struct {
	// Decision holds the call, and has its approval id.
	Decision *toolgatev1.DecideResponse
	// Waited grows from each report to the next.
	Waited time.Duration
}

// Authorize decides a call. If the call is held, Authorize waits for a reviewer,
// through outages of the server, and redeems the approval. It sends a token only
// once, since a redemption whose reply was lost may have been spent.
//
// Any error is a [*Stop]. onWait, if not nil, is called on the same goroutine when
// the wait begins and about every ten seconds after. The request is not changed.
func (g *Gate) Authorize(ctx context.Context, request *toolgatev1.DecideRequest, onWait func(Progress)) (Permit, error) {
	arguments := request.GetArgumentsJson()
	switch {
	case len(arguments) > maxArguments:
		return Permit{}, unsendable(errors.New("they are too large"))
	case !utf8.ValidString(arguments):
		return Permit{}, unsendable(errNotUnicode)
	}
	decision, err := g.decide(ctx, request)
	if err != nil {
		return Permit{}, unavailable(nil, err)
	}
	if held := decision; held.GetVerdict() == toolgatev1.Verdict_VERDICT_PENDING_APPROVAL && g.Approvals != nil && held.GetApprovalId() != "" {
		redemption := proto.CloneOf(request)
		if redemption.ApprovalToken, err = g.awaitToken(ctx, held, onWait); err != nil {
			return Permit{}, err
		}
		if decision, err = g.decide(ctx, redemption); err != nil {
			return Permit{}, unavailable(held, err)
		}
	}
	return permit(decision, arguments)
}

func (g *Gate) decide(ctx context.Context, request *toolgatev1.DecideRequest) (*toolgatev1.DecideResponse, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(g.Timeout, DefaultTimeout))
	defer cancel()
	decision, err := g.Decisions.Decide(limited, request)
	return decision, cmp.Or(ctx.Err(), err)
}

func permit(decision *toolgatev1.DecideResponse, arguments string) (Permit, error) {
	switch decision.GetVerdict() {
	case toolgatev1.Verdict_VERDICT_ALLOW, toolgatev1.Verdict_VERDICT_AUDIT:
		if decision.GetAllowed() {
			return Permit{ArgumentsJSON: arguments, Decision: decision}, nil
		}
	case toolgatev1.Verdict_VERDICT_SANITIZE:
		if sanitized := decision.GetSanitizedArgumentsJson(); sanitized != "" {
			return Permit{ArgumentsJSON: sanitized, Sanitized: true, Decision: decision}, nil
		}
	case toolgatev1.Verdict_VERDICT_DENY:
		return Permit{}, denied(decision)
	case toolgatev1.Verdict_VERDICT_PENDING_APPROVAL:
		return Permit{}, pending(decision, nil)
	case toolgatev1.Verdict_VERDICT_UNSPECIFIED:
	}
	return Permit{}, unavailable(decision, fmt.Errorf("this client cannot act on the answer with the verdict %v", decision.GetVerdict()))
}

// awaitToken polls at least once, since the hold may be an earlier call's that has been approved since.
func (g *Gate) awaitToken(ctx context.Context, held *toolgatev1.DecideResponse, onWait func(Progress)) (string, error) {
	start, limit := time.Now(), cmp.Or(g.ApprovalWait, DefaultApprovalWait)
	reported := -longPoll
	for {
		waited := time.Since(start)
		if onWait != nil && waited < limit && waited-reported >= longPoll {
			reported = waited
			onWait(Progress{Decision: held, Waited: waited})
		}
		answer, err := g.poll(ctx, held.GetApprovalId(), min(longPoll, max(0, limit-time.Since(start))))
		if ctx.Err() != nil {
			return "", pending(held, ctx.Err())
		}
		if token, stop := outcome(held, answer, err); stop != nil {
			return "", stop
		} else if token != "" {
			return token, nil
		}
		if time.Since(start) >= limit {
			return "", pending(held, err)
		}
		select {
		case <-ctx.Done():
			return "", pending(held, ctx.Err())
		case <-time.After(min(waited+pollInterval, limit) - time.Since(start)):
		}
	}
}

func (g *Gate) poll(ctx context.Context, id string, wait time.Duration) (*toolgatev1.GetApprovalResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, wait+cmp.Or(g.Timeout, DefaultTimeout))
	defer cancel()
	return g.Approvals.GetApproval(ctx, &toolgatev1.GetApprovalRequest{ApprovalId: id, Wait: durationpb.New(wait)})
}

// outcome reads one poll. With neither a token nor a stop, the wait goes on.
func outcome(held *toolgatev1.DecideResponse, answer *toolgatev1.GetApprovalResponse, err error) (token string, stop *Stop) {
	switch status.Code(err) {
	case codes.OK:
	case codes.NotFound:
		return "", expired(held)
	case codes.Unauthenticated, codes.PermissionDenied, codes.InvalidArgument, codes.Unimplemented:
		return "", unavailable(held, err)
	default:
		if errors.Is(err, grpc.ErrClientConnClosing) { //nolint:staticcheck // A closed client and a cancelled stream share one code.
			return "", unavailable(held, err)
		}
		return "", nil
	}
	state := answer.GetApproval().GetState()
	switch state {
	case toolgatev1.ApprovalState_APPROVAL_STATE_PENDING:
		return "", nil
	case toolgatev1.ApprovalState_APPROVAL_STATE_APPROVED:
		if token := answer.GetApprovalToken(); token != "" {
			return token, nil
		}
	case toolgatev1.ApprovalState_APPROVAL_STATE_REJECTED:
		return "", rejected(held, answer.GetApproval().GetComment())
	case toolgatev1.ApprovalState_APPROVAL_STATE_EXPIRED:
		return "", expired(held)
	case toolgatev1.ApprovalState_APPROVAL_STATE_USED:
		return "", spent(held)
	case toolgatev1.ApprovalState_APPROVAL_STATE_UNSPECIFIED:
	}
	return "", unavailable(held, fmt.Errorf("the hold is in the state %v, with no token", state))
}
