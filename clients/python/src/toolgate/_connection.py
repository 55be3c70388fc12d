"""Sends a call, and carries out the steps of a Gate, on a thread or in an event loop."""

import asyncio
import threading
import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any, cast

import grpc

from toolgate import _errors as errors
from toolgate import _scope
from toolgate._endpoint import Endpoint
from toolgate._gate import CancelledWaitError, ClosedError, Gate, Step, is_held
from toolgate.v1.approval_pb2 import GetApprovalRequest
from toolgate.v1.approval_pb2_grpc import ApprovalServiceStub
from toolgate.v1.decision_pb2 import DecideRequest, DecideResponse
from toolgate.v1.decision_pb2_grpc import DecisionServiceStub

# How often a waiting thread looks at its cancel event.
_CANCEL_INTERVAL = 0.1


class _Stubs:
    def __init__(self, channel: Any) -> None:
        self.channel = channel
        self.decide: Any = DecisionServiceStub(channel).Decide
        self.get_approval: Any = ApprovalServiceStub(channel).GetApproval


class Connection:
    """One channel for all threads, and one for each event loop, since an async channel belongs to its loop."""

    def __init__(self, endpoint: Endpoint, gate: Gate) -> None:
        self.metadata = endpoint.metadata
        self._endpoint = endpoint
        self._gate = gate
        self._lock = threading.Lock()
        self._closed = False
        # Channels open at first use, so that a client made at import survives a fork.
        self._plain: _Stubs | None = None
        self._by_loop: dict[asyncio.AbstractEventLoop, _Stubs] = {}
        # Once the client is closed, its async channels wait here for aclose.
        self._ended: dict[asyncio.AbstractEventLoop, _Stubs] = {}

    def stubs(self) -> _Stubs:
        if self._plain is not None and not self._closed:
            return self._plain
        with self._lock:
            if self._closed:
                raise ClosedError("the client is closed")
            if self._plain is None:
                self._plain = _Stubs(self._endpoint.channel())
            return self._plain

    async def async_stubs(self) -> _Stubs:
        if self._closed:
            raise ClosedError("the client is closed")
        loop = asyncio.get_running_loop()
        if (stubs := self._by_loop.get(loop)) is None:
            stubs = self._by_loop[loop] = _Stubs(self._endpoint.async_channel())
            for ended in [other for other in list(self._by_loop) if other.is_closed()]:
                if stale := self._by_loop.pop(ended, None):
                    await stale.channel.close()
        return stubs

    def decide(self, request: DecideRequest) -> DecideResponse:
        """The server's last word on a call, after any wait for a reviewer."""
        try:
            decision: DecideResponse = self.stubs().decide(request, timeout=self._gate.timeout, metadata=self.metadata)
        except Exception as failure:
            raise errors.unavailable(None, failure) from failure
        return self._run(self._gate.redeem(request, decision)) if is_held(decision) else decision

    def _run(self, steps: Generator[Step, Any, DecideResponse]) -> DecideResponse:
        answer = None
        while True:
            try:
                request, seconds = steps.send(answer)
            except StopIteration as done:
                return cast(DecideResponse, done.value)
            try:
                if isinstance(request, DecideRequest):
                    answer = self.stubs().decide(request, timeout=seconds, metadata=self.metadata)
                elif request is not None:
                    answer = self._poll(request, seconds)
                else:
                    time.sleep(seconds)
            except Exception as failure:
                answer = failure

    def _poll(self, request: GetApprovalRequest, timeout: float) -> Any:
        cancel = _scope.cancellation.get()
        call = self.stubs().get_approval.future(request, timeout=timeout, metadata=self.metadata)
        try:
            while cancel is None or not cancel.is_set():
                with suppress(grpc.FutureTimeoutError):
                    answer = call.result(timeout=_CANCEL_INTERVAL)
                    if cancel is None or not cancel.is_set():
                        return answer
            raise CancelledWaitError("the wait was cancelled")
        finally:
            call.cancel()

    async def decide_async(self, request: DecideRequest) -> DecideResponse:
        decision: DecideResponse
        try:
            stubs = self._by_loop.get(asyncio.get_running_loop()) or await self.async_stubs()
            decision = await stubs.decide(request, timeout=self._gate.timeout, metadata=self.metadata)
        except (Exception, asyncio.CancelledError) as failure:
            cause = self._cause(failure)
            raise errors.unavailable(None, cause) from cause
        return await self._run_async(self._gate.redeem(request, decision)) if is_held(decision) else decision

    async def _run_async(self, steps: Generator[Step, Any, DecideResponse]) -> DecideResponse:
        answer = None
        while True:
            try:
                request, seconds = steps.send(answer)
            except StopIteration as done:
                return cast(DecideResponse, done.value)
            try:
                if request is None:
                    await asyncio.sleep(seconds)
                    continue
                stubs = await self.async_stubs()
                method = stubs.decide if isinstance(request, DecideRequest) else stubs.get_approval
                answer = await method(request, timeout=seconds, metadata=self.metadata)
            except (Exception, asyncio.CancelledError) as failure:
                answer = self._cause(failure)

    def _cause(self, failure: Exception | asyncio.CancelledError) -> Exception:
        if isinstance(failure, Exception):
            return failure
        # Closing a channel cancels its calls, though nobody cancelled their tasks.
        if self._closed:
            return ClosedError("the client is closed")
        raise failure

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._by_loop, self._ended = {}, self._by_loop | self._ended
        if self._plain is not None:
            self._plain.channel.close()

    async def aclose(self) -> None:
        self.close()
        if stubs := self._ended.pop(asyncio.get_running_loop(), None):
            await stubs.channel.close()
