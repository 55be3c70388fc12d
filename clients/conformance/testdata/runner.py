"""Carries out the commands of runner_test.go, through plain functions or, given "async", through async ones."""

import asyncio
import json
import os
import sys
import threading

import toolgate
from toolgate.v1.decision_pb2 import DecideRequest

OUTCOMES = {
    toolgate.BlockedError: "blocked",
    toolgate.ApprovalPendingError: "pending",
    toolgate.ApprovalRejectedError: "rejected",
    toolgate.ApprovalExpiredError: "expired",
    toolgate.UnavailableError: "unavailable",
}


def say(**report):
    print(json.dumps(report), flush=True)


def facts(decision):
    return {name: getattr(decision, name) for name in ("verdict", "reason_code", "rule_label")} if decision else {}


class Call:
    def __init__(self, command):
        self.command = command
        self.runs = []
        self.cancel = threading.Event()
        self.request = DecideRequest(
            tool_name=command["tool"], arguments_json=command["arguments"], surface=command["surface"]
        )
        self.arguments = {} if command["raw"] else json.loads(command["arguments"])
        if add := command["add"]:
            odd = {"nan": float("nan"), "function": print, "cycle": self.arguments}
            self.arguments["added"] = [odd[add] if add in odd else "x" * (16 << 20)]
        options = dict(command["options"])
        waits = {name: options.pop(name + "_ms") / 1000 for name in ("timeout", "approval_wait")}
        self.client = toolgate.Client(**options, **waits, on_wait=self.on_wait)
        self.guard = self.client.guard(command["tool"], on_stop=str if command["stop_as_result"] else None)

    def on_wait(self, progress):
        action = self.command["on_wait"]
        if action == "mutate":
            self.arguments["target"]["env"] = "production"
        elif action and IS_ASYNC:
            task, loop = asyncio.current_task(), asyncio.get_running_loop()
            loop.call_later(0.05, task.cancel if action == "cancel" else lambda: loop.create_task(self.client.aclose()))
        elif action:
            threading.Timer(0.05, self.cancel.set if action == "cancel" else self.client.close).start()
        say(waiting=progress.decision.approval_id)

    def tool(self, /, **arguments):
        self.runs.append(json.dumps(arguments))

    async def async_tool(self, /, **arguments):
        self.tool(**arguments)

    def run(self):
        with self.client:
            if self.command["raw"]:
                return self.client.authorize(self.request)
            return self.guard(self.tool)(**self.arguments)

    async def run_async(self):
        async with self.client:
            if self.command["raw"]:
                return await self.client.authorize_async(self.request)
            return await self.guard(self.async_tool)(**self.arguments)

    def outcome(self):
        try:
            with toolgate.scope(**self.command["scope"], cost_cents=self.command["cost_cents"], cancel=self.cancel):
                result = asyncio.run(self.run_async()) if IS_ASYNC else self.run()
        except asyncio.CancelledError:
            return {"outcome": "cancelled"}
        except toolgate.StopError as stop:
            if self.cancel.is_set():
                return {"outcome": "cancelled"}
            return {"outcome": OUTCOMES[type(stop)], "message": stop.message, **facts(stop.decision)}
        if isinstance(result, toolgate.Permit):
            self.runs.append(result.arguments_json)
            return {"outcome": "ran", **facts(result.decision)}
        return {"outcome": "ran"} if result is None else {"outcome": "result", "message": result}


IS_ASYNC = sys.argv[1:] == ["async"]
for line in sys.stdin:
    command = json.loads(line)
    os.environ.update(command["env"])
    try:
        call = Call(command)
    except ValueError as failure:
        say(outcome="misconfigured", message=str(failure))
    else:
        say(**call.outcome(), runs=call.runs)
    for name in command["env"]:
        del os.environ[name]
