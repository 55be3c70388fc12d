"""An OpenAI Agents SDK agent with a guarded tool. See ../README.md."""

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

import toolgate

set_tracing_disabled(True)
gate = toolgate.Client(on_wait=lambda hold: print("held: toolgate approvals approve", hold.decision.approval_id))


@function_tool
@gate.guard("payment.refund", on_stop=str)
async def refund(amount_cents: int, reason: str) -> str:
    """Refund the customer's last order."""
    return f"Refunded {amount_cents} cents: {reason}"


# A script stands in for the model. For a real one, pass its name to Agent.
calls = [
    {"amount_cents": 1500, "reason": "late delivery"},  # allowed
    {"amount_cents": 900000, "reason": "unhappy"},  # denied
    {"amount_cents": 2000, "reason": "charged twice to 4111 1111 1111 1111"},  # sanitized
    {"amount_cents": 25000, "reason": "damaged"},  # held
]
model = ScriptedModel([function_call("refund", call, call_id=str(i))] for i, call in enumerate(calls))
model.enqueue([assistant_message("Done.")])

result = Runner.run_sync(Agent(name="support", model=model, tools=[refund]), "Settle the open refunds.")

for item in model.last_call.input:
    if item.get("type") == "function_call_output":
        print("the model read:", item["output"])
print(result.final_output)
