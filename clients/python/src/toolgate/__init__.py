"""Ask a Toolgate server before an agent's tool runs.

    gate = toolgate.Client()

    @gate.guard("payment.transfer")
    def transfer(to: str, amount_cents: int) -> str: ...

The generated API is in toolgate.v1.
"""

from toolgate._client import Client
from toolgate._errors import (
    ApprovalExpiredError,
    ApprovalPendingError,
    ApprovalRejectedError,
    BlockedError,
    StopError,
    UnavailableError,
)
from toolgate._gate import Permit, Progress
from toolgate._scope import scope

__all__ = [
    "ApprovalExpiredError",
    "ApprovalPendingError",
    "ApprovalRejectedError",
    "BlockedError",
    "Client",
    "Permit",
    "Progress",
    "StopError",
    "UnavailableError",
    "scope",
]
