"""What only the Python client has. clients/conformance runs this against a server with its testdata/policy.yaml."""

import asyncio
import dataclasses
import datetime
import enum
import inspect
import json
import os
import socket
import typing
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from importlib.resources import files
from pathlib import Path
from unittest import mock

import pydantic

import toolgate
from toolgate.v1.approval_pb2 import GetApprovalRequest
from toolgate.v1.approval_pb2_grpc import ApprovalServiceStub
from toolgate.v1.decision_pb2 import DecideRequest

gate = toolgate.Client(approval_wait=0, timeout=30)
ID = 9007199254740993
MAIL, REDACTED = "ann@example.com", "[redacted:email]"


class Level(enum.Enum):
    HIGH = "high"


@dataclasses.dataclass(frozen=True)
class Person:
    address: str
    born: datetime.date


class Pair(typing.NamedTuple):
    address: str
    count: int


class Letter(pydantic.BaseModel, extra="allow", frozen=True):
    sender: str = pydantic.Field(alias="from")
    hidden: str = pydantic.Field("unseen by model_dump", exclude=True)
    copies: pydantic.RootModel[list[str]] | None = None


def hold_of(tool, /, *args, **kwargs):
    """The server's record of the call, which shows what it was sent."""
    try:
        tool(*args, **kwargs)
    except toolgate.ApprovalPendingError as stop:
        request = GetApprovalRequest(approval_id=stop.decision.approval_id)
        return ApprovalServiceStub(gate.channel()).GetApproval(request, metadata=gate.metadata, timeout=30).approval
    raise AssertionError("the call was not held")


def seen(tool, /, *args, **kwargs):
    return json.loads(hold_of(gate.guard("deploy")(tool), *args, **kwargs).arguments_json)


class Binding(unittest.TestCase):
    def test_every_kind_of_parameter_is_named(self):
        def tool(a, /, b, c=3, *rest, d=4, **more): ...

        self.assertEqual(seen(tool, 1, 2), {"a": 1, "b": 2, "c": 3, "rest": [], "d": 4})
        self.assertEqual(seen(tool, 1, 2, 5, 6, e=7), {"a": 1, "b": 2, "c": 5, "rest": [6], "d": 4, "e": 7})
        with self.assertRaisesRegex(toolgate.BlockedError, "a is given twice"):
            gate.guard("read")(tool)(1, 2, a=9)

    def test_a_call_that_does_not_fit_fails_as_it_would_unguarded(self):
        tool = gate.guard("read")(lambda a, b=2, *, c=3: (a, b, c))
        self.assertEqual([tool(1), tool(1, 5, c=6), tool(c=6, a=1)], [(1, 2, 3), (1, 5, 6), (1, 2, 6)])
        for args, kwargs in ((), {}), ((1, 2, 3), {}), ((1,), {"a": 1}), ((1,), {"d": 1}):
            self.assertRaises(TypeError, tool, *args, **kwargs)

    def test_a_default_is_decided(self):
        tool = gate.guard("exact")(lambda id=ID: id)
        self.assertEqual((tool(), tool(ID), tool(id=ID)), (ID, ID, ID))
        self.assertRaises(toolgate.BlockedError, tool, ID - 1)

    def test_every_kind_of_parameter_is_sanitized(self):
        tool = gate.guard("mail")(lambda a, /, b=MAIL, *rest, c, **more: (a, b, rest, c, more))
        self.assertEqual(
            tool(MAIL, MAIL, 1, MAIL, c=MAIL, d=MAIL), (REDACTED, REDACTED, (1, REDACTED), REDACTED, {"d": REDACTED})
        )
        self.assertEqual(tool(1, c=2), (1, REDACTED, (), 2, {}))

    def test_self_and_excluded_parameters_pass_unseen(self):
        class Mailer:
            @gate.guard("mail", exclude=["context"])
            def send(self, context, to):
                return self, context, to

        mailer, context = Mailer(), object()
        self.assertEqual(mailer.send(context, MAIL), (mailer, context, REDACTED))

    def test_mistakes_are_named(self):
        self.assertRaisesRegex(TypeError, "ctx", gate.guard("read", exclude=["ctx"]), lambda context: None)
        self.assertRaisesRegex(TypeError, "name", gate.guard, print)
        self.assertRaisesRegex(ValueError, "timeout", toolgate.Client, timeout=0)

    def test_frameworks_can_read_the_tool(self):
        def plain(to: str, count: int = 1) -> str:
            """Sends mail."""

        async def waiting(to: str) -> str: ...

        for tool in plain, waiting:
            guarded = gate.guard("mail")(tool)
            for read in inspect.signature, typing.get_type_hints, inspect.getdoc, inspect.iscoroutinefunction:
                self.assertEqual(read(guarded), read(tool))
        self.assertTrue(files("toolgate").joinpath("py.typed").is_file())


class Values(unittest.TestCase):
    def test_rich_values_are_shown_as_the_model_wrote_them(self):
        values = [Level.HIGH, Decimal("1.10"), Path("/srv"), uuid.UUID(int=1), {7}, pydantic.AnyUrl("https://a.test/")]
        plain = ["high", "1.10", "/srv", str(uuid.UUID(int=1)), [7], "https://a.test/"]
        self.assertEqual(seen(lambda values: None, values), {"values": plain})
        self.assertEqual(seen(lambda after: None, datetime.timedelta(minutes=1)), {"after": 60})
        letter = Letter(**{"from": "a", "copies": ["b"], "more": Person("c", datetime.date(2000, 1, 2))})
        self.assertEqual(
            seen(lambda letter: None, letter)["letter"],
            {"from": "a", "hidden": letter.hidden, "copies": ["b"], "more": {"address": "c", "born": "2000-01-02"}},
        )

    def test_sanitizing_keeps_types_and_spares_the_caller(self):
        def values(address):
            letter = Letter(**{"from": address, "copies": [address], "more": address})
            return [letter, Person(address, datetime.date.min), Pair(address, ID), {1: address}, {address}, Level.HIGH]

        original = values(MAIL)
        got = gate.guard("mail")(lambda values: values)(original)
        self.assertEqual(got, values(REDACTED))
        self.assertIs(type(got[2]), Pair)
        self.assertEqual(original, values(MAIL))

    def test_what_cannot_be_shown_or_redacted_is_blocked(self):
        tool = gate.guard("mail")(lambda value: self.fail("the tool ran"))
        for value in b"bytes", "\ud800", float("inf"), Decimal("NaN"), {(1, 2): 3}, object():
            self.assertRaisesRegex(toolgate.BlockedError, "in value, ", tool, value)
        self.assertRaisesRegex(toolgate.BlockedError, "redaction", tool, pydantic.AnyUrl(f"https://a.test/?to={MAIL}"))


class Calls(unittest.TestCase):
    def test_one_client_serves_threads_and_successive_loops(self):
        @gate.guard("read")
        async def echo(n):
            return n

        async def many():
            return await asyncio.gather(*map(echo, range(20)))

        for _ in range(3):
            self.assertEqual(asyncio.run(many()), list(range(20)))
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(gate.guard("read")(lambda n: n), range(20))), list(range(20)))

    def test_an_async_generator_is_guarded(self):
        async def lines(to):
            yield to

        async def collect(name):
            return [line async for line in gate.guard(name, on_stop=type)(lines)(MAIL)]

        self.assertEqual(asyncio.run(collect("mail")), [REDACTED])
        self.assertEqual(asyncio.run(collect("wipe")), [toolgate.BlockedError])

    def test_scopes_nest_and_end(self):
        tool = gate.guard("deploy")(lambda: None)
        with toolgate.scope(agent_id="a", run_id="outer"), toolgate.scope(run_id="inner"):
            hold = hold_of(tool)
            own = hold_of(gate.authorize, DecideRequest(tool_name="deploy", run_id="own"))
        self.assertEqual((hold.agent_id, hold.run_id, own.agent_id, own.run_id), ("a", "inner", "a", "own"))
        self.assertEqual(hold_of(tool).run_id, "")

    def test_the_tools_own_error_is_not_a_stop(self):
        self.assertRaises(ZeroDivisionError, gate.guard("read", on_stop=str)(lambda: 1 / 0))

    def test_a_stop_inside_a_tool_is_its_own_error(self):
        inner, guard = gate.guard("wipe")(lambda: None), gate.guard("read", on_stop=str)

        async def waiting():
            inner()

        async def lines():
            yield inner()

        async def collect():
            return [line async for line in guard(lines)()]

        self.assertRaises(toolgate.BlockedError, guard(lambda: inner()))
        self.assertRaises(toolgate.BlockedError, asyncio.run, guard(waiting)())
        self.assertRaises(toolgate.BlockedError, asyncio.run, collect())

    def test_a_stopped_generator_yields_one_result(self):
        def lines(to):
            yield to

        self.assertEqual(list(gate.guard("mail", on_stop=str)(lines)(MAIL)), [REDACTED])
        self.assertEqual(len(list(gate.guard("wipe", on_stop=str)(lines)(MAIL))), 1)

    def test_a_setting_of_the_wrong_type_is_named(self):
        self.assertRaisesRegex(TypeError, "run_id .* str, not UUID", toolgate.Client, run_id=uuid.uuid4())
        self.assertRaisesRegex(TypeError, "cost_cents .* int, not float", toolgate.scope(cost_cents=1.5).__enter__)

    def test_a_server_on_this_machine_is_not_reached_through_a_proxy(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            proxy = {"https_proxy": f"http://127.0.0.1:{silent.getsockname()[1]}", "no_proxy": "", "no_grpc_proxy": ""}
            with mock.patch.dict(os.environ, proxy), toolgate.Client(timeout=30) as client:
                self.assertEqual(client.guard("read")(lambda: "ran")(), "ran")


if __name__ == "__main__":
    unittest.main()
