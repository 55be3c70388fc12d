"""Why a tool was not run."""

from typing import cast

import grpc

from toolgate.v1.decision_pb2 import DecideResponse


class StopError(Exception):
    """The tool was not run.

    `message`, which is also the error's str(), is written for the model and has no address or key. `decision` is
    the server's last answer on the call, if it gave one. Any failure behind the stop is in `__cause__`.
    """

    def __init__(
        self, message: str, decision: DecideResponse | None = None, cause: BaseException | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.decision = decision
        self.__cause__ = cause


class BlockedError(StopError):
    """The call was denied, or its arguments cannot be sent."""


class ApprovalPendingError(StopError):
    """The call is still held. Once it is approved, the same call passes."""


class ApprovalRejectedError(StopError):
    """A reviewer rejected the call."""


class ApprovalExpiredError(StopError):
    """The call's hold ran out. The same call opens a new one."""


class UnavailableError(StopError):
    """There is no usable answer: an outage, a timeout, a refused key or an unknown verdict."""


_KEY_REFUSALS = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED)

_KINDS: dict[str, type[StopError]] = {
    "approval_rejected": ApprovalRejectedError,
    "approval_expired": ApprovalExpiredError,
    "store_unavailable": UnavailableError,
}


def denied(decision: DecideResponse) -> StopError:
    message = decision.error.message or "Toolgate blocked this call, so it was not run."
    return _KINDS.get(decision.reason_code, BlockedError)(message, decision)


def unsendable(why: object, decision: DecideResponse | None = None) -> StopError:
    return BlockedError(f"This call was not run, because its arguments cannot be checked: {why}.", decision)


def unavailable(decision: DecideResponse | None, cause: BaseException) -> StopError:
    if isinstance(cause, grpc.RpcError) and cast(grpc.Call, cause).code() in _KEY_REFUSALS:
        message = "Toolgate refused this agent's key, so the call was not run. Do not try it again: tell the user."
        return UnavailableError(message, decision, cause)
    return UnavailableError("Toolgate could not decide this call, so it was not run. Try again later.", decision, cause)


def pending(held: DecideResponse, cause: BaseException | None = None) -> StopError:
    message = held.error.message or "This call is waiting for a person's approval, so it was not run."
    return ApprovalPendingError(message, held, cause)


def rejected(held: DecideResponse, comment: str) -> StopError:
    message = "A reviewer rejected this call, so it was not run. Do not try it again."
    return ApprovalRejectedError(f"{message} The reviewer's comment: {comment}" if comment else message, held)


def expired(held: DecideResponse) -> StopError:
    return ApprovalExpiredError(
        "The request to approve this call has expired, so it was not run. Making the call again asks anew.", held
    )


def spent(held: DecideResponse) -> StopError:
    return BlockedError("An identical call has already used this approval, so this one was not run.", held)
