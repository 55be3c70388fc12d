"""Prints the median nanoseconds of the bare RPC, of the same with no deadline, and of guard, called in turns.

BenchmarkOverhead in clients/conformance runs this. Given "async", it times the async forms.
"""

import asyncio
import json
import statistics
import sys
import time

import toolgate
from toolgate.v1.decision_pb2 import DecideRequest
from toolgate.v1.decision_pb2_grpc import DecisionServiceStub

ROUNDS, WARM_UP = 2500, 300
ARGUMENTS = {"to": "acct_1042", "amount_cents": 2500, "memo": "Refund for order 88213", "tags": ["support", "eu"]}
TEXT = json.dumps(ARGUMENTS, separators=(",", ":"))
gate = toolgate.Client()


def tool(to, amount_cents, memo, tags, dry_run=False): ...


async def async_tool(to, amount_cents, memo, tags, dry_run=False): ...


async def main(is_async):
    decide = DecisionServiceStub(await gate.async_channel() if is_async else gate.channel()).Decide
    guarded, metadata = gate.guard("read")(async_tool if is_async else tool), gate.metadata
    calls = [
        lambda: decide(DecideRequest(tool_name="read", arguments_json=TEXT), metadata=metadata, timeout=10),
        lambda: decide(DecideRequest(tool_name="read", arguments_json=TEXT), metadata=metadata),
        lambda: guarded(**ARGUMENTS),
    ]
    times = [[], [], []]
    for turn in range(3 * ROUNDS):
        which = (turn + turn // 3) % 3
        start = time.perf_counter_ns()
        result = calls[which]()
        if is_async:
            await result
        times[which].append(time.perf_counter_ns() - start)
    print(*(statistics.median(each[WARM_UP:]) for each in times))


asyncio.run(main(sys.argv[1:] == ["async"]))
