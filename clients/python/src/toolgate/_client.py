"""The client and its guard."""

import functools
import inspect
import math
from collections.abc import Callable, Collection, Coroutine
from contextlib import aclosing
from typing import Any, ParamSpec, Protocol, TypeVar, overload

import grpc

from toolgate import _scope
from toolgate._arguments import Call, Parameters
from toolgate._connection import Connection
from toolgate._endpoint import Endpoint, StrPath
from toolgate._errors import StopError
from toolgate._gate import CancelledWaitError, Gate, Permit, Progress, check_size, replacement
from toolgate.v1.decision_pb2 import DecideRequest, DecideResponse

P = ParamSpec("P")
R = TypeVar("R")
S_co = TypeVar("S_co", covariant=True)
Tool = TypeVar("Tool", bound=Callable[..., Any])


class _WithStopResult(Protocol[S_co]):
    """A decorator that adds the result of on_stop to those of a tool."""

    @overload
    def __call__(self, tool: Callable[P, Coroutine[Any, Any, R]], /) -> Callable[P, Coroutine[Any, Any, R | S_co]]: ...
    @overload
    def __call__(self, tool: Callable[P, R], /) -> Callable[P, R | S_co]: ...


def _permit(request: DecideRequest, decision: DecideResponse) -> Permit:
    sanitized = replacement(decision)
    return Permit(sanitized or request.arguments_json, sanitized is not None, decision)


class Client:
    """A connection to a server, for any number of threads and event loops. It connects at its first call.

    Args:
        server: host:port, http://host:port, or https://host:port for TLS. The default is TOOLGATE_SERVER,
            else 127.0.0.1:7411.
        key: The agent's key. The default is TOOLGATE_KEY.
        server_ca: A PEM file of authorities to trust. It implies TLS. The default is TOOLGATE_SERVER_CA.
        client_cert: A PEM file for mutual TLS. The default is TOOLGATE_CLIENT_CERT.
        client_key: The PEM file of its key. The default is TOOLGATE_CLIENT_KEY.
        policy, agent_id, run_id: Sent with every call, except where `scope` says otherwise.
        timeout: The seconds that the server has for each answer.
        approval_wait: The seconds that a held call waits for a reviewer. With 0 it stops at once, and the same
            call passes after approval.
        on_wait: Called when a call begins to wait for a reviewer, and about every ten seconds after.
    """

    def __init__(
        self,
        server: str | None = None,
        *,
        key: str | None = None,
        server_ca: StrPath | None = None,
        client_cert: StrPath | None = None,
        client_key: StrPath | None = None,
        policy: str | None = None,
        agent_id: str | None = None,
        run_id: str | None = None,
        timeout: float = 10,
        approval_wait: float = 300,
        on_wait: Callable[[Progress], object] | None = None,
    ) -> None:
        if not (0 < timeout < math.inf and 0 <= approval_wait < math.inf):
            raise ValueError("timeout must be above 0 and approval_wait at least 0, both finite")
        self._connection = Connection(
            Endpoint(server, key, server_ca, client_cert, client_key), Gate(timeout, approval_wait, on_wait)
        )
        self._fields = _scope.given(policy=policy, agent_id=agent_id, run_id=run_id)

    @overload
    def guard(self, name: str, *, exclude: Collection[str] = ()) -> Callable[[Tool], Tool]: ...
    @overload
    def guard(
        self, name: str, *, exclude: Collection[str] = (), on_stop: Callable[[StopError], R]
    ) -> _WithStopResult[R]: ...
    def guard(
        self, name: str, *, exclude: Collection[str] = (), on_stop: Callable[[StopError], Any] | None = None
    ) -> Any:
        """Returns a decorator that lets a plain or async function run only as the policy says.

        The policy sees the arguments by name, defaults included. The function gets its own copy of them, as they
        were decided, with any redactions in place. Its signature, annotations and docstring are kept.

        Args:
            name: The tool's name in the policy.
            exclude: Parameters that do not come from the model, such as a framework's context. They pass along
                unseen, as does a first parameter named self or cls.
            on_stop: Turns a StopError into the tool's result, in place of raising it. `str` gives the model
                the message.
        """
        if not isinstance(name, str):
            raise TypeError('guard takes the tool\'s name, as in @client.guard("payment.transfer")')

        def stopped(stop: StopError) -> Any:
            if on_stop is None or isinstance(stop.__cause__, CancelledWaitError):
                raise stop
            return on_stop(stop)

        def decorate(tool: Callable[..., Any]) -> Callable[..., Any]:
            parameters = Parameters(tool, exclude)

            # The tool runs outside each try: a stop from a guarded call inside it does not mean that it was not run.
            def plain(*args: Any, **kwargs: Any) -> Any:
                try:
                    call = Call(parameters, args, kwargs)
                    args, kwargs = call.permitted(self._connection.decide(self._request(name, call.json)))
                except StopError as stop:
                    return iter([stopped(stop)]) if inspect.isgeneratorfunction(tool) else stopped(stop)
                return tool(*args, **kwargs)

            async def coroutine(*args: Any, **kwargs: Any) -> Any:
                try:
                    call = Call(parameters, args, kwargs)
                    args, kwargs = call.permitted(await self._connection.decide_async(self._request(name, call.json)))
                except StopError as stop:
                    return stopped(stop)
                return await tool(*args, **kwargs)

            async def stream(*args: Any, **kwargs: Any) -> Any:
                try:
                    call = Call(parameters, args, kwargs)
                    args, kwargs = call.permitted(await self._connection.decide_async(self._request(name, call.json)))
                except StopError as stop:
                    yield stopped(stop)
                    return
                async with aclosing(tool(*args, **kwargs)) as items:
                    async for item in items:
                        yield item

            for kind, wrapper in (inspect.iscoroutinefunction, coroutine), (inspect.isasyncgenfunction, stream):
                if kind(tool) or kind(type(tool).__call__):
                    return functools.wraps(tool)(wrapper)
            return functools.wraps(tool)(plain)

        return decorate

    def authorize(self, request: DecideRequest) -> Permit:
        """The step beneath guard, for a call that is already JSON text: decides, waits and redeems.

        Raises a StopError unless the call may run. The request is not changed.
        """
        return _permit(request, self._connection.decide(self._scoped(request)))

    async def authorize_async(self, request: DecideRequest) -> Permit:
        """Like authorize, in an event loop."""
        return _permit(request, await self._connection.decide_async(self._scoped(request)))

    def _request(self, name: str, arguments_json: str) -> DecideRequest:
        check_size(arguments_json)
        scoped = _scope.fields.get()
        fields = {**self._fields, **scoped} if scoped else self._fields
        return DecideRequest(tool_name=name, arguments_json=arguments_json, **fields)

    def _scoped(self, request: DecideRequest) -> DecideRequest:
        scoped = self._request("", request.arguments_json)
        scoped.MergeFrom(request)
        return scoped

    def channel(self) -> grpc.Channel:
        """The channel, for the stubs in toolgate.v1. Give each call `metadata` and a timeout."""
        channel: grpc.Channel = self._connection.stubs().channel
        return channel

    async def async_channel(self) -> grpc.aio.Channel:
        """Like channel, for the running event loop."""
        channel: grpc.aio.Channel = (await self._connection.async_stubs()).channel
        return channel

    @property
    def metadata(self) -> tuple[tuple[str, str], ...]:
        """The call metadata that carries the key."""
        return self._connection.metadata

    def close(self) -> None:
        """Ends the connection. Later calls, and plain ones in flight, raise UnavailableError."""
        self._connection.close()

    async def aclose(self) -> None:
        """Like close, and also ends the calls in flight in the running event loop."""
        await self._connection.aclose()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()
