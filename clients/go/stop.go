package toolgate

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// The kinds of [Stop], for errors.Is.
var (
	// ErrBlocked is a call that was denied, or whose arguments cannot be sent.
	ErrBlocked = errors.New("blocked")
	// ErrApprovalPending is a call that is still held. Once it is approved, the same call passes.
	ErrApprovalPending = errors.New("approval pending")
	// ErrApprovalRejected is a call that a reviewer rejected.
	ErrApprovalRejected = errors.New("approval rejected")
	// ErrApprovalExpired is a call whose hold ran out. The same call opens a new one.
	ErrApprovalExpired = errors.New("approval expired")
	// ErrUnavailable is a call with no usable answer: an outage, a timeout, a refused key or an unknown verdict.
	ErrUnavailable = errors.New("unavailable")
)

// Stop says why a tool was not run.
type Stop struct {
	// Kind is one of the Err variables of this package.
	Kind error
	// Message is written for the model: give it as the tool's result. It has no address or key.
	Message string
	// Decision is the server's last answer on the call, or nil if it gave none.
	Decision *toolgatev1.DecideResponse
	// Cause is the failure behind the stop, if any: an RPC's error, or the context's.
	Cause error
}

func (s *Stop) Error() string {
	if s.Cause == nil {
		return s.Message
	}
	return fmt.Sprintf("%s (%v)", s.Message, s.Cause)
}

// MessageWithRetry is Message for a model that makes a held call again by itself, and must be told that it may.
func (s *Stop) MessageWithRetry() string {
	if errors.Is(s.Kind, ErrApprovalPending) {
		return s.Message + " Once it is approved, the identical call will run one time."
	}
	return s.Message
}

// Unwrap lets errors.Is and errors.As see both the kind and the cause.
func (s *Stop) Unwrap() []error {
	if s.Cause == nil {
		return []error{s.Kind}
	}
	return []error{s.Kind, s.Cause}
}

func denied(decision *toolgatev1.DecideResponse) *Stop {
	stop := &Stop{Kind: ErrBlocked, Message: decision.GetError().GetMessage(), Decision: decision}
	if stop.Message == "" {
		stop.Message = "Toolgate blocked this call, so it was not run."
	}
	switch decision.GetReasonCode() {
	case "approval_rejected":
		stop.Kind = ErrApprovalRejected
	case "approval_expired":
		stop.Kind = ErrApprovalExpired
	case "store_unavailable":
		stop.Kind = ErrUnavailable
	}
	return stop
}

func unsendable(why error) *Stop {
	return &Stop{Kind: ErrBlocked, Message: fmt.Sprintf("This call was not run, because its arguments cannot be checked: %v.", why)}
}

func unavailable(decision *toolgatev1.DecideResponse, cause error) *Stop {
	if code := status.Code(cause); code == codes.Unauthenticated || code == codes.PermissionDenied {
		return &Stop{ErrUnavailable, "Toolgate refused this agent's key, so the call was not run. Do not try it again: tell the user.", decision, cause}
	}
	return &Stop{ErrUnavailable, "Toolgate could not decide this call, so it was not run. Try again later.", decision, cause}
}

func pending(held *toolgatev1.DecideResponse, cause error) *Stop {
	message := held.GetError().GetMessage()
	if message == "" {
		message = "This call is waiting for a person's approval, so it was not run."
	}
	return &Stop{ErrApprovalPending, message, held, cause}
}

func rejected(held *toolgatev1.DecideResponse, comment string) *Stop {
	message := "A reviewer rejected this call, so it was not run. Do not try it again."
	if comment != "" {
		message += " The reviewer's comment: " + comment
	}
	return &Stop{ErrApprovalRejected, message, held, nil}
}

func expired(held *toolgatev1.DecideResponse) *Stop {
	return &Stop{ErrApprovalExpired, "The request to approve this call has expired, so it was not run. Making the call again asks anew.", held, nil}
}

func spent(held *toolgatev1.DecideResponse) *Stop {
	return &Stop{ErrBlocked, "An identical call has already used this approval, so this one was not run.", held, nil}
}
