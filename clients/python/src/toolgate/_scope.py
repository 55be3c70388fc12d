"""What the server is told of a call besides the tool and its arguments."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

fields: ContextVar[Mapping[str, Any]] = ContextVar("toolgate.fields", default=MappingProxyType({}))
cancellation: ContextVar[threading.Event | None] = ContextVar("toolgate.cancellation", default=None)


def given(**values: object) -> dict[str, Any]:
    present = {name: value for name, value in values.items() if value not in (None, "")}
    for name, value in present.items():
        if not isinstance(value, kind := int if name == "cost_cents" else str):
            raise TypeError(f"{name} must be of the type {kind.__name__}, not {type(value).__name__}")
    return present


@contextmanager
def scope(
    *,
    policy: str | None = None,
    agent_id: str | None = None,
    run_id: str | None = None,
    cost_cents: int | None = None,
    cancel: threading.Event | None = None,
) -> Iterator[None]:
    """Sets these for the guarded calls in the block, and in the tasks that it starts.

    Setting `cancel` ends a plain function's wait for a reviewer. An async one ends when its task is cancelled.
    """
    own = given(policy=policy, agent_id=agent_id, run_id=run_id, cost_cents=cost_cents)
    outer_fields = fields.set({**fields.get(), **own})
    outer_cancellation = cancellation.set(cancel or cancellation.get())
    try:
        yield
    finally:
        fields.reset(outer_fields)
        cancellation.reset(outer_cancellation)
