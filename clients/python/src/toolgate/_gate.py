"""Reading a decision, waiting and redeeming, with no I/O, so that plain and async calls share one logic."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import grpc

from toolgate import _errors as errors
from toolgate.v1 import approval_pb2, decision_pb2
from toolgate.v1.approval_pb2 import GetApprovalRequest, GetApprovalResponse
from toolgate.v1.decision_pb2 import DecideRequest, DecideResponse

# Below the idle timeouts of common proxies.
_LONG_POLL = 10.0
# The least time from one poll's start to the next, so that an outage is not hammered.
_POLL_INTERVAL = 0.25
# Leaves room for the other fields in the server's 16 MiB message.
_MAX_ARGUMENTS = (16 << 20) - (64 << 10)
_PASSING = (decision_pb2.VERDICT_ALLOW, decision_pb2.VERDICT_AUDIT)
_REFUSALS = (
    grpc.StatusCode.UNAUTHENTICATED,
    grpc.StatusCode.PERMISSION_DENIED,
    grpc.StatusCode.INVALID_ARGUMENT,
    grpc.StatusCode.UNIMPLEMENTED,
)


class Permit(NamedTuple):
    """Lets a call run once, with `arguments_json`: the text that was sent, unless it is `sanitized`."""

    arguments_json: str
    sanitized: bool
    decision: DecideResponse


class Progress(NamedTuple):
    """A call that has `waited` so many seconds for a reviewer. `decision` has its approval id."""

    decision: DecideResponse
    waited: float


class ClosedError(Exception):
    """The client has been closed."""


class CancelledWaitError(Exception):
    """The scope's cancel event has been set."""


# A step is a request to send, with its timeout, or None with a time to sleep. The
# driver sends back the answer, or the exception that came in its place.
Step = tuple[DecideRequest | GetApprovalRequest | None, float]


@dataclass(frozen=True)
class Gate:
    timeout: float
    approval_wait: float
    on_wait: Callable[[Progress], object] | None

    def redeem(self, request: DecideRequest, held: DecideResponse) -> Generator[Step, Any, DecideResponse]:
        """Waits for a reviewer, and returns the answer to the call with its token."""
        request.approval_token = yield from self._await_token(held)
        # A redemption whose reply was lost may have been spent, so it is sent only once.
        answer: DecideResponse | Exception = yield request, self.timeout
        if isinstance(answer, Exception):
            raise errors.unavailable(held, answer)
        return answer

    def _await_token(self, held: DecideResponse) -> Generator[Step, Any, str]:
        """Polls at least once, since the hold may be an earlier call's that has been approved since."""
        start, reported = time.monotonic(), -_LONG_POLL
        end = start + self.approval_wait
        while True:
            now = time.monotonic()
            if self.on_wait is not None and now < end and now - start - reported >= _LONG_POLL:
                reported = now - start
                self.on_wait(Progress(held, reported))
            wait = min(_LONG_POLL, max(0, end - time.monotonic()))
            poll = GetApprovalRequest(approval_id=held.approval_id)
            poll.wait.FromNanoseconds(int(wait * 1e9))
            answer = yield poll, wait + self.timeout
            if token := _outcome(held, answer):
                return token
            if time.monotonic() >= end:
                raise errors.pending(held, answer if isinstance(answer, Exception) else None)
            yield None, max(0, min(now + _POLL_INTERVAL, end) - time.monotonic())


def check_size(arguments: str) -> None:
    if len(arguments) > _MAX_ARGUMENTS // 4 and len(arguments.encode()) > _MAX_ARGUMENTS:
        raise errors.unsendable("they are too large")


def is_held(decision: DecideResponse) -> bool:
    return decision.verdict == decision_pb2.VERDICT_PENDING_APPROVAL and bool(decision.approval_id)


def replacement(decision: DecideResponse) -> str | None:
    """The sanitized arguments, or None if the call may run as sent. If it may not run, raises the stop."""
    verdict = decision.verdict
    if decision.allowed and verdict in _PASSING:
        return None
    if verdict == decision_pb2.VERDICT_SANITIZE and decision.sanitized_arguments_json:
        return decision.sanitized_arguments_json
    if verdict == decision_pb2.VERDICT_DENY:
        raise errors.denied(decision)
    if verdict == decision_pb2.VERDICT_PENDING_APPROVAL:
        raise errors.pending(decision)
    raise errors.unavailable(decision, ValueError(f"this client cannot act on the answer with the verdict {verdict}"))


def _outcome(held: DecideResponse, answer: GetApprovalResponse | Exception) -> str | None:
    """Reads one poll. With neither a token nor a stop, the wait goes on."""
    if isinstance(answer, CancelledWaitError):
        raise errors.pending(held, answer)
    if isinstance(answer, Exception):
        code = cast(grpc.Call, answer).code() if isinstance(answer, grpc.RpcError) else None
        if code == grpc.StatusCode.NOT_FOUND:
            raise errors.expired(held)
        if code is None or code in _REFUSALS:
            raise errors.unavailable(held, answer)
        return None
    state = answer.approval.state
    if state == approval_pb2.APPROVAL_STATE_PENDING:
        return None
    if state == approval_pb2.APPROVAL_STATE_APPROVED and answer.approval_token:
        return answer.approval_token
    if state == approval_pb2.APPROVAL_STATE_REJECTED:
        raise errors.rejected(held, answer.approval.comment)
    if state == approval_pb2.APPROVAL_STATE_EXPIRED:
        raise errors.expired(held)
    if state == approval_pb2.APPROVAL_STATE_USED:
        raise errors.spent(held)
    raise errors.unavailable(held, ValueError(f"the hold is in the state {state}, with no token"))
